package lang

import (
	"maps"
	"slices"
)

// A parser reads both dialects. Operators are here, operands in operand.go
// and a template's tags in blocks.go.
type parser struct {
	lexer
	tokens  []token // of the current tag, always ending with an endToken
	next    int
	nesting int
	anyRoot bool // an expression may use any name: it is about to be renamed

	references []*reference
	locals     locals
	// readsLocale is set by a filter that reads localeReads.
	readsLocale bool
}

func (p *parser) peek() token { return p.tokens[p.next] }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != endToken {
		p.next++
	}
	return t
}

// at reports whether the next token is one of these keywords or symbols.
func (p *parser) at(texts ...string) bool { return slices.Contains(texts, p.peek().text) }

func (p *parser) accept(text string) bool {
	ok := p.at(text)
	if ok {
		p.next++
	}
	return ok
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(`"` + text + `"`)
	}
}

func (p *parser) expectName(what string) token {
	if p.peek().kind != nameToken {
		p.unexpected(what)
	}
	return p.take()
}

func (p *parser) expectEnd() {
	if p.peek().kind != endToken {
		p.unexpected("an operator or the end")
	}
}

// advice covers habits from other languages.
var advice = map[string]string{
	"&&":  `write "and" instead of "&&"`,
	"||":  `write "or" instead of "||"`,
	"!":   `write "not" instead of "!"`,
	"=":   `write "==" to compare`,
	"?":   `there is no "?" operator; in a template write "a if condition else b"`,
	"AND": `write "and" in lower case`,
	"OR":  `write "or" in lower case`,
	"for": `comprehensions are not supported; use pluck in an expression, map or select in a template`,
}

// templateOnly names what an expression may not use, by the token that starts it.
var templateOnly = map[string]string{
	"+": "arithmetic", "-": "arithmetic", "*": "arithmetic", "/": "arithmetic", "//": "arithmetic",
	"%": "arithmetic", "**": "arithmetic", "~": "joining text", "|": "a filter", ":": "a slice",
	"if": `"if ... else"`, "{": "a dict or {{ }}",
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	if hint, ok := advice[t.text]; ok {
		reject(t.start, "%s", hint)
	}
	if what, ok := templateOnly[t.text]; ok && !p.template {
		reject(t.start, "%s is allowed in templates but not in expressions", what)
	}
	if t.text == ":" && p.next >= 2 && p.tokens[p.next-2].text == "|" {
		reject(t.start, "write a filter's arguments in parentheses: %s(...)", p.tokens[p.next-1].text)
	}
	reject(t.start, "expected %s, found %s", wanted, t)
}

// finish completes a node that began at start and ends with the last token taken.
func (p *parser) finish(start int, n *node) *node {
	n.start, n.source = start, p.src[start:p.tokens[p.next-1].end()]
	n.weight = len(n.args)
	if n.kind != callNode {
		n.weight *= branchCost
	}
	for _, arg := range n.args {
		n.weight += arg.weight
		n.depth = max(n.depth, arg.depth+1+len(n.links))
	}
	checkNesting(n.depth, start)
	return n
}

func checkNesting(depth, offset int) {
	if depth > maxNesting {
		reject(offset, "nested or chained more than %d deep", maxNesting)
	}
}

// descend counts one level of the parser's own recursion until ascend.
func (p *parser) descend() {
	p.nesting++
	checkNesting(p.nesting, p.peek().start)
}

func (p *parser) ascend() { p.nesting-- }

func (p *parser) call(start int, fn *builtin, args ...*node) *node {
	return p.finish(start, &node{kind: callNode, fn: fn, args: args})
}

// sequence reads one item, or several with commas between as a tuple.
func (p *parser) sequence(item func() *node) *node {
	start := p.peek().start
	items := []*node{item()}
	if !p.at(",") {
		return items[0]
	}
	for p.accept(",") && p.peek().kind != endToken && !p.at(")") {
		items = append(items, item())
	}
	return p.call(start, opTuple, items...)
}

func (p *parser) expression() *node {
	p.descend()
	defer p.ascend()
	start, n := p.peek().start, p.or()
	for p.template && p.accept("if") {
		args := []*node{p.or(), n}
		if p.accept("else") {
			args = append(args, p.expression())
		}
		n = p.finish(start, &node{kind: ifNode, args: args})
	}
	return n
}

