package lang

import "slices"

// A destination escapes output for where it is going.
type destination interface {
	// write adds a piece of the template's text, or the fragments of one {{ }}, to r.out.
	write(r *renderer, fragments []fragment)
}

// A fragment is part of an output. What the author wrote is structure and
// everything else is data, inside an expression too: in '&q=' ~ slots.q only
// the slot is escaped.
type fragment struct {
	value   Value
	literal bool
	encoded bool // see machine.isEncoded
	origin  origin
	site    *node
}

// split evaluates n and also returns its value in fragments. It looks through
// the operations that only choose or join text: if, and, or, ~, + and a name
// that set has bound.
func (m *machine) split(n *node) (Value, []fragment) {
	m.charge(callCost)
	switch {
	case n.kind == ifNode:
		if Truthy(m.eval(n.args[0])) {
			return m.split(n.args[1])
		}
		if len(n.args) == 3 {
			return m.split(n.args[2])
		}
		return undefined{n.source}, []fragment{}
	case n.kind == andNode || n.kind == orNode:
		if v, fragments := m.split(n.args[0]); Truthy(v) == (n.kind == orNode) {
			return v, fragments
		}
		return m.split(n.args[1])
	case n.fn == opConcat || n.fn == opAdd:
		return m.splitJoin(n)
	}

	before := m.read
	m.read = 0
	v := m.eval(n)
	_, literal := n.text()
	whole := fragment{value: v, literal: literal, encoded: m.isEncoded(n), origin: m.read, site: n}
	m.read |= before
	if held := m.variable(n); held != nil && held.fragments != nil {
		m.charge(callCost * len(held.fragments))
		return v, held.fragments
	}
	return v, []fragment{whole}
}

func (m *machine) splitJoin(n *node) (Value, []fragment) {
	a, left := m.split(n.args[0])
	b, right := m.split(n.args[1])
	m.site = n
	m.charge(callCost * (len(left) + len(right)))
	v, fragments := n.fn.run(m, call{subject: a, args: []Value{b}}), slices.Concat(left, right)
	if is[string](v) {
		return v, fragments
	}
	sum := fragment{value: v, site: n}
	for _, f := range fragments {
		sum.origin |= f.origin
	}
	return v, []fragment{sum}
}

// variable returns what set or for has bound n to, if n is such a name.
func (m *machine) variable(n *node) *variable {
	if n.kind != nameNode || n.name.binding == free {
		return nil
	}
	return m.vars.get(n.name.text)
}

// isEncoded reports whether the author has prepared n's text for a URL with
// urlencode or safe, and has added only literals since, as in
// x|urlencode|replace('%20', '+').
func (m *machine) isEncoded(n *node) bool {
	if m.declared == nil {
		return false
	}
	m.charge(callCost + len(n.args))
	if held := m.variable(n); held != nil {
		return held.encoded
	}
	encodes := func(fn *builtin) bool { return fn == filters["urlencode"] || fn == filters["safe"] }
	switch {
	case n.fn == nil:
		return false
	case encodes(n.fn):
		return true
	case n.fn == filters["map"] && len(n.args) == 2:
		name, _ := n.args[1].text()
		return encodes(filters[name])
	case !slices.Contains(keepEncoding, n.fn):
		return false
	}
	addsData := slices.ContainsFunc(n.args[1:], func(arg *node) bool { return arg.kind != literalNode })
	return !addsData && m.isEncoded(n.args[0])
}

var keepEncoding = []*builtin{
	filters["default"], filters["join"], filters["list"], filters["lower"], filters["replace"],
	filters["sort"], filters["string"], filters["trim"], filters["unique"], filters["upper"],
	methods["lower"], methods["replace"], methods["strip"], methods["upper"],
}
