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

// Dictated returns the numbers of words that are little else. A single key counts if it is all there is.
func Dictated(text string) []string {
	if keys := onlyKeys(text); keys != "" {
		return []string{keys}
	}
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
