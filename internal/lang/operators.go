package lang

var (
	opMember   = binary((*machine).member)
	opIndex    = binary((*machine).index)
	opSlice    = define(slice, required("start"), required("stop"), required("step"))
	opNot      = unary(func(_ *machine, v Value) bool { return !Truthy(v) })
	opNegate   = unary(negate)
	opPositive = unary(positive)
	opAdd      = binary((*machine).add)
	opConcat   = binary((*machine).concat)
	opList     = bare(variadic(func(_ *machine, c call) Value { return c.args }))
	opTuple    = bare(variadic(func(_ *machine, c call) Value { return tuple(c.args) }))
	opDict     = bare(variadic(newMapping))
)

var operators = map[string]*builtin{
	"member":   opMember,
	"index":    opIndex,
	"slice":    opSlice,
	"not":      opNot,
	"negate":   opNegate,
	"positive": opPositive,
	"list":     opList,
	"tuple":    opTuple,
	"dict":     opDict,
	"+":        opAdd,
	"~":        opConcat,
	"-":        binary(subtract),
	"*":        binary((*machine).multiply),
	"/":        binary(divide),
	"//":       binary(floorDivide),
	"%":        binary((*machine).modulo),
	"**":       binary(power),
}

var comparators = map[string]*builtin{
	"==":     binary((*machine).equal),
	"!=":     binary(func(m *machine, a, b Value) bool { return !m.equal(a, b) }),
	"<":      binary(func(m *machine, a, b Value) bool { return m.order(a, b) == less }),
	">":      binary(func(m *machine, a, b Value) bool { return m.order(a, b) == greater }),
	"<=":     binary(func(m *machine, a, b Value) bool { return m.order(a, b)&(less|same) != 0 }),
	">=":     binary(func(m *machine, a, b Value) bool { return m.order(a, b)&(greater|same) != 0 }),
	"in":     binary((*machine).in),
	"not in": binary(func(m *machine, a, b Value) bool { return !m.in(a, b) }),
	"is":     binary((*machine).identical),
	"is not": binary(func(m *machine, a, b Value) bool { return !m.identical(a, b) }),
}
