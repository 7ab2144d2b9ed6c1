package lang

import (
	"slices"
	"strings"
)

var templateFunctions = map[string]*builtin{
	"range": bare(define(rangeFunction, required("start"), optional("stop", absent{}), optional("step", int64(1)))),
}

// absent is the default of a param for which None is not the same as nothing.
type absent struct{}

func rangeFunction(m *machine, c call) Value {
	from, to, step := int64(0), intArg(c.args[0], "a range's bound"), intArg(c.args[2], "a range's step")
	if !is[absent](c.args[1]) {
		from, to = to, intArg(c.args[1], "a range's bound")
	}
	if step == 0 {
		panic(fault("a range's step cannot be zero"))
	}
	count := rangeLength(from, to, step)
	if count > maxRange {
		panic(faultf("a range holds at most %d numbers", maxRange))
	}
	m.charge(int(count))
	numbers := make([]Value, count)
	for i := range numbers {
		numbers[i] = from + int64(i)*step
	}
	return numbers
}

var exprFunctions = map[string]*builtin{
	"len": function(func(m *machine, v Value) Value {
		if v == nil {
			return int64(0)
		}
		return m.length(v)
	}),
	"first":  function(orNone(func(m *machine, v Value) Value { return m.index(v, int64(0)) })),
	"last":   function(orNone(func(m *machine, v Value) Value { return m.index(v, int64(-1)) })),
	"pluck":  bare(define(pluck, required("list"), required("key"))),
	"unique": function(func(m *machine, v Value) Value { return m.distinct(m.itemsOrNone(v), itself) }),
	"min":    extremeFunction(less),
	"max":    extremeFunction(greater),
	"any":    function(func(m *machine, v Value) Value { return slices.ContainsFunc(m.items(v), Truthy) }),
	"all": function(orNone(func(m *machine, v Value) Value {
		return !slices.ContainsFunc(m.items(v), func(item Value) bool { return !Truthy(item) })
	})),
}

func function(run func(*machine, Value) Value) *builtin {
	return bare(define(func(m *machine, c call) Value { return run(m, c.args[0]) }, required("value")))
}

// orNone makes run give None for anything empty.
func orNone(run func(*machine, Value) Value) func(*machine, Value) Value {
	return func(m *machine, v Value) Value {
		if !Truthy(v) {
			return nil
		}
		return run(m, v)
	}
}

func pluck(m *machine, c call) Value {
	key := textArg(c.args[1], "the key")
	if strings.HasPrefix(key, "_") {
		panic(fault("the key starts with an underscore"))
	}
	items := m.itemsOrNone(c.args[0])
	values := make([]Value, len(items))
	for i, item := range items {
		values[i], _ = m.item(item, c.args[1])
	}
	return values
}

// extremeFunction makes min or max, which take a list or several values.
func extremeFunction(want ordering) *builtin {
	return bare(variadic(func(m *machine, c call) Value {
		items := c.args
		if len(items) == 1 {
			items = m.items(items[0])
		}
		if len(items) == 0 {
			panic(fault("there is nothing to choose from"))
		}
		return m.extreme(items, want, itself)
	}))
}
