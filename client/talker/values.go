package talker

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/internal/secret"
)

// valuesIn counts the runs of words that could fill a slot: numbers, days, times and names. One
// at the end of unfinished words is left out, since "seven" may yet become "seven thirty".
func valuesIn(text, language string) (n int) {
	l, within, opens := locale.Of(language), false, true
	for word := range strings.FieldsSeq(text) {
		first, _ := utf8.DecodeRuneInString(word)
		name := !opens && unicode.IsUpper(first) && !wordsOf(word).startsWith(wordsOf("I"))
		value := name || secret.HasNumber(word) || l.NamesDayOrHour(word)
		if within && !value {
			n++
		}
		within, opens = value, endsSentence.MatchString(word)
	}
	return n
}
