package lang

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// member is v.name. Only here and in index do the modes differ.
func (m *machine) member(v, name Value) Value {
	if m.mode != exprMode {
		return m.index(v, name)
	}
	d, ok := v.(mapping)
	if !ok {
		panic(faultf("%s has no keys", kind(v)))
	}
	found, _ := d.find(m, name)
	return found
}

// index is v[key].
func (m *machine) index(v, key Value) Value {
	if m.staysUndefined(v) {
		return v
	}
	found, ok := m.item(v, key)
	switch {
	case ok:
		return found
	case m.mode == exprMode:
		panic(fault("no such item"))
	}
	return m.missing()
}

// staysUndefined reports whether v is Undefined, which only speech may look inside.
func (m *machine) staysUndefined(v Value) bool {
	u, ok := v.(undefined)
	if ok && m.mode != speechMode {
		panic(faultf("%s is undefined", excerpt(u.source)))
	}
	return ok
}

func (m *machine) item(v, key Value) (Value, bool) {
	if d, ok := v.(mapping); ok {
		return d.find(m, key)
	}
	n, ok := asInt(key)
	if !ok {
		return nil, false
	}
	if s, ok := v.(string); ok {
		chars := m.runes(s)
		if i, ok := position(n, len(chars)); ok {
			return string(chars[i]), true
		}
	}
	items, _ := asSequence(v)
	if i, ok := position(n, len(items)); ok {
		return items[i], true
	}
	return nil, false
}

// asSequence returns the items of a list or a tuple.
func asSequence(v Value) ([]Value, bool) {
	if t, ok := v.(tuple); ok {
		return t, true
	}
	list, ok := v.([]Value)
	return list, ok
}

// sameSequence returns items as the kind of sequence that like is.
func sameSequence(like Value, items []Value) Value {
	if _, ok := like.(tuple); ok {
		return tuple(items)
	}
	return items
}

func (m *machine) runes(s string) []rune {
	m.scan(4 * len(s))
	return []rune(s)
}

// items returns what a loop over v sees, having paid for one pass. Callers must not change it.
func (m *machine) items(v Value) []Value {
	switch v := v.(type) {
	case undefined:
		return nil
	case mapping:
		return m.project(v, pickKey)
	case string:
		m.charge(2 * len(v))
		chars := make([]Value, 0, utf8.RuneCountInString(v))
		for c := range strings.SplitSeq(v, "") {
			chars = append(chars, c)
		}
		return chars
	}
	items, ok := asSequence(v)
	if !ok {
		panic(faultf("cannot loop over %s", kind(v)))
	}
	m.charge(len(items))
	return items
}

// itemsOrNone is items, except that anything falsy has none.
func (m *machine) itemsOrNone(v Value) []Value {
	if !Truthy(v) {
		return nil
	}
	return m.items(v)
}

func (m *machine) length(v Value) int64 {
	switch v := v.(type) {
	case undefined:
		return 0
	case mapping:
		return int64(v.Len())
	case string:
		m.scan(len(v))
		return int64(utf8.RuneCountInString(v))
	}
	items, ok := asSequence(v)
	if !ok {
		panic(faultf("%s has no length", kind(v)))
	}
	return int64(len(items))
}

// end returns the item of v at 0 or at -1.
func (m *machine) end(v Value, at int64) Value {
	items, ok := asSequence(v)
	if !ok {
		items = m.items(v)
	}
	if i, ok := position(at, len(items)); ok {
		return items[i]
	}
	return m.missing()
}

// slice is v[start:stop:step].
func slice(m *machine, c call) Value {
	if m.staysUndefined(c.subject) {
		return c.subject
	}
	if s, ok := c.subject.(string); ok {
		return string(sliceOf(m, m.runes(s), c.args[0], c.args[1], c.args[2]))
	}
	items, ok := asSequence(c.subject)
	if !ok {
		panic(faultf("cannot slice %s", kind(c.subject)))
	}
	return sameSequence(c.subject, sliceOf(m, items, c.args[0], c.args[1], c.args[2]))
}

func sliceOf[T any](m *machine, items []T, start, stop, stride Value) []T {
	size, step := int64(len(items)), int64(1)
	if stride != nil {
		step = min(max(intArg(stride, "a slice's step"), -size-1), size+1)
	}
	if step == 0 {
		panic(fault("a slice's step cannot be zero"))
	}
	from, to := int64(0), size
	if step < 0 {
		from, to = size-1, -1
	}
	low, high := min(from, to), max(from, to)
	bound := func(v Value, fallback int64) int64 {
		if v == nil {
			return fallback
		}
		i := intArg(v, "a slice's bound")
		if i < 0 {
			i += size
		}
		return min(max(i, low), high)
	}
	from, to = bound(start, from), bound(stop, to)
	if step == 1 {
		return items[from:max(from, to):max(from, to)]
	}
	count := int(rangeLength(from, to, step))
	m.charge(count)
	picked := make([]T, count)
	for i := range picked {
		picked[i] = items[from+int64(i)*step]
	}
	return picked
}

// rangeLength counts from, from+step, ... before to. Unsigned arithmetic keeps it from overflowing.
func rangeLength(from, to, step int64) uint64 {
	switch {
	case step > 0 && from < to:
		return (uint64(to-from)-1)/uint64(step) + 1
	case step < 0 && from > to:
		return (uint64(from-to)-1)/uint64(-step) + 1
	}
	return 0
}

// getter returns the function that reads a filter's attribute argument, a
// dotted path or an index, from an item. A step that finds nothing gives
// fallback, unless that is None.
func (m *machine) getter(attribute, fallback Value) func(Value) Value {
	var steps []Value
	if path, ok := attribute.(string); ok {
		m.charge(len(path))
		for step := range strings.SplitSeq(path, ".") {
			if n, err := strconv.ParseUint(step, 10, 63); err == nil {
				steps = append(steps, int64(n))
			} else {
				steps = append(steps, step)
			}
		}
	} else if attribute != nil {
		steps = []Value{attribute}
	}
	return func(v Value) Value {
		m.charge(len(steps))
		for _, step := range steps {
			if v = m.index(v, step); fallback != nil && is[undefined](v) {
				v = fallback
			}
		}
		return v
	}
}

func is[T any](v Value) bool {
	_, ok := v.(T)
	return ok
}
