package lang

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
)

// asInt reads an int, or a bool as 0 or 1.
func asInt(v Value) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// asFloat reads a float, an int or a bool.
func asFloat(v Value) (float64, bool) {
	if f, ok := v.(float64); ok {
		return f, true
	}
	n, ok := asInt(v)
	return float64(n), ok
}

func isNumber(v Value) bool {
	switch v.(type) {
	case bool, int64, float64, BigInt:
		return true
	}
	return false
}

// compareNumbers orders two numbers exactly. It reports false for anything else and for NaN.
func compareNumbers(a, b Value) (int, bool) {
	if !isNumber(a) || !isNumber(b) {
		return 0, false
	}
	x, xInt := asInt(a)
	y, yInt := asInt(b)
	if xInt && yInt {
		return cmp.Compare(x, y), true
	}
	f, fOK := asFloat(a)
	g, gOK := asFloat(b)
	if math.IsNaN(f) || math.IsNaN(g) {
		return 0, false
	}
	if fOK && gOK && (f != g || math.Abs(f) < 1<<53) {
		return cmp.Compare(f, g), true
	}
	return exact(a).Cmp(exact(b)), true
}

// exact widens a number without rounding it.
func exact(v Value) *big.Float {
	switch v := v.(type) {
	case float64:
		return big.NewFloat(v)
	case BigInt:
		n := new(big.Int)
		n.SetString(string(v), 10)
		return new(big.Float).SetInt(n)
	}
	n, _ := asInt(v)
	return new(big.Float).SetInt64(n)
}

// narrow returns n as an int64 if it fits.
func narrow(n *big.Int) Value {
	if n.IsInt64() {
		return n.Int64()
	}
	return BigInt(n.String())
}

// toFloat rounds any number to a float.
func toFloat(v Value) float64 {
	f, _ := asFloat(v)
	if digits, ok := v.(BigInt); ok {
		f, _ = strconv.ParseFloat(string(digits), 64)
	}
	return f
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }
