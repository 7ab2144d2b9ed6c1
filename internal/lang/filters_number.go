package lang

import (
	"errors"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

func absolute(m *machine, v Value) Value {
	v = positive(m, v)
	if math.Signbit(toFloat(v)) {
		return negate(m, v)
	}
	return v
}

func floatFilter(m *machine, c call) Value {
	if f, ok := m.parseFloat(c.subject); ok {
		return f
	}
	return c.args[0]
}

func intFilter(m *machine, c call) Value {
	if s, ok := c.subject.(string); ok {
		if n, ok := parseInt(m.numeral(s), intArg(c.args[1], "base")); ok {
			return n
		}
	} else if isNumber(c.subject) && !math.IsNaN(toFloat(c.subject)) {
		return m.whole(c.subject)
	}
	if f, ok := m.parseFloat(c.subject); ok && isFinite(f) {
		return m.whole(f)
	}
	return c.args[0]
}

// numeral prepares text for reading as a number. As in Python, the digits of
// any script count and an underscore may stand between two digits.
func (m *machine) numeral(s string) string {
	if s = m.strip(s, nil); len(s) > maxDigits {
		return ""
	}
	m.charge(callCost + 2*len(s))
	s = strings.ToLower(strings.Map(ASCIIDigit, s))
	if !strings.Contains(s, "_") || badUnderscore.MatchString(s) {
		return s
	}
	return strings.ReplaceAll(s, "_", "")
}

var badUnderscore = regexp.MustCompile(`(^|[^0-9a-z])_|_($|[^0-9a-z])`)

// ASCIIDigit turns a digit of any script into one of 0 to 9, and leaves other runes alone.
func ASCIIDigit(c rune) rune {
	if !unicode.IsDigit(c) {
		return c
	}
	// Each script's digits are a run from zero, and some runs are adjacent.
	zero := c
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (c-zero)%10
}

var basePrefixes = map[string]int64{"0b": 2, "0o": 8, "0x": 16}

func parseInt(s string, base int64) (Value, bool) {
	digits := strings.TrimLeft(s, "+-")
	sign := s[:len(s)-len(digits)]
	if named, ok := basePrefixes[digits[:min(2, len(digits))]]; ok && (base == named || base == 0) {
		base, digits = named, digits[2:]
	}
	if base < 2 || base > 36 {
		base = 10
	}
	n, ok := new(big.Int).SetString(sign+digits, int(base))
	if !ok {
		return nil, false
	}
	return narrow(n), true
}

// parseFloat is Python's float. It reports false for junk, but Undefined is a fault.
func (m *machine) parseFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case undefined:
		panic(faultf("expected a number or text, got %s", kind(v)))
	case string:
		s := m.numeral(v)
		f, err := strconv.ParseFloat(s, 64)
		return f, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(s, "x_")
	}
	m.charge(bigCost(v))
	return toFloat(v), isNumber(v)
}

func round(m *machine, c call) Value {
	// Beyond this many places a float is unchanged or zero.
	const most = 400
	v, places := positive(m, c.subject), min(max(intArg(c.args[0], "precision"), -most), most)
	x := toFloat(v)
	switch method := textArg(c.args[1], "method"); {
	case method == "ceil":
		return m.roundWith(math.Ceil, x, places)
	case method == "floor":
		return m.roundWith(math.Floor, x, places)
	case method != "common":
		panic(fault("method must be common, ceil or floor"))
	case !isFinite(x) || is[int64](v) && places >= 0:
		return v
	}
	_, exponent := math.Frexp(x)
	m.charge(50 + max(exponent, -exponent) + int(max(places, -places)))
	exactly, _ := exact(v).Rat(nil)
	rounded := roundHalfEven(exactly, places)
	if is[int64](v) {
		return narrow(rounded.Num())
	}
	f, _ := rounded.Float64()
	return math.Copysign(f, x)
}

func (m *machine) roundWith(direction func(float64) float64, x float64, places int64) float64 {
	scale := m.floatPower(10, float64(places))
	whole := toFloat(m.whole(direction(x * scale)))
	return toFloat(divide(m, whole, scale))
}

// roundHalfEven rounds the exact value, so 2.675, which is stored a little low, gives 2.67.
func roundHalfEven(x *big.Rat, places int64) *big.Rat {
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(places, -places)), nil))
	if places < 0 {
		scale.Inv(scale)
	}
	x.Mul(x, scale)
	floor, remainder := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int))
	if half := remainder.Lsh(remainder, 1).Cmp(x.Denom()); half > 0 || half == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return x.Quo(x.SetInt(floor), scale)
}
