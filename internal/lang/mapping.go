package lang

import "slices"

// A mapping is a *Dict, or the *table that a template's dict literal makes
// when a key is not text, as in {1: 'one', 2: 'two'}.
type mapping interface {
	Len() int
	pair(i int) (key, value Value)
	find(m *machine, key Value) (Value, bool)
}

func (d *Dict) pair(i int) (key, value Value) { return d.entries[i].key, d.entries[i].value }

func (d *Dict) find(m *machine, key Value) (Value, bool) {
	s, ok := key.(string)
	if !ok {
		return nil, false
	}
	m.scan(len(s))
	return d.Get(s)
}

type table struct{ keys, values []Value }

func (t *table) Len() int { return len(t.keys) }

func (t *table) pair(i int) (key, value Value) { return t.keys[i], t.values[i] }

func (t *table) find(m *machine, key Value) (Value, bool) {
	if i := m.indexOf(t.keys, key); i >= 0 {
		return t.values[i], true
	}
	return nil, false
}

// newMapping takes keys and values in turn.
func newMapping(m *machine, c call) Value {
	d := NewDict()
	for pair := range slices.Chunk(c.args, 2) {
		key, ok := pair[0].(string)
		if !ok {
			return newTable(m, c.args)
		}
		m.scan(len(key))
		d.Set(key, pair[1])
	}
	return d
}

func newTable(m *machine, pairs []Value) *table {
	t := &table{}
	for pair := range slices.Chunk(pairs, 2) {
		if i := m.indexOf(t.keys, hashable(pair[0])); i >= 0 {
			t.values[i] = pair[1]
		} else {
			t.keys, t.values = append(t.keys, pair[0]), append(t.values, pair[1])
		}
	}
	return t
}

// hashable refuses what Python cannot use as a key.
func hashable(v Value) Value {
	switch v.(type) {
	case []Value, mapping:
		panic(faultf("%s cannot be used as a key", kind(v)))
	}
	return v
}

// project lists one value for each pair of d.
func (m *machine) project(d mapping, pick func(key, value Value) Value) []Value {
	m.charge(3 * d.Len())
	list := make([]Value, d.Len())
	for i := range list {
		list[i] = pick(d.pair(i))
	}
	return list
}

func pickKey(key, _ Value) Value     { return key }
func pickValue(_, value Value) Value { return value }
func pickPair(key, value Value) Value {
	return tuple{key, value}
}
