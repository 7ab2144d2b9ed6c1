package lang

import (
	"cmp"
	"hash/crc32"
	"math"
	"slices"
	"strings"
)

// equal is Python's ==, under which 1, 1.0 and True are equal.
func (m *machine) equal(a, b Value) bool {
	m.charge(1)
	switch a := a.(type) {
	case nil:
		return b == nil
	case undefined:
		return is[undefined](b)
	case string:
		b, ok := b.(string)
		if !ok || len(a) != len(b) {
			return false
		}
		m.charge(len(a) / bytesPerStep)
		return a == b
	case []Value:
		b, ok := b.([]Value)
		return ok && slices.EqualFunc(a, b, m.equal)
	case tuple:
		b, ok := b.(tuple)
		return ok && slices.EqualFunc(a, b, m.equal)
	case mapping:
		b, ok := b.(mapping)
		return ok && m.equalMappings(a, b)
	}
	return isNumber(a) && isNumber(b) && m.order(a, b) == same
}

func (m *machine) equalMappings(a, b mapping) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		key, value := a.pair(i)
		if other, ok := b.find(m, key); !ok || !m.equal(value, other) {
			return false
		}
	}
	return true
}

// identical is an expression's "is": equal and of one type, so 1 is not True.
func (m *machine) identical(a, b Value) bool { return kind(a) == kind(b) && m.equal(a, b) }

// An ordering is the result of cmp.Compare, or else unordered.
type ordering int

const (
	less ordering = iota - 1
	same
	greater
	unordered // NaN
)

// order compares numbers, texts or sequences. Anything else is a fault.
func (m *machine) order(a, b Value) ordering {
	m.charge(1)
	if isNumber(a) && isNumber(b) {
		m.charge(bigCost(a) + bigCost(b))
		sign, ok := compareNumbers(a, b)
		if !ok {
			return unordered
		}
		return ordering(sign)
	}
	if x, ok := a.(string); ok {
		if y, ok := b.(string); ok {
			m.charge(min(len(x), len(y)) / bytesPerStep)
			return ordering(strings.Compare(x, y))
		}
	}
	xs, xOK := asSequence(a)
	ys, yOK := asSequence(b)
	if !xOK || !yOK || is[tuple](a) != is[tuple](b) {
		panic(faultf("cannot compare %s with %s", kind(a), kind(b)))
	}
	return m.orderItems(xs, ys)
}

func (m *machine) orderItems(xs, ys []Value) ordering {
	for i := range min(len(xs), len(ys)) {
		if !m.equal(xs[i], ys[i]) {
			return m.order(xs[i], ys[i])
		}
	}
	return ordering(cmp.Compare(len(xs), len(ys)))
}

func bigCost(v Value) int {
	digits, _ := v.(BigInt)
	return len(digits)
}

// in is Python's "item in container".
func (m *machine) in(item, container Value) bool {
	switch container := container.(type) {
	case undefined:
		return false
	case string:
		m.scan(len(container))
		return strings.Contains(container, textArg(item, "what is looked for in text"))
	case mapping:
		_, ok := container.find(m, hashable(item))
		return ok
	}
	items, ok := asSequence(container)
	if !ok {
		panic(faultf("cannot look inside %s", kind(container)))
	}
	return m.indexOf(items, item) >= 0
}

func (m *machine) indexOf(items []Value, item Value) int {
	return slices.IndexFunc(items, func(v Value) bool { return m.equal(v, item) })
}

// distinct keeps the first of the items whose keys are equal.
func (m *machine) distinct(items []Value, key func(Value) Value) []Value {
	m.charge(5 * len(items))
	kept, seen := []Value{}, map[uint64][]Value{}
	for _, item := range items {
		k := key(item)
		if h := m.hash(k); m.indexOf(seen[h], k) < 0 {
			kept, seen[h] = append(kept, item), append(seen[h], k)
		}
	}
	return kept
}

// hash agrees for equal values. It has no seed, so the steps that collisions cost are repeatable.
func (m *machine) hash(v Value) uint64 {
	const prime = 1099511628211
	m.charge(1)
	var h uint64
	switch v := v.(type) {
	case string:
		m.scan(len(v))
		return uint64(crc32.ChecksumIEEE([]byte(v)))
	case mapping:
		for i := range v.Len() {
			key, value := v.pair(i)
			h += (m.hash(key) | 1) * (m.hash(value) + prime)
		}
		return h
	}
	if isNumber(v) {
		m.charge(bigCost(v))
		if f := toFloat(v); f != 0 {
			return math.Float64bits(f)
		}
	}
	items, _ := asSequence(v)
	for _, item := range items {
		h = (h^h>>32)*prime + m.hash(item)
	}
	return h
}

// extreme returns the first item whose key no other is want (less or greater) than.
func (m *machine) extreme(items []Value, want ordering, key func(Value) Value) Value {
	best, bestKey := items[0], key(items[0])
	for _, item := range items[1:] {
		if k := key(item); m.order(k, bestKey) == want {
			best, bestKey = item, k
		}
	}
	return best
}

func itself(v Value) Value { return v }
