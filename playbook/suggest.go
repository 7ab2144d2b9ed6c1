package playbook

import (
	"unicode"
)

// maxFolded is the longest name that is compared for spelling.
const maxFolded = 96

// fold drops what authors get wrong without misspelling: case and separators.
func fold(name string) []rune {
	folded := make([]rune, 0, min(len(name), maxFolded))
	for _, c := range name {
		if len(folded) == maxFolded {
			break
		}
		if c != '_' && c != '-' && !unicode.IsSpace(c) {
			folded = append(folded, unicode.ToLower(c))
		}
	}
	return folded
}

// nearest returns the index of the candidate that name is most likely a slip for, or -1.
func nearest(name []rune, candidates [][]rune) int {
	best, fewest := -1, 3
	for i, candidate := range candidates {
		allowed := 0 // among very short words, one edit makes a different word
		switch length := max(len(name), len(candidate)); {
		case length >= 9:
			allowed = 2
		case length >= 3:
			allowed = 1
		}
		for edits := 0; edits <= allowed && edits < fewest; edits++ {
			if withinEdits(name, candidate, edits) {
				best, fewest = i, edits
			}
		}
	}
	return best
}

// withinEdits reports whether a becomes b by at most that many insertions,
// deletions, replacements and swaps of neighbours.
func withinEdits(a, b []rune, edits int) bool {
	if len(a) > len(b)+edits || len(b) > len(a)+edits {
		return false
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return true
	}
	if edits--; edits < 0 {
		return false
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b[1:], edits) || withinEdits(a[1:], b, edits) || withinEdits(a, b[1:], edits) ||
		swapped && withinEdits(a[2:], b[2:], edits)
}
