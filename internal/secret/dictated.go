package secret

import "strings"

// maxAside is how many other words may come with a number that is being dictated, as in "my code is".
const maxAside = 4

// numbers returns the digits of each number in text, however it is said, that is long enough to be a secret
// and is not called something else. It also counts the words that are part of no number.
func numbers(text string) (found []string, words int) {
	tokens := tokenize(text)
	for i := 0; i < len(tokens); {
		run, taken := numberRun(text, tokens[i:])
		if digits := joinTokens(run); len(digits) >= minWordLength && cue(tokens[max(0, i-maxAside):i]) != Public {
			found = append(found, digits)
		}
		if i += max(taken, 1); taken == 0 {
			words++
		}
	}
	return found, words
}

// Dictated returns the numbers of words that are little else.
func Dictated(text string) []string {
	if found, words := numbers(text); words <= maxAside {
		return found
	}
	return nil
}

// Near returns the numbers in text that give some of a number away: a piece of it, or a slip for it.
func Near(text, number string) (near []string) {
	found, _ := numbers(text)
	whole := joinTokens(tokenize(number))
	for _, digits := range found {
		piece := len(whole) < MinLength && strings.Contains(whole, digits) // holdsPiece finds those of a longer one
		if piece || len(digits) == len(whole) && (digits[:minWordLength] == whole[:minWordLength] || strings.HasSuffix(whole, digits[len(digits)-minWordLength:])) {
			near = append(near, digits)
		}
	}
	return near
}

// HasDigits reports whether text holds digits, in any spacing.
func HasDigits(text, digits string) bool { return strings.Contains(joinTokens(tokenize(text)), digits) }
