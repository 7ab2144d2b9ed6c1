package lang

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// onText makes a filter that prints its subject first.
func onText(f func(*machine, string) string) *builtin {
	return unary(func(m *machine, v Value) string { return f(m, m.text(v)) })
}

func (m *machine) lower(s string) string { return m.recase(s, strings.ToLower, cases.Lower) }

func (m *machine) upper(s string) string { return m.recase(s, strings.ToUpper, cases.Upper) }

// recase follows Python in using Unicode's full mappings, under which ß becomes SS.
func (m *machine) recase(s string, ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) string {
	m.scan(len(s))
	if !strings.ContainsFunc(s, func(c rune) bool { return c > unicode.MaxASCII }) {
		return ascii(s)
	}
	m.charge(callCost + len(s)/2)
	s = full(language.Und).String(s)
	m.grow(0, len(s))
	return s
}

func (m *machine) capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return m.concat(m.recase(s[:size], strings.ToUpper, cases.Title), m.lower(s[size:]))
}

// title starts a word after white space, a hyphen or an opening bracket, as Jinja does.
func (m *machine) title(s string) string {
	isBreak := func(c rune) bool { return isSpace(c) || strings.ContainsRune("-({[<", c) }
	m.charge(len(s))
	out := printer{meter: &m.meter}
	for s != "" {
		word := strings.TrimLeftFunc(s, isBreak)
		out.write(s[:len(s)-len(word)])
		s = strings.TrimLeftFunc(word, func(c rune) bool { return !isBreak(c) })
		word = word[:len(word)-len(s)]
		_, size := utf8.DecodeRuneInString(word)
		out.write(m.upper(word[:size]))
		out.write(m.lower(word[size:]))
	}
	return string(out.buf)
}

func trim(m *machine, c call) Value { return m.strip(m.text(c.subject), c.args[0]) }

func (m *machine) strip(s string, chars Value) string {
	if chars == nil {
		m.scan(len(s))
		return strings.TrimFunc(s, isSpace)
	}
	cutset := textArg(chars, "chars")
	m.scan(product(int64(len(s))+1, int64(len(cutset))/bytesPerStep+1))
	return strings.Trim(s, cutset)
}

func replaceFilter(m *machine, c call) Value {
	count := int64(-1)
	if c.args[2] != nil {
		count = intArg(c.args[2], "count")
	}
	return m.replace(m.text(c.subject), m.text(c.args[0]), m.text(c.args[1]), count)
}

func (m *machine) replace(s, old, replacement string, most int64) string {
	m.scan(len(s))
	count := int64(strings.Count(s, old))
	if most >= 0 {
		count = min(count, most)
	}
	m.charge(int(count))
	m.grow(0, len(s)-int(count)*len(old)+product(count, int64(len(replacement))))
	return strings.Replace(s, old, replacement, int(count))
}

func formatFilter(m *machine, c call) Value {
	if len(c.keywords) == 0 {
		return m.format(m.text(c.subject), tuple(c.args))
	}
	if len(c.positional()) > 0 {
		panic(fault("format takes values with names or without, not both"))
	}
	named := NewDict()
	for i, keyword := range c.keywords {
		m.scan(len(keyword))
		named.Set(keyword, c.args[i])
	}
	return m.format(m.text(c.subject), named)
}

func truncate(m *machine, c call) Value {
	length, end, leeway := intArg(c.args[0], "length"), textArg(c.args[2], "end"), int64(5)
	if c.args[3] != nil {
		leeway = intArg(c.args[3], "leeway")
	}
	if length < m.length(end) || leeway < 0 {
		panic(fault("length must leave room for end, and leeway cannot be negative"))
	}
	if m.length(c.subject)-leeway <= length {
		return c.subject
	}
	kept := string(m.runes(textArg(c.subject, "what is truncated"))[:length-m.length(end)])
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !Truthy(c.args[1]) {
		kept = kept[:space]
	}
	return m.concat(kept, end)
}

// urlencode encodes text, keeping its slashes, or makes a query from a dict or a list of pairs.
func (m *machine) urlencode(v Value) string {
	out := printer{meter: &m.meter}
	var pairs []Value
	switch v := v.(type) {
	case mapping:
		pairs = m.project(v, pickPair)
	case []Value, tuple:
		pairs = m.items(v)
	default:
		out.writeEscaped(m.text(v), escapePath)
	}
	for i, pair := range pairs {
		if i > 0 {
			out.write("&")
		}
		parts := m.unpack(pair, 2)
		out.writeEscaped(m.text(parts[0]), escapeQuery)
		out.write("=")
		out.writeEscaped(m.text(parts[1]), escapeQuery)
	}
	return string(out.buf)
}

func (m *machine) unpack(v Value, count int) []Value {
	items := m.items(v)
	if len(items) != count {
		panic(faultf("cannot unpack %s into %d values", kind(v), count))
	}
	return items
}
