package lang

import (
	"slices"
	"strings"
)

func join(m *machine, c call) Value {
	separator, get := m.text(c.args[0]), m.getter(c.args[1], nil)
	out := printer{meter: &m.meter}
	for i, item := range m.items(c.subject) {
		if i > 0 {
			out.write(separator)
		}
		out.write(m.text(get(item)))
	}
	return string(out.buf)
}

func reverse(m *machine, v Value) Value {
	if s, ok := v.(string); ok {
		return string(sliceOf(m, m.runes(s), nil, nil, int64(-1)))
	}
	return sliceOf(m, m.items(v), nil, nil, int64(-1))
}

func sum(m *machine, c call) Value {
	get, total := m.getter(c.args[0], nil), c.args[1]
	if is[string](total) {
		panic(fault("sum cannot add text; use join"))
	}
	for _, item := range m.items(c.subject) {
		total = m.add(total, get(item))
	}
	return total
}

// sortKey is getter for the filters that ignore case unless told otherwise.
func (m *machine) sortKey(caseSensitive, attribute Value) func(Value) Value {
	get := m.getter(attribute, nil)
	if Truthy(caseSensitive) {
		return get
	}
	return func(item Value) Value {
		v := get(item)
		if s, ok := v.(string); ok {
			return m.lower(s)
		}
		return v
	}
}

func unique(m *machine, c call) Value {
	key := m.sortKey(c.args[0], c.args[1])
	return m.distinct(m.items(c.subject), func(item Value) Value { return hashable(key(item)) })
}

func extremeFilter(want ordering) func(*machine, call) Value {
	return func(m *machine, c call) Value {
		items := m.items(c.subject)
		if len(items) == 0 {
			return m.missing()
		}
		return m.extreme(items, want, m.sortKey(c.args[0], c.args[1]))
	}
}

// sortFilter is stable, also in reverse. Its attribute may list several paths with commas between.
func sortFilter(m *machine, c call) Value {
	var keys []func(Value) Value
	if paths, ok := c.args[2].(string); ok {
		m.charge(callCost * len(paths))
		for path := range strings.SplitSeq(paths, ",") {
			keys = append(keys, m.sortKey(c.args[1], path))
		}
	} else {
		keys = append(keys, m.sortKey(c.args[1], c.args[2]))
	}

	type row struct {
		place int
		keys  []Value
	}
	items := m.items(c.subject)
	m.charge(product(int64(len(items)), int64(3+len(keys))))
	rows := make([]row, len(items))
	for i, item := range items {
		rows[i] = row{i, make([]Value, len(keys))}
		for k, key := range keys {
			rows[i].keys[k] = key(item)
		}
	}
	direction := 1
	if Truthy(c.args[0]) {
		direction = -1
	}
	slices.SortFunc(rows, func(a, b row) int {
		if o := m.orderItems(a.keys, b.keys); o == less || o == greater {
			return direction * int(o)
		}
		return a.place - b.place
	})
	sorted := make([]Value, len(rows))
	for i, r := range rows {
		sorted[i] = items[r.place]
	}
	return sorted
}

func mapFilter(m *machine, c call) Value {
	items := m.itemsOrNone(c.subject)
	convert := m.converter(c)
	mapped := make([]Value, len(items))
	for i, item := range items {
		mapped[i] = convert(item)
	}
	return mapped
}

func (m *machine) converter(c call) func(Value) Value {
	if len(c.positional()) > 0 {
		return m.delegate("filter", filters, c)
	}
	c = mapByAttribute.mustBind(c)
	return m.getter(c.args[0], c.args[1])
}

var mapByAttribute = define(nil, required("attribute"), optional("default", nil))

// delegate returns the filter or test that c's first argument names, applied with the other arguments.
func (m *machine) delegate(what string, table map[string]*builtin, c call) func(Value) Value {
	name := textArg(c.args[0], "the name of a "+what)
	m.scan(len(name))
	fn, ok := table[name]
	if !ok {
		panic(faultf("there is no %s of that name", what))
	}
	c.args = c.args[1:]
	c = fn.mustBind(c)
	return func(item Value) Value {
		m.charge(1 + len(c.args))
		return fn.run(m, call{subject: item, args: c.args, keywords: c.keywords})
	}
}

// A selection is select, reject, selectattr or rejectattr.
type selection struct{ keep, byAttribute bool }

func (s selection) run(m *machine, c call) Value {
	get, test := itself, itself
	if s.byAttribute {
		if len(c.positional()) == 0 {
			panic(fault("the name of an attribute is missing"))
		}
		get, c.args = m.getter(c.args[0], nil), c.args[1:]
	}
	if len(c.positional()) > 0 {
		test = m.delegate("test", predicates, c)
	}
	kept := []Value{}
	for _, item := range m.itemsOrNone(c.subject) {
		if Truthy(test(get(item))) == s.keep {
			kept = append(kept, item)
		}
	}
	return kept
}
