package lang

import (
	"slices"
	"sync"
	"unicode/utf8"
)

// Expr is a compiled expression, safe for concurrent use. A nil *Expr is None.
type Expr struct {
	source string

	once  sync.Once
	root  *node
	reads [][]string
	err   error
}

// CompileExpr parses an expression over the roots slots, results, env,
// pipeline, event and args. A mistake is an *Error.
func CompileExpr(src string) (*Expr, error) {
	e := &Expr{source: src}
	if err := e.compile(); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Expr) compile() error {
	e.once.Do(func() {
		defer catchRejection(&e.err)
		p, root := parseExpr(e.source, false)
		e.root, e.reads = root, readPaths(p.references)
	})
	return e.err
}

func parseExpr(src string, anyRoot bool) (*parser, *node) {
	if len(src) > maxExprChars*utf8.UTFMax || utf8.RuneCountInString(src) > maxExprChars {
		reject(0, "the expression is longer than %d characters", maxExprChars)
	}
	p := &parser{lexer: lexer{src: src}, anyRoot: anyRoot}
	p.tokens = p.tokenize(0, "")
	root := p.sequence(p.expression)
	p.expectEnd()
	return p, root
}

// Eval returns the expression's value in scope. Any fault, such as reading a
// key of None, makes the whole value nil.
func (e *Expr) Eval(scope *Dict) Value {
	if e == nil || e.compile() != nil {
		return nil
	}
	var v Value
	m := newMachine(exprMode, scope)
	if m.try(func() { v = m.withoutTuples(m.eval(e.root)) }) != nil {
		return nil
	}
	return v
}

// withoutTuples makes a result JSON. An expression cannot put a tuple in a dict.
func (m *machine) withoutTuples(v Value) Value {
	items, ok := asSequence(v)
	if !ok {
		return v
	}
	m.charge(len(items))
	list := slices.Grow([]Value{}, len(items))
	for _, item := range items {
		list = append(list, m.withoutTuples(item))
	}
	return list
}

// Source returns the expression as it was written.
func (e *Expr) Source() string {
	if e == nil {
		return ""
	}
	return e.source
}

// Reads returns the paths into a scope that Eval may read; see Template.Reads.
func (e *Expr) Reads() [][]string {
	if e == nil || e.compile() != nil {
		return nil
	}
	return e.reads
}

// MarshalText returns the source.
func (e *Expr) MarshalText() ([]byte, error) { return []byte(e.Source()), nil }

// UnmarshalText keeps the source, to be compiled on first use.
func (e *Expr) UnmarshalText(text []byte) error {
	*e = Expr{source: string(text)}
	return nil
}
