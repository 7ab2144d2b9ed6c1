package secret

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	minCardDigits, maxCardDigits = 13, 19
	// maxGapBytes is how far apart two groups of one number may be.
	maxGapBytes = 6
	// cueWords is how far before a number a word may say what it is.
	cueWords = 4
)

// issuers are the ranges of first four digits that card networks use, with the lengths of their numbers.
var issuers = []struct {
	from, to string
	lengths  []int
}{
	{"2200", "2204", []int{16}}, {"2221", "2720", []int{16}},
	{"3000", "3059", []int{14, 16}}, {"3400", "3499", []int{15}}, {"3528", "3589", []int{16}},
	{"3600", "3699", []int{14, 16}}, {"3700", "3799", []int{15}}, {"3800", "3999", []int{14, 16}},
	{"4000", "4999", []int{16, 19}}, {"5000", "5899", []int{16}},
	{"6000", "6999", []int{16, 19}}, {"6200", "6299", []int{17, 18}}, {"8100", "8299", []int{16}},
}

// isCard reports whether digits pass a card's check and, unless they were called a card's, are a network's.
func isCard(digits string, called bool) bool {
	if len(digits) < minCardDigits || len(digits) > maxCardDigits {
		return false
	}
	sum := 0
	for i := range len(digits) {
		d := int(digits[len(digits)-1-i] - '0')
		if d > 9 {
			return false
		}
		if i%2 == 1 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	for _, network := range issuers {
		called = called || digits[:4] >= network.from && digits[:4] <= network.to && slices.Contains(network.lengths, len(digits))
	}
	return called && sum%10 == 0
}

// cards finds the card numbers in text, and tells found the place and the digits of each.
func cards(text string, found func(at span, digits string)) {
	if len(text) < minCardDigits || !mayHoldCard(text) {
		return
	}
	tokens := tokenize(text)
	for i := 0; i < len(tokens); {
		run, n := numberRun(text, tokens[i:])
		if len(run) > 0 {
			cardsInRun(text, run, cue(tokens[max(0, i-cueWords):i]), found)
		}
		i += max(n, 1)
	}
}

// mayHoldCard spares most text from being split: it has too few numbers with no other word between them.
func mayHoldCard(text string) bool {
	const perWord = 3 // digits, as in "triple five"
	digits := 0
	for text != "" && digits < minCardDigits {
		rest := strings.TrimLeftFunc(text, isLetter)
		word := strings.ToLower(text[:len(text)-len(rest)])
		if word == "" {
			r, size := utf8.DecodeRuneInString(text)
			if rest = text[size:]; unicode.IsDigit(r) {
				digits++
			}
		} else if _, ok := numberWords[word]; ok || repeats[word] > 0 || word == "hundred" || word == "thousand" {
			digits += perWord
		} else if digits > 0 && !fillers[word] {
			digits = 0
		}
		text = rest
	}
	return digits >= minCardDigits
}

// numberRun returns the numbers that tokens start with, and how many tokens they and their fillers take.
func numberRun(text string, tokens []token) (run []token, n int) {
	for i, t := range tokens {
		partOfWord := t.glued && isASCII(text[t.start-1]) || i+1 < len(tokens) && tokens[i+1].glued && isASCII(text[t.end])
		switch {
		case i > 0 && !isGap(text[tokens[i-1].end:t.start]), partOfWord:
			return run, n
		case t.number:
			run, n = append(run, t), i+1
		case i == 0 || !fillers[t.text]:
			return run, n
		}
	}
	return run, n
}

// isASCII tells the letters of an id from those of a script that has no spaces.
func isASCII(b byte) bool { return b <= unicode.MaxASCII }

func isGap(text string) bool {
	return len(text) <= maxGapBytes && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsSpace(r) && !unicode.Is(unicode.Pd, r) && !strings.ContainsRune(".,/_·…", r)
	})
}

// cue returns Personal if the nearest word that says what a number is calls it a card's, and Public if something else's.
func cue(before []token) Kind {
	for _, t := range slices.Backward(before) {
		switch {
		case cardWords[t.text]:
			return Personal
		case references[t.text]:
			return Public
		case t.number && !t.spoken, paying[t.text]:
			return Plain // any earlier word was about something else
		}
	}
	return Plain
}

var paying = setOf(`with using use on to pay charge`)

// cardsInRun takes all of a run for a card, or else a part that is grouped as one. Any
// part would do too often: one number in ten passes the check.
func cardsInRun(text string, run []token, called Kind, found func(span, string)) {
	from := 0 // where the run starts, or goes on after a card
	for first := 0; first < len(run); first++ {
		start := run[first].start
		fraction := first > 0 && text[run[first-1].end:start] == "."
		if fraction || strings.HasSuffix(text[:start], "+") || called == Public && (first == 0 || len(run[first-1].text) == 1 || run[first-1].spoken) {
			continue
		}
		digits, last, card := "", -1, ""
		for i := first; i < len(run) && len(digits)+len(run[i].text) <= maxCardDigits; i++ {
			digits += run[i].text
			whole := first == 0 && i == len(run)-1
			if isCard(digits, whole && called == Personal) && (whole || last < 0 && grouped(run[first:i+1], first <= from+1)) {
				last, card = i, digits
			}
		}
		if last >= 0 {
			found(span{start, run[last].end}, card)
			first, from = last, last+1
		}
	}
}

// grouped reports whether numbers are written as a card's are or, near the start of their run, dictated.
func grouped(numbers []token, early bool) bool {
	var lengths []int
	dictated := early
	for _, t := range numbers {
		lengths, dictated = append(lengths, len(t.text)), dictated && (t.spoken || len(t.text) == 1)
	}
	return dictated || len(numbers) == 1 || early && slices.ContainsFunc([][]int{{4, 4, 4, 4}, {4, 6, 5}, {4, 6, 4}, {8, 8}}, func(usual []int) bool {
		return slices.Equal(lengths, usual)
	})
}
