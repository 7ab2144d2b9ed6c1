package locale

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxBytes is more than any answer, date or time takes.
const maxBytes = 200

// fold drops what writers and transcribers vary freely: letter case, accents and the script of digits.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36f, r == '़':
			return -1
		case r == 'ँ':
			return 'ं'
		case r >= '०' && r <= '९':
			return '0' + r - '०'
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

// A word is letters, or digits with any marks between them, or a symbol.
var word = regexp.MustCompile(`\d+(?:[:./-]\d+)*|[\pL\pM]+|[^\s\pP\pZ]|[?¿？]`)

func words(text string) []string { return word.FindAllString(fold(text), -1) }

// token is what a phrase means. A word that is no phrase has the kind "".
type token struct {
	kind kind
	n    int
	text string
}

type kind string

// vocabulary gives the meaning of phrases, by their words.
type vocabulary map[string]token

// add gives each of the phrases a meaning, in place of any that it had.
func (v vocabulary) add(phrases string, k kind, n int) {
	for phrase := range strings.SplitSeq(phrases, "|") {
		if phrase != "" {
			v[strings.Join(words(phrase), " ")] = token{kind: k, n: n}
		}
	}
}

// read takes the longest phrase that it can at each word.
func (v vocabulary) read(text string) (tokens []token) {
	const longest = 5
	for rest := words(text); len(rest) > 0; {
		n := min(len(rest), longest)
		for n > 1 && v[strings.Join(rest[:n], " ")].kind == "" {
			n--
		}
		phrase := strings.Join(rest[:n], " ")
		t := v[phrase]
		t.text = phrase
		tokens, rest = append(tokens, t), rest[n:]
	}
	return tokens
}

// vocabularies makes one for each language, when first asked.
func vocabularies(fill func(*language, vocabulary)) func(*language) vocabulary {
	all := sync.OnceValue(func() map[*language]vocabulary {
		all := map[*language]vocabulary{}
		for i := range table {
			all[&table[i]] = vocabulary{}
			fill(&table[i], all[&table[i]])
		}
		return all
	})
	return func(l *language) vocabulary { return all()[l] }
}

func without(tokens []token, kinds ...kind) []token {
	return slices.DeleteFunc(slices.Clone(tokens), func(t token) bool { return slices.Contains(kinds, t.kind) })
}

// counted spells the numbers from 1.
func counted(suffix, phrases string) (spellings [][2]string) {
	for i, phrase := range strings.Split(phrases, "|") {
		spellings = append(spellings, [2]string{phrase, fmt.Sprint(i+1, suffix)})
	}
	return spellings
}
