package lang

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A formatter is Python's % operator on text.
type formatter struct {
	m       *machine
	rest    string
	operand Value
	args    []Value // not yet used
}

// A directive is one %(key)flags width.precision verb.
type directive struct {
	flags     string
	width     int
	precision int // negative when not given
	verb      byte
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (m *machine) format(format string, operand Value) string {
	m.scan(len(format))
	f := formatter{m: m, rest: format, operand: operand, args: []Value{operand}}
	if args, ok := operand.(tuple); ok {
		f.args = args
	}
	out := printer{meter: &m.meter}
	for more := true; more; {
		var text string
		text, f.rest, more = strings.Cut(f.rest, "%")
		out.write(text)
		if f.accept("%") {
			out.write("%")
		} else if more {
			out.write(f.convert(f.directive()))
		}
	}
	// Python does not mind an unused operand that could have been indexed.
	if len(f.args) > 0 && !is[mapping](operand) && !is[[]Value](operand) && !is[undefined](operand) {
		panic(fault("more values than the format uses"))
	}
	return string(out.buf)
}

func (f *formatter) next() Value {
	if len(f.args) == 0 {
		panic(fault("fewer values than the format uses"))
	}
	v := f.args[0]
	f.args = f.args[1:]
	return v
}

func (f *formatter) takeAny(chars string) string {
	all := f.rest
	f.rest = strings.TrimLeft(all, chars)
	return all[:len(all)-len(f.rest)]
}

func (f *formatter) accept(prefix string) (ok bool) {
	f.rest, ok = strings.CutPrefix(f.rest, prefix)
	return ok
}

func (f *formatter) directive() (directive, Value) {
	f.m.charge(callCost)
	if f.accept("(") {
		var key string
		key, f.rest, _ = strings.Cut(f.rest, ")")
		v, ok := f.m.item(f.operand, key)
		if !ok {
			panic(faultf("the format names a key that %s does not have", kind(f.operand)))
		}
		f.args = []Value{v}
	}
	d := directive{flags: f.takeAny("-+ #0"), precision: -1}
	if d.width = f.size(); d.width < 0 {
		d.flags, d.width = d.flags+"-", -d.width
	}
	if f.accept(".") {
		d.precision = max(f.size(), 0)
	}
	if f.takeAny("hlL"); f.rest == "" {
		panic(fault("the format ends in the middle of a %"))
	}
	d.verb, f.rest = f.rest[0], f.rest[1:]
	f.m.grow(0, max(d.width, d.precision))
	return d, f.next()
}

// size reads a width or a precision.
func (f *formatter) size() int {
	n, _ := strconv.ParseInt(f.takeAny("0123456789"), 10, 64)
	if n == 0 && f.accept("*") {
		n = intArg(f.next(), "the value for *")
	}
	return int(min(max(n, -math.MaxInt32), math.MaxInt32))
}

func (f *formatter) convert(d directive, v Value) string {
	switch d.verb {
	case 's', 'r':
		if d.verb == 'r' {
			v = f.m.repr(v)
		}
		text := f.m.text(v)
		if d.precision >= 0 {
			chars := f.m.runes(text)
			text = string(chars[:min(d.precision, len(chars))])
		}
		return d.pad("", text, false)
	case 'c':
		if code, ok := asInt(v); ok && code >= 0 && code <= unicode.MaxRune {
			return d.pad("", string(rune(code)), false)
		}
		if s, ok := v.(string); ok && f.m.length(s) == 1 {
			return d.pad("", s, false)
		}
		panic(fault("%c needs one character or its code"))
	case 'd', 'i', 'u':
		return d.integer(f.m.text(f.m.whole(v)), "")
	case 'x', 'X':
		return d.integer(strconv.FormatInt(intArg(v, "the value for %x"), 16), "0x")
	case 'o':
		return d.integer(strconv.FormatInt(intArg(v, "the value for %o"), 8), "0o")
	case 'e', 'E', 'f', 'F', 'g', 'G':
		if !isNumber(v) {
			panic(faultf("expected a number, got %s", kind(v)))
		}
		// Exact digits are slow to find far from 1.
		_, exponent := math.Frexp(toFloat(v))
		f.m.charge(callCost + bigCost(v) + max(exponent, -exponent))
		return d.float(toFloat(v))
	}
	panic(fault("the format has an unknown letter after a %; write %% for a percent sign"))
}

func (d directive) integer(text, basePrefix string) string {
	digits, negative := strings.CutPrefix(text, "-")
	prefix := d.sign(negative)
	if d.has("#") {
		prefix += basePrefix
	}
	return d.cased(d.pad(prefix, strings.Repeat("0", max(d.precision-len(digits), 0))+digits, d.has("0")))
}

func (d directive) float(x float64) string {
	digits := string(appendFloat(nil, math.Abs(x)))
	if isFinite(x) {
		const most = 1100 // no float has more digits, and fmt refuses far larger precisions
		spec, precision := "%.*", min(d.precision, most)
		if d.has("#") {
			spec = "%#.*"
		}
		if precision < 0 {
			precision = 6
		}
		digits = fmt.Sprintf(spec+strings.ToLower(string(d.verb)), precision, math.Abs(x))
	}
	return d.cased(d.pad(d.sign(math.Signbit(x) && !math.IsNaN(x)), digits, d.has("0")))
}

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has("+"):
		return "+"
	case d.has(" "):
		return " "
	}
	return ""
}

func (d directive) cased(text string) string {
	if d.verb <= 'Z' {
		return strings.ToUpper(text)
	}
	return text
}

func (d directive) pad(prefix, body string, zeros bool) string {
	gap := max(d.width-len(prefix)-utf8.RuneCountInString(body), 0)
	switch {
	case d.has("-"):
		return prefix + body + strings.Repeat(" ", gap)
	case zeros:
		return prefix + strings.Repeat("0", gap) + body
	}
	return strings.Repeat(" ", gap) + prefix + body
}
