package lang

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text returns what a template prints for v, which is what Python's str would:
// None, True, 40.0, ['a', 1], {'k': 'v'}.
func Text(v Value) string { return unmetered().text(v) }

func (m *meter) text(v Value) string {
	switch v := v.(type) {
	case string:
		return v
	case undefined:
		return ""
	}
	return m.repr(v)
}

func (m *meter) repr(v Value) string {
	p := printer{meter: m}
	p.repr(v)
	return string(p.buf)
}

// A printer builds text and pays as it goes, since a small value that holds
// one list many times over can print as an enormous text.
type printer struct {
	*meter
	buf []byte
}

func (p *printer) write(s string) {
	p.grow(len(p.buf), len(s))
	p.buf = append(p.buf, s...)
}

// writeEscaped writes s through escape, which may make it a few times longer.
func (p *printer) writeEscaped(s string, escape func(dst []byte, s string) []byte) {
	before := len(p.buf)
	p.grow(before, len(s))
	p.buf = escape(p.buf, s)
	p.grow(before, len(p.buf)-before)
}

func (p *printer) repr(v Value) {
	switch v := v.(type) {
	case nil:
		p.write("None")
	case undefined:
		p.write("Undefined")
	case bool:
		if v {
			p.write("True")
		} else {
			p.write("False")
		}
	case float64:
		p.charge(2)
		p.write(p.floatText(v))
	case string:
		p.writeEscaped(v, appendQuoted)
	case []Value:
		p.list("[", len(v), "]", func(i int) { p.repr(v[i]) })
	case tuple:
		closer := ")"
		if len(v) == 1 {
			closer = ",)"
		}
		p.list("(", len(v), closer, func(i int) { p.repr(v[i]) })
	case mapping:
		p.list("{", v.Len(), "}", func(i int) {
			key, value := v.pair(i)
			p.repr(key)
			p.write(": ")
			p.repr(value)
		})
	default:
		p.write(string(AppendJSON(nil, v)))
	}
}

func (p *printer) list(opener string, count int, closer string, item func(i int)) {
	p.write(opener)
	for i := range count {
		if i > 0 {
			p.write(", ")
		}
		item(i)
	}
	p.write(closer)
}

// appendFloat appends the shortest digits that read back as f, laid out as Python does.
func appendFloat(dst []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "nan"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	if !slices.Contains(dst[start:], '.') {
		dst = append(dst, ".0"...)
	}
	return dst
}

// appendQuoted appends s as Python's repr shows a string.
func appendQuoted(dst []byte, s string) []byte {
	quote := '\''
	if strings.Contains(s, "'") && !strings.Contains(s, `"`) {
		quote = '"'
	}
	dst = append(dst, byte(quote))
	for _, c := range s {
		switch {
		case c == quote || c == '\\':
			dst = append(dst, '\\', byte(c))
		case c == '\t':
			dst = append(dst, `\t`...)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case unicode.IsPrint(c):
			dst = utf8.AppendRune(dst, c)
		case c <= 0xff:
			dst = fmt.Appendf(dst, `\x%02x`, c)
		case c <= 0xffff:
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = fmt.Appendf(dst, `\U%08x`, c)
		}
	}
	return append(dst, byte(quote))
}
