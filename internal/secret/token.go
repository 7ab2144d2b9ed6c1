package secret

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang"
)

// token is a word or a number of a text, as it would be keyed in.
type token struct {
	start, end int
	// text is a word in lower case, or a number's digits.
	text string
	// number is set for any but an ordinal, and spoken if it was written in words.
	number, spoken bool
	// glued means that no space or sign parts it from the token before, as in AB12.
	glued bool
}

// numberWords holds English numbers up to ninety, Spanish up to thirty, and the digits of some other languages.
var numberWords = func() map[string]int {
	values := map[string]int{"oh": 0, "o": 0, "nought": 0, "thirtieth": 30, "twentieth": 20}
	for _, list := range []string{
		"zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen",
		"zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth",
		"cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince dieciséis diecisiete dieciocho diecinueve " +
			"veinte veintiuno veintidós veintitrés veinticuatro veinticinco veintiséis veintisiete veintiocho veintinueve treinta",
		"zéro un deux trois quatre cinq six sept huit neuf",
		"null eins zwei drei vier fünf sechs sieben acht neun",
		"shunya ek do teen char paanch chhe saat aath nau",
		"शून्य एक दो तीन चार पांच छह सात आठ नौ",
	} {
		for i, word := range strings.Fields(list) {
			values[word] = i
		}
	}
	for i, word := range strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety") {
		values[word] = 20 + 10*i
	}
	return values
}()

var (
	repeats = map[string]int{"double": 2, "triple": 3, "treble": 3, "quadruple": 4}
	// fillers may come between the parts of what a caller dictates.
	fillers  = setOf(`uh um er erm ah hmm and then dash hyphen space slash dot the of de del st nd rd th`)
	ordinals = setOf(`st nd rd th`)
)

// tokenize splits text into words and numbers.
func tokenize(text string) []token {
	raw := split(text)
	tokens := raw[:0]
	for i := 0; i < len(raw); {
		t := raw[i]
		digits, n := readNumber(raw[i:])
		if n > 0 {
			t.text, t.end, t.number, t.spoken = digits, raw[i+n-1].end, !ordinal(raw[i+n-1].text), true
		}
		tokens, i = append(tokens, t), i+max(n, 1)
	}
	return tokens
}

// HasNumber reports whether text has one, in digits or in words. "Do" and "oh" are mostly none.
func HasNumber(text string) bool {
	return slices.ContainsFunc(tokenize(text), func(t token) bool { return t.spoken && t.end-t.start > 2 || t.number && !t.spoken })
}

// ordinal reports whether a number's last word is one that only a date would use.
func ordinal(word string) bool {
	return strings.HasSuffix(word, "th") && word != "aath" || word == "first" || word == "second" || word == "third"
}

func split(text string) (tokens []token) {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		belongs, normal := isLetter, unicode.ToLower
		if unicode.IsDigit(r) {
			belongs, normal = unicode.IsDigit, lang.ASCIIDigit
		} else if !isLetter(r) {
			i += size
			continue
		}
		end := len(text) - len(strings.TrimLeftFunc(text[i:], belongs))
		tokens = append(tokens, token{
			start: i, end: end, text: strings.Map(normal, text[i:end]), number: unicode.IsDigit(r),
			glued: len(tokens) > 0 && tokens[len(tokens)-1].end == i,
		})
		i = end
	}
	return tokens
}

func isLetter(r rune) bool { return unicode.IsLetter(r) || r >= utf8.RuneSelf && unicode.IsMark(r) }

// readNumber returns the digits that the first n of words stand for. n is 0 if they start with no number in words.
func readNumber(words []token) (digits string, n int) {
	if times := repeats[words[0].text]; times > 0 && len(words) > 1 {
		next := words[1].text
		if value, ok := numberWords[next]; ok && value < 10 {
			return strings.Repeat(strconv.Itoa(value), times), 2
		} else if words[1].number {
			return strings.Repeat(next[:1], times) + next[1:], 2
		}
	}
	value, n := readBelow(words, 1_000_000)
	if n == 0 {
		return "", 0
	}
	return strconv.Itoa(value), n
}

// readBelow reads a number such as "four thousand eight hundred and twenty one", if it is below limit.
func readBelow(words []token, limit int) (value, n int) {
	word := func(i int) string {
		if i < len(words) {
			return words[i].text
		}
		return ""
	}
	value, ok := numberWords[word(0)]
	if !ok {
		return 0, 0
	}
	n = 1
	if unit := numberWords[word(1)]; value >= 20 && unit > 0 && unit < 10 {
		value, n = value+unit, 2
	}
	scale := 0
	switch word(n) {
	case "hundred":
		scale = 100
	case "thousand":
		scale = 1000
	}
	if scale == 0 || value*scale >= limit {
		return value, n
	}
	value, n = value*scale, n+1
	next := n
	if word(n) == "and" {
		next++
	}
	if rest, taken := readBelow(words[min(next, len(words)):], scale); rest > 0 {
		return value + rest, next + taken
	}
	return value, n
}

// span is a part of a text that is to be masked.
type span struct{ start, end int }

// maskSpans masks spans that are in order.
func maskSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	var b strings.Builder
	at := 0
	for _, s := range spans {
		b.WriteString(text[at:s.start])
		b.WriteString(Mask)
		at = s.end
	}
	return b.String() + text[at:]
}
