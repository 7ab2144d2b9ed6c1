package playbook

import "slices"

// byKey keeps the first item that has each key.
func byKey[K comparable, V any](items []V, key func(V) K) map[K]V {
	m := make(map[K]V, len(items))
	for _, item := range items {
		if _, ok := m[key(item)]; !ok {
			m[key(item)] = item
		}
	}
	return m
}

// distinct keeps the first item that has each key, in place.
func distinct[T any, K comparable](items []T, key func(T) K) []T {
	seen := make(map[K]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		k := key(item)
		repeat := seen[k]
		seen[k] = true
		return repeat
	})
}

func itself[T any](v T) T { return v }
