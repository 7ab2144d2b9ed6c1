// Package spell finds the name that a mistyped one was meant to be.
package spell

import (
	"fmt"
	"strings"
	"unicode"
)

// maxFolded is the longest name that is compared for spelling.
const maxFolded = 96

// Fold drops what authors get wrong without misspelling: case and separators.
func Fold(name string) []rune {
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

// Nearest returns the index of the candidate that name is most likely a slip for, or -1.
func Nearest(name []rune, candidates [][]rune) int {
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
			if Within(name, candidate, edits) {
				best, fewest = i, edits
			}
		}
	}
	return best
}

// Within reports whether a becomes b by at most that many insertions,
// deletions, replacements and swaps of neighbours.
func Within(a, b []rune, edits int) bool {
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
	return Within(a[1:], b[1:], edits) || Within(a[1:], b, edits) || Within(a, b[1:], edits) ||
		swapped && Within(a[2:], b[2:], edits)
}

// Advice says what to write in place of name: the nearest of the known names, or else all of them.
func Advice(name string, known []string) string {
	folded := make([][]rune, len(known))
	for i, candidate := range known {
		folded[i] = Fold(candidate)
	}
	if i := Nearest(Fold(name), folded); i >= 0 {
		return fmt.Sprintf("did you mean %q?", known[i])
	}
	return "expected one of " + strings.Join(known, ", ")
}
