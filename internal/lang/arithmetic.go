package lang

import (
	"math"
	"math/big"
	"slices"
	"strings"
)

const byZero = fault("division by zero")

// calculate applies ints to two integers, and floats to any other two numbers.
func calculate(verb string, a, b Value, ints func(x, y int64) Value, floats func(x, y float64) float64) Value {
	x, xOK := asInt(a)
	y, yOK := asInt(b)
	if xOK && yOK {
		return ints(x, y)
	}
	f, fOK := asFloat(a)
	g, gOK := asFloat(b)
	if !fOK || !gOK {
		panic(faultf("cannot %s %s and %s", verb, kind(a), kind(b)))
	}
	return floats(f, g)
}

func fitting(n int64, fits bool) int64 {
	if !fits {
		panic(overflow)
	}
	return n
}

func (m *machine) add(a, b Value) Value {
	if is[string](a) && is[string](b) {
		return m.concat(a, b)
	}
	xs, xOK := asSequence(a)
	ys, yOK := asSequence(b)
	if xOK && yOK && is[tuple](a) == is[tuple](b) {
		m.charge(len(xs) + len(ys))
		return sameSequence(a, slices.Concat(xs, ys))
	}
	return calculate("add", a, b,
		func(x, y int64) Value { return fitting(x+y, (x+y > x) == (y > 0)) },
		func(x, y float64) float64 { return x + y })
}

func (m *machine) concat(a, b Value) string {
	x, y := m.text(a), m.text(b)
	m.grow(0, len(x)+len(y))
	return x + y
}

func subtract(_ *machine, a, b Value) Value {
	return calculate("subtract", a, b,
		func(x, y int64) Value { return fitting(x-y, (x-y < x) == (y > 0)) },
		func(x, y float64) float64 { return x - y })
}

func (m *machine) multiply(a, b Value) Value {
	repeated, count := a, b
	if isNumber(a) {
		repeated, count = b, a
	}
	if n, ok := asInt(count); ok {
		n = max(n, 0)
		if s, ok := repeated.(string); ok {
			m.grow(0, product(int64(len(s)), n))
			return strings.Repeat(s, int(n))
		}
		if items, ok := asSequence(repeated); ok {
			m.charge(product(int64(len(items)), n))
			return sameSequence(repeated, slices.Repeat(items, int(n)))
		}
	}
	return calculate("multiply", a, b,
		func(x, y int64) Value { return times(x, y) },
		// The conversion forbids a fused multiply-add, which only some CPUs have.
		func(x, y float64) float64 { return float64(x * y) })
}

func times(x, y int64) int64 {
	return fitting(x*y, x == 0 || x*y/x == y && (x != -1 || y != math.MinInt64))
}

func divide(_ *machine, a, b Value) Value {
	floats := func(x, y float64) float64 {
		if y == 0 {
			panic(byZero)
		}
		return x / y
	}
	return calculate("divide", a, b, func(x, y int64) Value { return floats(float64(x), float64(y)) }, floats)
}

func floorDivide(_ *machine, a, b Value) Value {
	return calculate("divide", a, b,
		func(x, y int64) Value {
			if intModulo(x, y) != x%y {
				return x/y - 1
			}
			return fitting(x/y, x != math.MinInt64 || y != -1)
		},
		func(x, y float64) float64 {
			if q := math.Round((x - floatModulo(x, y)) / y); q != 0 {
				return q
			}
			return math.Copysign(0, x/y)
		})
}

// modulo is %: a remainder with the sign of b, or formatting when a is text.
func (m *machine) modulo(a, b Value) Value {
	if format, ok := a.(string); ok {
		return m.format(format, b)
	}
	return calculate("take the remainder of", a, b, func(x, y int64) Value { return intModulo(x, y) }, floatModulo)
}

func intModulo(x, y int64) int64 {
	if y == 0 {
		panic(byZero)
	}
	if r := x % y; r != 0 && (r < 0) != (y < 0) {
		return r + y
	}
	return x % y
}

func floatModulo(x, y float64) float64 {
	switch r := math.Mod(x, y); {
	case y == 0:
		panic(byZero)
	case r == 0:
		return math.Copysign(0, y)
	case (r < 0) != (y < 0):
		return r + y
	default:
		return r
	}
}

func power(m *machine, a, b Value) Value {
	return calculate("raise", a, b, func(x, y int64) Value {
		if y < 0 {
			return m.floatPower(float64(x), float64(y))
		}
		result := int64(1)
		for ; y > 0; y >>= 1 {
			if y&1 == 1 {
				result = times(result, x)
			}
			if y > 1 {
				x = times(x, x)
			}
		}
		return result
	}, m.floatPower)
}

// floatPower rounds a whole power correctly, as C's pow does for Python.
// math.Pow can be a few digits off, which shows once the result is printed.
func (m *machine) floatPower(x, y float64) float64 {
	result := math.Pow(x, y)
	if !isFinite(x) || !isFinite(y) {
		return result
	}
	if !isFinite(result) {
		panic(fault("the power is too large or is not a real number"))
	}
	if y != math.Trunc(y) || math.Abs(y) > 1<<20 || result == 0 {
		return result
	}
	const precision = 160
	m.charge(100)
	exact, base := big.NewFloat(1).SetPrec(precision), big.NewFloat(x).SetPrec(precision)
	for n := int(math.Abs(y)); n > 0; n >>= 1 {
		if n&1 == 1 {
			exact.Mul(exact, base)
		}
		base.Mul(base, base)
	}
	if y < 0 {
		exact.Quo(big.NewFloat(1), exact)
	}
	result, _ = exact.Float64()
	return result
}

func negate(m *machine, v Value) Value {
	v = positive(m, v)
	if f, ok := v.(float64); ok {
		return -f
	}
	return subtract(m, int64(0), v)
}

// positive is unary +, which makes a bool an integer.
func positive(_ *machine, v Value) Value {
	if n, ok := asInt(v); ok {
		return n
	}
	if !is[float64](v) {
		panic(faultf("expected a number, got %s", kind(v)))
	}
	return v
}

// whole drops the fraction of any number.
func (m *machine) whole(v Value) Value {
	f, ok := v.(float64)
	switch {
	case is[BigInt](v):
		return v
	case !ok:
		return positive(m, v)
	case !isFinite(f):
		panic(fault("infinity and NaN have no whole part"))
	case math.Abs(f) < 1<<63:
		return int64(f)
	}
	m.charge(100)
	n, _ := big.NewFloat(f).Int(nil)
	return narrow(n)
}
