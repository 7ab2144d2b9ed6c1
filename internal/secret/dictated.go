package secret

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxAside is how many other words may come with a number that is being dictated, as in "my code is".
const maxAside = 4

// numbers returns the digits of each number in text, however it is said, that is long enough to be a secret and is neither
// a price nor called something else. named has those that are called a secret, and words counts what is part of no number.
func numbers(text string) (found, named []string, words int) {
	tokens := tokenize(text)
	for i := 0; i < len(tokens); {
		run, taken := numberRun(text, tokens[i:])
		before := tokens[max(0, i-maxAside):i]
		if digits := joinTokens(run); len(digits) >= minWordLength && cue(before) != Public && !isPrice(text, run) {
			found = append(found, digits)
			if slices.ContainsFunc(before, func(t token) bool { return personal[t.text] || passwords[t.text] }) {
				named = append(named, digits)
			}
		}
		if i += max(taken, 1); taken == 0 {
			words++
		}
	}
	return found, named, words
}

// isPrice reports whether a number has a currency's sign before it, or two decimals.
func isPrice(text string, run []token) bool {
	sign, _ := utf8.DecodeLastRuneInString(text[:run[0].start])
	return unicode.Is(unicode.Sc, sign) || len(run) == 2 && text[run[0].end:run[1].start] == "." && len(run[1].text) == 2
}

// Dictated returns the numbers in an answer to a request for a secret. A single key counts if it is all there is. found means
// that the secret has been found, and then another number among many words counts only if it is called a secret.
func Dictated(text string, found bool) []string {
	if keys := onlyKeys(text); keys != "" {
		return []string{keys}
	}
	all, named, words := numbers(text)
	if !found || words <= maxAside {
		return all
	}
	return named
}

// Near returns the numbers in text that give some of a number away: a piece of it, or a slip for it.
func Near(text, number string) (near []string) {
	found, _, _ := numbers(text)
	whole := joinTokens(tokenize(number))
	for _, digits := range found {
		piece := len(whole) < MinLength && strings.Contains(whole, digits) // holdsPiece finds those of a longer one
		if piece || len(digits) == len(whole) && (digits[:minWordLength] == whole[:minWordLength] || strings.HasSuffix(whole, digits[len(digits)-minWordLength:])) {
			near = append(near, digits)
		}
	}
	return near
}

// onlyKeys returns the digits of text that is a number too short to look for among other words.
func onlyKeys(text string) string {
	const longest = len("twenty seven. ")
	if len(text) > longest {
		return ""
	}
	tokens := tokenize(text)
	if run, n := numberRun(text, tokens); n == len(tokens) && len(joinTokens(run)) < minWordLength {
		return joinTokens(run)
	}
	return ""
}

// Dates returns each part of text that is a month's name with a number beside it.
func Dates(text string) (dates []string) {
	tokens := tokenize(text)
	joins := func(t token) bool { return t.number || t.spoken || fillers[t.text] }
	for i, t := range tokens {
		if months[t.text] == "" {
			continue
		}
		from, to := i, i
		for j := i - 1; j >= 0 && joins(tokens[j]); j-- {
			if !fillers[tokens[j].text] {
				from = j
			}
		}
		for j := i + 1; j < len(tokens) && joins(tokens[j]); j++ {
			if !fillers[tokens[j].text] || tokens[j].glued {
				to = j
			}
		}
		if from < to {
			dates = append(dates, text[tokens[from].start:tokens[to].end])
		}
	}
	return dates
}

// Accounts reports whether a value is where some dictated words went.
func Accounts(value, dictated string) bool {
	whole := joinTokens(tokenize(value))
	return whole == dictated || len(dictated) >= minWordLength && strings.Contains(whole, dictated) || len(findSaid(dictated, []said{newSaid(value)}, false)) > 0
}
