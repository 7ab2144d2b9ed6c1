package lang

// predicates are Jinja's tests, as in "x is odd".
var predicates = map[string]*builtin{
	"defined":   predicate(func(v Value) bool { return !is[undefined](v) }),
	"undefined": predicate(is[undefined]),
	"none":      predicate(func(v Value) bool { return v == nil }),
	"boolean":   predicate(is[bool]),
	"true":      predicate(func(v Value) bool { return is[bool](v) && Truthy(v) }),
	"false":     predicate(func(v Value) bool { return is[bool](v) && !Truthy(v) }),
	"string":    predicate(is[string]),
	"number":    predicate(isNumber),
	"integer":   predicate(func(v Value) bool { return is[int64](v) || is[BigInt](v) }),
	"float":     predicate(is[float64]),
	"mapping":   predicate(is[mapping]),
	"iterable":  predicate(isCollection),
	"sequence":  predicate(isCollection),

	"odd":  unary(func(m *machine, v Value) bool { return m.leaves(v, int64(2), 1) }),
	"even": unary(func(m *machine, v Value) bool { return m.leaves(v, int64(2), 0) }),
	"divisibleby": define(func(m *machine, c call) Value { return m.leaves(c.subject, c.args[0], 0) },
		required("num")),

	"in": comparators["in"],
	"==": comparators["=="], "eq": comparators["=="], "equalto": comparators["=="],
	"!=": comparators["!="], "ne": comparators["!="],
	"<": comparators["<"], "lt": comparators["<"], "lessthan": comparators["<"],
	">": comparators[">"], "gt": comparators[">"], "greaterthan": comparators[">"],
	"<=": comparators["<="], "le": comparators["<="],
	">=": comparators[">="], "ge": comparators[">="],
}

func predicate(test func(Value) bool) *builtin {
	return unary(func(_ *machine, v Value) bool { return test(v) })
}

// isCollection holds for whatever has a length, which in Jinja includes dicts and Undefined.
func isCollection(v Value) bool { return v != nil && !isNumber(v) }

func (m *machine) leaves(v, divisor Value, remainder int64) bool {
	return m.equal(m.modulo(v, divisor), remainder)
}
