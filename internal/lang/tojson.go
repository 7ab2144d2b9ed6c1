package lang

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"
)

// A jsonPrinter writes JSON as Jinja's tojson does: keys sorted, spaces after
// commas and colons, and nothing but ASCII that is safe inside HTML.
type jsonPrinter struct {
	printer
	m        *machine
	indented bool
	indent   string
}

func toJSON(m *machine, c call) Value {
	p := jsonPrinter{printer: printer{meter: &m.meter}, m: m}
	if indent := c.args[0]; indent != nil {
		if !is[string](indent) {
			indent = m.multiply(" ", indent)
		}
		p.indented, p.indent = true, m.text(indent)
	}
	p.value(c.subject, 0)
	return string(p.buf)
}

func (p *jsonPrinter) value(v Value, depth int) {
	if items, ok := asSequence(v); ok {
		p.container("[", len(items), "]", depth, func(i int) { p.value(items[i], depth+1) })
		return
	}
	switch v := v.(type) {
	case string:
		p.writeEscaped(v, appendASCIIJSON)
	case mapping:
		p.object(v, depth)
	default:
		p.write(p.scalar(v))
	}
}

func (p *jsonPrinter) object(d mapping, depth int) {
	p.charge(2 * d.Len())
	pairs := make([][2]Value, d.Len())
	for i := range pairs {
		pairs[i][0], pairs[i][1] = d.pair(i)
	}
	slices.SortFunc(pairs, func(a, b [2]Value) int { return int(p.m.order(a[0], b[0])) })
	p.container("{", len(pairs), "}", depth, func(i int) {
		key, ok := pairs[i][0].(string)
		if !ok {
			key = p.scalar(pairs[i][0])
		}
		p.writeEscaped(key, appendASCIIJSON)
		p.write(": ")
		p.value(pairs[i][1], depth+1)
	})
}

func (p *jsonPrinter) scalar(v Value) string {
	if v != nil && !isNumber(v) {
		panic(faultf("cannot write %s as JSON", kind(v)))
	}
	p.charge(2)
	switch f, _ := v.(float64); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return string(AppendJSON(nil, v))
}

func (p *jsonPrinter) container(opener string, count int, closer string, depth int, item func(i int)) {
	if !p.indented || count == 0 {
		p.list(opener, count, closer, item)
		return
	}
	p.write(opener)
	for i := range count {
		if i > 0 {
			p.write(",")
		}
		p.newLine(depth + 1)
		item(i)
	}
	p.newLine(depth)
	p.write(closer)
}

func (p *jsonPrinter) newLine(depth int) {
	p.write("\n")
	for range depth {
		p.write(p.indent)
	}
}

func appendASCIIJSON(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, c := range s {
		switch {
		case c > 0xffff:
			high, low := utf16.EncodeRune(c)
			dst = fmt.Appendf(dst, `\u%04x\u%04x`, high, low)
		case c > '~' || strings.ContainsRune(`<>&'`, c):
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = appendJSONRune(dst, c)
		}
	}
	return append(dst, '"')
}
