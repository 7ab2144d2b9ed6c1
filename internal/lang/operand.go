package lang

import (
	"slices"
	"strings"
)

// exprRoots are the names an expression may start from. Templates also have views.
var exprRoots = []string{"args", "calls", "env", "event", "pipeline", "results", "session", "slots"}

func isRoot(name string) bool { return name == "views" || slices.Contains(exprRoots, name) }

var constants = map[string]Value{
	"True": true, "true": true,
	"False": false, "false": false,
	"None": nil, "none": nil,
}

func isKeyword(name string) bool {
	return slices.Contains([]string{"and", "or", "not", "in", "is", "if", "else"}, name)
}

// operand reads a primary and the lookups and method calls after it. While
// those are constant keys on a name, they extend that name's path.
func (p *parser) operand() *node {
	start, parenthesized := p.peek().start, p.at("(")
	n := p.primary()
	path := n.name
	if parenthesized {
		path = nil
	}
	for {
		switch {
		case p.accept("."):
			n = p.member(start, n)
		case p.accept("["):
			n = p.subscript(start, n)
		case p.at("("):
			reject(p.peek().start, "only functions, methods and filters can be called")
		default:
			return n
		}
		key, ok := constantKey(n)
		if !ok || path == nil {
			path = nil
			continue
		}
		if len(path.path) == 1 {
			path.firstKey = token{start: n.args[1].start, text: n.args[1].source}
		}
		path.path = append(path.path, key)
	}
}

// constantKey returns the k of x.k, x['k'] and x.get('k').
func constantKey(n *node) (string, bool) {
	if n.fn != opMember && n.fn != opIndex && n.fn != methods["get"] || len(n.keywords) > 0 {
		return "", false
	}
	return n.args[1].text()
}

func (p *parser) member(start int, object *node) *node {
	t := p.peek()
	if _, whole := t.value.(int64); whole && p.template {
		p.next++
		return p.call(start, opIndex, object, p.literal(t.start, t.value))
	}
	p.expectName(`a name after "."`)
	if !p.template {
		checkPublic(t.text, t.start)
	}
	if !p.at("(") {
		return p.call(start, opMember, object, p.literal(t.start, t.text))
	}
	if !p.template {
		reject(t.start, "a method call is allowed in templates but not in expressions")
	}
	return p.invocation(start, t, find("method", methods, t.text, t.start), object)
}

func checkPublic(name string, offset int) {
	if strings.HasPrefix(name, "_") {
		reject(offset, "an expression cannot read %q: the name starts with an underscore", excerpt(name))
	}
}

func (p *parser) subscript(start int, object *node) *node {
	if !p.template {
		index := p.expression()
		p.expect("]")
		return p.call(start, opIndex, object, index)
	}
	args := []*node{object}
	for more := true; more; more = len(args) < 4 && p.accept(":") {
		if p.at(":") || p.at("]") && len(args) > 1 {
			args = append(args, &node{kind: literalNode})
		} else {
			args = append(args, p.expression())
		}
	}
	p.expect("]")
	if len(args) == 2 {
		return p.call(start, opIndex, args...)
	}
	if len(args) == 3 {
		args = append(args, &node{kind: literalNode})
	}
	return p.call(start, opSlice, args...)
}

func (p *parser) literal(start int, v Value) *node {
	return p.finish(start, &node{kind: literalNode, value: v})
}

func (p *parser) primary() *node {
	t := p.peek()
	var items []*node
	switch {
	case t.kind == numberToken:
		return p.literal(t.start, p.take().value)
	case t.kind == stringToken:
		var text strings.Builder
		for p.peek().kind == stringToken {
			text.WriteString(Text(p.take().value))
		}
		return p.literal(t.start, text.String())
	case t.kind == nameToken && !isKeyword(t.text):
		return p.name(p.take())
	case p.accept("("):
		if p.accept(")") {
			return p.call(t.start, opTuple)
		}
		n := p.sequence(p.expression)
		p.expect(")")
		return n
	case p.accept("["):
		p.commaList("]", func() { items = append(items, p.expression()) })
		return p.call(t.start, opList, items...)
	case p.template && p.accept("{"):
		p.commaList("}", func() {
			items = append(items, p.expression())
			p.expect(":")
			items = append(items, p.expression())
		})
		return p.call(t.start, opDict, items...)
	}
	p.unexpected("a value")
	return nil
}

func (p *parser) name(t token) *node {
	// To an expression, none is an unknown name like any other.
	if v, ok := constants[t.text]; ok && (p.template || t.text != "none") {
		return p.literal(t.start, v)
	}
	if p.at("(") {
		return p.function(t)
	}
	if !p.template && !p.anyRoot {
		checkRoot(t)
	}
	ref := &reference{token: t, path: []string{t.text}, binding: p.locals.state(t.text)}
	p.references = append(p.references, ref)
	return p.finish(t.start, &node{kind: nameNode, name: ref})
}

func checkRoot(t token) {
	switch {
	case slices.Contains(exprRoots, t.text):
	case t.text == "none" || t.text == "null" || t.text == "nil":
		reject(t.start, "write None instead of %s", t.text)
	case t.text == "defined" || t.text == "undefined":
		reject(t.start, `an expression has no tests; write "is None" or "is not None"`)
	default:
		reject(t.start, "unknown name %s; %s", t, suggest(t.text, exprRoots))
	}
}

func (p *parser) function(name token) *node {
	if p.template {
		filter := name.text
		if filter == "len" {
			filter = "length"
		}
		if _, ok := filters[filter]; ok {
			reject(name.start, "in a template this is a filter; write value|%s", filter)
		}
		return p.invocation(name.start, name, find("function", templateFunctions, name.text, name.start))
	}
	n := p.invocation(name.start, name, find("function", exprFunctions, name.text, name.start))
	if name.text == "pluck" {
		key, _ := n.args[1].text()
		checkPublic(key, n.args[1].start)
	}
	return n
}
