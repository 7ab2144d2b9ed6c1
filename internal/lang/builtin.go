package lang

import "slices"

// A builtin is an operator, filter, test, method or function. It takes a
// subject (the left operand, the piped value, the receiver), and then params.
type builtin struct {
	params   []param
	variadic bool // takes any arguments, and params is empty
	bare     bool // has no subject
	run      func(m *machine, c call) Value
}

type param struct {
	name     string
	fallback Value
	required bool
}

func required(name string) param { return param{name: name, required: true} }

func optional(name string, fallback Value) param { return param{name: name, fallback: fallback} }

func define(run func(*machine, call) Value, params ...param) *builtin {
	return &builtin{run: run, params: params}
}

func variadic(run func(*machine, call) Value) *builtin { return &builtin{run: run, variadic: true} }

// bare drops fn's subject: every argument is in call.args.
func bare(fn *builtin) *builtin {
	fn.bare = true
	return fn
}

func unary[T any](run func(*machine, Value) T) *builtin {
	return define(func(m *machine, c call) Value { return run(m, c.subject) })
}

func binary[T any](run func(m *machine, a, b Value) T) *builtin {
	return define(func(m *machine, c call) Value { return run(m, c.subject, c.args[0]) }, required("other"))
}

// A call holds evaluated arguments. Unless the builtin is variadic, args has
// exactly one value for each param and keywords is empty.
type call struct {
	subject  Value
	args     []Value
	keywords []string // the names of the last args
}

func (c call) positional() []Value { return c.args[:len(c.args)-len(c.keywords)] }

// bind matches the arguments of c to fn's params, as Python does.
func (fn *builtin) bind(c call) (call, error) {
	if fn.variadic || len(c.keywords) == 0 && len(c.args) == len(fn.params) {
		return c, nil
	}
	given := c.positional()
	if len(given) > len(fn.params) {
		return c, faultf("too many arguments; it takes %d", len(fn.params))
	}
	for _, keyword := range c.keywords {
		switch i := slices.IndexFunc(fn.params, func(p param) bool { return p.name == keyword }); {
		case i < 0 && len(fn.params) == 0:
			return c, fault("it takes no arguments")
		case i < 0:
			return c, faultf("no argument is named %q; %s", excerpt(keyword), suggest(keyword, fn.paramNames()))
		case i < len(given):
			return c, faultf("the argument %q is given twice", keyword)
		}
	}
	args := append(make([]Value, 0, len(fn.params)), given...)
	for _, p := range fn.params[len(given):] {
		v := p.fallback
		if i := slices.Index(c.keywords, p.name); i >= 0 {
			v = c.args[len(given)+i]
		} else if p.required {
			return c, faultf("the argument %q is missing", p.name)
		}
		args = append(args, v)
	}
	return call{subject: c.subject, args: args}, nil
}

func (fn *builtin) paramNames() []string {
	names := make([]string, len(fn.params))
	for i, p := range fn.params {
		names[i] = p.name
	}
	return names
}

// mustBind is bind during an evaluation.
func (fn *builtin) mustBind(c call) call {
	c, err := fn.bind(c)
	if err != nil {
		panic(err)
	}
	return c
}

func (fn *builtin) newCall(values []Value, keywords []string) call {
	if fn.bare {
		return call{args: values, keywords: keywords}
	}
	return call{subject: values[0], args: values[1:], keywords: keywords}
}

// check refuses at compile time a call that could never work.
func (fn *builtin) check(name token, n *node) {
	if len(slices.Compact(slices.Sorted(slices.Values(n.keywords)))) < len(n.keywords) {
		reject(name.start, "%s: an argument is given twice", name.text)
	}
	c := fn.newCall(make([]Value, len(n.args)), n.keywords)
	if _, err := fn.bind(c); err != nil {
		reject(name.start, "%s: %v", name.text, err)
	}
	if d, ok := delegates[name.text]; ok && fn == filters[name.text] && len(c.positional()) > d.position {
		arg := n.args[1+d.position]
		if text, ok := arg.text(); ok {
			find(d.what, d.table, text, arg.start)
		}
	}
}

// delegates are the filters that take the name of another filter or of a test.
var delegates = map[string]struct {
	position int
	what     string
	table    map[string]*builtin
}{
	"map":        {0, "filter", filters},
	"select":     {0, "test", predicates},
	"reject":     {0, "test", predicates},
	"selectattr": {1, "test", predicates},
	"rejectattr": {1, "test", predicates},
}

// intArg reads an argument that must be a whole number.
func intArg(v Value, name string) int64 {
	n, ok := asInt(v)
	if !ok {
		panic(faultf("%s must be an integer, not %s", name, kind(v)))
	}
	return n
}

// textArg reads an argument that must be text.
func textArg(v Value, name string) string {
	s, ok := v.(string)
	if !ok {
		panic(faultf("%s must be text, not %s", name, kind(v)))
	}
	return s
}
