package lang

import "strings"

// methods are those of Python's dict and str that a template may call.
var methods = map[string]*builtin{
	"get":    method(get, required("key"), optional("default", nil)),
	"items":  projection(pickPair),
	"keys":   projection(pickKey),
	"values": projection(pickValue),

	"endswith":   affix(strings.HasSuffix),
	"lower":      method(func(m *machine, s string, _ []Value) Value { return m.lower(s) }),
	"replace":    method(replaceMethod, required("old"), required("new"), optional("count", int64(-1))),
	"split":      method(split, optional("sep", nil), optional("maxsplit", int64(-1))),
	"startswith": affix(strings.HasPrefix),
	"strip":      method(func(m *machine, s string, args []Value) Value { return m.strip(s, args[0]) }, optional("chars", nil)),
	"upper":      method(func(m *machine, s string, _ []Value) Value { return m.upper(s) }),
}

// method makes a builtin whose subject must be a T.
func method[T any](run func(m *machine, receiver T, args []Value) Value, params ...param) *builtin {
	return define(func(m *machine, c call) Value {
		receiver, ok := c.subject.(T)
		if !ok {
			panic(faultf("%s has no such method", kind(c.subject)))
		}
		return run(m, receiver, c.args)
	}, params...)
}

func get(m *machine, d mapping, args []Value) Value {
	if v, ok := d.find(m, hashable(args[0])); ok {
		return v
	}
	return args[1]
}

func projection(pick func(key, value Value) Value) *builtin {
	return method(func(m *machine, d mapping, _ []Value) Value { return m.project(d, pick) })
}

func replaceMethod(m *machine, s string, args []Value) Value {
	return m.replace(s, textArg(args[0], "old"), textArg(args[1], "new"), intArg(args[2], "count"))
}

// affix makes startswith or endswith, which take one text or a tuple of them.
func affix(has func(s, affix string) bool) *builtin {
	return method(func(m *machine, s string, args []Value) Value {
		if args[1] != nil || args[2] != nil {
			s = string(sliceOf(m, m.runes(s), args[1], args[2], nil))
		}
		choices, ok := args[0].(tuple)
		if !ok {
			choices = tuple{args[0]}
		}
		for _, choice := range choices {
			text := textArg(choice, "what is looked for")
			if m.scan(len(text)); has(s, text) {
				return true
			}
		}
		return false
	}, required("text"), optional("start", nil), optional("end", nil))
}

func split(m *machine, s string, args []Value) Value {
	m.scan(len(s))
	cut := cutAtSpace
	if args[0] == nil {
		s = strings.TrimLeftFunc(s, isSpace)
	} else {
		separator := textArg(args[0], "sep")
		if separator == "" {
			panic(fault("sep cannot be empty"))
		}
		cut = func(s string) (string, string, bool) { return strings.Cut(s, separator) }
	}
	parts := []Value{}
	for left := intArg(args[1], "maxsplit"); left != 0; left = max(left-1, -1) {
		part, rest, found := cut(s)
		if !found {
			break
		}
		m.charge(3)
		parts, s = append(parts, part), rest
	}
	if s != "" || args[0] != nil {
		parts = append(parts, s)
	}
	return parts
}

func cutAtSpace(s string) (before, after string, found bool) {
	i := strings.IndexFunc(s, isSpace)
	if i < 0 {
		return s, "", false
	}
	return s[:i], strings.TrimLeftFunc(s[i:], isSpace), true
}
