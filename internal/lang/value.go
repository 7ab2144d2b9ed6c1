package lang

import (
	"slices"
	"strconv"
	"strings"
)

// Value is a JSON value: nil, bool, int64, float64, string, []Value or *Dict,
// or BigInt for the rare whole number that does not fit an int64.
type Value = any

// BigInt holds the digits of a whole number beyond int64, such as a long id.
// It prints, compares and encodes as that number; arithmetic on it fails.
type BigInt string

// MarshalJSON writes the digits as a JSON number.
func (b BigInt) MarshalJSON() ([]byte, error) { return []byte(b), nil }

// These exist only while something is being evaluated.
type (
	tuple []Value

	// undefined is what a template gets for something absent. It carries the
	// source text that was looked up, for error messages.
	undefined struct{ source string }
)

// Truthy reports whether v counts as true: anything but None, False, zero and what is empty.
func Truthy(v Value) bool {
	switch v := v.(type) {
	case nil, undefined:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case []Value:
		return len(v) > 0
	case tuple:
		return len(v) > 0
	case mapping:
		return v.Len() > 0
	}
	return true
}

// Blank reports whether v is no value: None, or text with nothing but white space.
func Blank(v Value) bool {
	switch v := v.(type) {
	case nil, undefined:
		return true
	case string:
		return strings.TrimSpace(v) == ""
	}
	return false
}

// Equal reports whether a and b are the same JSON: numbers are compared by
// value, the order of keys is ignored, and true is not 1.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case nil, bool, string:
		return a == b
	case int64, float64, BigInt:
		_, isBool := b.(bool)
		order, ok := compareNumbers(a, b)
		return !isBool && ok && order == 0
	case []Value:
		b, ok := b.([]Value)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Dict:
		b, ok := b.(*Dict)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, av := range a.All() {
			if bv, ok := b.Get(key); !ok || !Equal(av, bv) {
				return false
			}
		}
		return true
	}
	return false
}

// Lookup follows a dot-separated path from v. Integers index lists, negative
// ones from the end. The empty path is v itself.
func Lookup(v Value, path string) (Value, bool) {
	if path == "" {
		return v, true
	}
	for step := range strings.SplitSeq(path, ".") {
		switch at := v.(type) {
		case *Dict:
			var ok bool
			if v, ok = at.Get(step); !ok {
				return nil, false
			}
		case []Value:
			n, err := strconv.ParseInt(step, 10, 64)
			i, ok := position(n, len(at))
			if err != nil || !ok {
				return nil, false
			}
			v = at[i]
		case bulk:
			var ok bool
			if v, ok = at.member(step); !ok {
				return nil, false
			}
		default:
			return nil, false
		}
	}
	return v, true
}

// position resolves an index that may count from the end.
func position(i int64, length int) (int, bool) {
	if i < 0 {
		i += int64(length)
	}
	return int(i), i >= 0 && i < int64(length)
}

// kind names the type of v for an error message, which never shows a value.
func kind(v Value) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case undefined:
		return "undefined (" + excerpt(v.source) + ")"
	case bool:
		return "a boolean"
	case int64:
		return "an integer"
	case BigInt:
		return "an integer beyond 64 bits"
	case float64:
		return "a float"
	case string:
		return "text"
	case []Value:
		return "a list"
	case tuple:
		return "a tuple"
	case mapping:
		return "a dict"
	}
	return "a value that is not JSON"
}

// Map returns a copy of v in which f has replaced each value that is neither a list nor an object.
func Map(v Value, f func(Value) Value) Value {
	switch v := v.(type) {
	case []Value:
		out := make([]Value, len(v))
		for i, item := range v {
			out[i] = Map(item, f)
		}
		return out
	case *Dict:
		out := NewDict()
		for key, item := range v.All() {
			out.Set(key, Map(item, f))
		}
		return out
	}
	return f(v)
}

// WholeNumbers returns v with each float such as 1.0 as the integer that it
// equals. From 2^53 a float stands for several integers, and is left alone.
func WholeNumbers(v Value) Value {
	return Map(v, func(v Value) Value {
		if f, ok := v.(float64); ok && f > -1<<53 && f < 1<<53 && f == float64(int64(f)) {
			return int64(f)
		}
		return v
	})
}
