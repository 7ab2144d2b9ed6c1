package lang

import "slices"

// readPaths lists what the references may read from the scope, sorted and without repeats.
func readPaths(references []*reference) [][]string {
	var paths [][]string
	for _, ref := range references {
		if ref.readsScope() {
			paths = append(paths, ref.path)
		}
	}
	slices.SortFunc(paths, slices.Compare)
	return slices.CompactFunc(paths, slices.Equal)
}

// Prune returns the part of scope that paths reach: the whole value at the end
// of each, and any value on the way that is not a dict. A template or an
// expression gives the same result for a scope as for that scope pruned to its
// Reads. The result shares values with scope, which is not changed.
func Prune(scope *Dict, paths [][]string) *Dict {
	paths = slices.Clone(paths)
	slices.SortFunc(paths, slices.Compare)
	return prune(scope, paths, 0)
}

// prune takes sorted paths that agree on their first depth keys and all have more.
func prune(d *Dict, paths [][]string, depth int) *Dict {
	kept := NewDict()
	for len(paths) > 0 {
		key, end := paths[0][depth], 1
		for end < len(paths) && paths[end][depth] == key {
			end++
		}
		if v, ok := d.Get(key); ok {
			if inner, ok := v.(*Dict); ok && len(paths[0]) > depth+1 {
				v = prune(inner, paths[:end], depth+1)
			}
			kept.Set(key, v)
		}
		paths = paths[end:]
	}
	return kept
}
