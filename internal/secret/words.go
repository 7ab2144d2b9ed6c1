package secret

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang"
)

// minWordLength is how many characters a secret must have for Words to mask it.
const minWordLength = 3

// Words masks short secrets, such as a PIN, where they stand as a whole word or
// number. They match by chance too often to be looked for in all of a session.
type Words map[string]bool

// Add adds secrets that a Set's Short has listed.
func (w Words) Add(secrets []string) {
	for _, s := range secrets {
		w[s] = true
	}
}

// Text masks the secrets in text.
func (w Words) Text(text string) string {
	var b strings.Builder
	for text != "" {
		n := w.prefix(text)
		if n > 0 {
			b.WriteString(Mask)
		} else {
			n = firstWord(text)
			b.WriteString(text[:n])
		}
		text = text[n:]
	}
	return b.String()
}

// Value masks the secrets in the text and numbers of v.
func (w Words) Value(v lang.Value) lang.Value {
	return lang.Map(v, func(v lang.Value) lang.Value {
		switch v := v.(type) {
		case string:
			return w.Text(v)
		case int64, float64:
			if w[lang.Text(v)] {
				return Mask
			}
		}
		return v
	})
}

// Echoes is Value for data that speech relies on. It leaves what could well be something
// else: a number, a part of a date or an id, and any secret of 3 characters.
func (w Words) Echoes(v lang.Value) lang.Value {
	return lang.Map(v, func(v lang.Value) lang.Value {
		text, ok := v.(string)
		if !ok {
			return v
		}
		words := strings.Split(text, " ")
		for i, word := range words {
			if bare := strings.Trim(word, `.,;:!?()"'`); len(bare) > minWordLength && w[bare] {
				words[i] = strings.Replace(word, bare, Mask, 1)
			}
		}
		return strings.Join(words, " ")
	})
}

// prefix returns the length of the longest secret that text starts with, or 0.
func (w Words) prefix(text string) int {
	for n := min(len(text), MinLength-1); n >= minWordLength; n-- {
		if next, _ := utf8.DecodeRuneInString(text[n:]); w[text[:n]] && !inWord(next) {
			return n
		}
	}
	return 0
}

// firstWord returns the length of the word that text starts with, or else of its first character.
func firstWord(text string) int {
	_, size := utf8.DecodeRuneInString(text)
	return max(size, len(text)-len(strings.TrimLeftFunc(text, inWord)))
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
