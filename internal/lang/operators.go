package lang

import "slices"

var (
	opLoad     = bare(define(func(m *machine, _ call) Value { return m.load(m.site.name) }))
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

// precedence lists the arithmetic operators, loosest first. All group to the left, as in Jinja.
var precedence = []map[string]*builtin{
	{"+": opAdd, "-": binary(subtract)},
	{"~": opConcat},
	{"*": binary((*machine).multiply), "/": binary(divide), "//": binary(floorDivide), "%": binary((*machine).modulo)},
	{"**": binary(power)},
}

var comparators = map[string]*builtin{
	"==":     binary((*machine).equal),
	"!=":     binary(func(m *machine, a, b Value) bool { return !m.equal(a, b) }),
	"<":      ordered(less),
	">":      ordered(greater),
	"<=":     ordered(less, same),
	">=":     ordered(greater, same),
	"in":     binary((*machine).in),
	"not in": binary(func(m *machine, a, b Value) bool { return !m.in(a, b) }),
	"is":     binary((*machine).identical),
	"is not": binary(func(m *machine, a, b Value) bool { return !m.identical(a, b) }),
}

func ordered(want ...ordering) *builtin {
	return binary(func(m *machine, a, b Value) bool { return slices.Contains(want, m.order(a, b)) })
}