func (p *parser) or() *node { return p.logic("or", orNode, p.and) }

func (p *parser) and() *node { return p.logic("and", andNode, p.not) }

func (p *parser) logic(word string, kind nodeKind, operand func() *node) *node {
	start := p.peek().start
	n := operand()
	for p.accept(word) {
		n = p.finish(start, &node{kind: kind, args: []*node{n, operand()}})
	}
	return n
}

func (p *parser) not() *node {
	start := p.peek().start
	if !p.accept("not") {
		return p.comparison()
	}
	p.descend()
	defer p.ascend()
	return p.call(start, opNot, p.not())
}

func (p *parser) comparison() *node {
	start := p.peek().start
	first := p.arithmetic(0)
	link := p.comparator()
	if link == nil {
		return first
	}
	n := &node{kind: chainNode, args: []*node{first}}
	for ; link != nil; link = p.comparator() {
		n.links = append(n.links, link)
		n.args = append(n.args, p.arithmetic(0))
	}
	return p.finish(start, n)
}

// comparator takes a comparison operator, if one is next.
func (p *parser) comparator() *builtin {
	switch {
	case p.at("==", "!=", "<", "<=", ">", ">=", "in"):
		return comparators[p.take().text]
	case p.accept("not"):
		p.expect("in")
		return comparators["not in"]
	case !p.template && p.accept("is"):
		if p.accept("not") {
			return comparators["is not"]
		}
		return comparators["is"]
	}
	return nil
}

func (p *parser) arithmetic(level int) *node {
	if !p.template {
		return p.unary()
	}
	start := p.peek().start
	if level == len(precedence) {
		return p.filtered(start, p.unary())
	}
	n := p.arithmetic(level + 1)
	for precedence[level][p.peek().text] != nil {
		fn := precedence[level][p.take().text]
		n = p.call(start, fn, n, p.arithmetic(level+1))
	}
	return n
}

func (p *parser) unary() *node {
	start, fn := p.peek().start, opNegate
	switch {
	case p.accept("-"):
	case p.template && p.accept("+"):
		fn = opPositive
	default:
		return p.operand()
	}
	p.descend()
	defer p.ascend()
	return p.call(start, fn, p.unary())
}

// filtered reads the filters and tests that follow n.
func (p *parser) filtered(start int, n *node) *node {
	for {
		switch {
		case p.accept("|"):
			name := p.expectName("the name of a filter")
			n = p.invocation(start, name, find("filter", filters, name.text, name.start), n)
			p.noteTimeFilter(name.text, n)
		case p.accept("is"):
			n = p.test(start, n)
		default:
			return n
		}
	}
}

func (p *parser) test(start int, subject *node) *node {
	negated := p.accept("not")
	name := p.expectName("the name of a test")
	fn := find("test", predicates, name.text, name.start)
	var n *node
	if len(fn.params) > 0 && !p.at("(") {
		n = p.call(start, fn, subject, p.operand())
	} else {
		n = p.invocation(start, name, fn, subject)
	}
	if negated {
		return p.call(start, opNot, n)
	}
	return n
}

// invocation reads the arguments in parentheses, if any, that follow the subject of a call.
func (p *parser) invocation(start int, name token, fn *builtin, subject ...*node) *node {
	n := &node{kind: callNode, fn: fn, args: subject}
	if p.accept("(") {
		p.commaList(")", func() {
			t := p.peek()
			if p.template && t.kind == nameToken && p.tokens[p.next+1].text == "=" {
				n.keywords = append(n.keywords, t.text)
				p.next += 2
			} else if len(n.keywords) > 0 {
				reject(t.start, "put arguments without a name before those with one")
			}
			n.args = append(n.args, p.expression())
		})
	}
	fn.check(name, n)
	return p.finish(start, n)
}

// commaList reads items up to and including closer. A last comma is allowed.
func (p *parser) commaList(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if !p.accept(",") && !p.at(closer) {
			p.unexpected(`"," or "` + closer + `"`)
		}
	}
}

// find looks a name up in one of the tables of builtins.
func find(what string, table map[string]*builtin, name string, offset int) *builtin {
	fn, ok := table[name]
	if !ok {
		reject(offset, "unknown %s %q; %s", what, excerpt(name), suggest(name, slices.Sorted(maps.Keys(table))))
	}
	return fn
}
