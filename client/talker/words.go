package talker

import (
	"strings"
	"unicode"
)

// words is text without the case, spacing and punctuation that transcribers
// revise freely. Each word ends in a space, so that matches are whole words.
type words string

func wordsOf(texts ...string) words {
	var b strings.Builder
	for _, text := range texts {
		for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsPunct(r) }) {
			b.WriteString(word + " ")
		}
	}
	return words(b.String())
}

func (w words) startsWith(prefix words) bool { return strings.HasPrefix(string(w), string(prefix)) }

func (w words) contains(part words) bool {
	return part != "" && strings.Contains(" "+string(w), " "+string(part))
}

func (w words) without(part words) words {
	if part == "" {
		return w
	}
	return words(strings.ReplaceAll(string(w), string(part), ""))
}
