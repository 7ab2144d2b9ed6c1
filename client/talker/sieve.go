package talker

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// sieve takes out of a model's stream what must not be said: the mask of a secret,
// and, until the model says something new, sentences that the reply has anyway.
type sieve struct {
	known []string
	held  string
}

var (
	sentence = regexp.MustCompile(`(?s)\S.*?(?:[.!?。।]+(?:\s|$)|$)`)
	masks    = regexp.MustCompile(` ?\*{3,}`)
)

func newSieve(texts ...string) *sieve {
	s := &sieve{}
	for _, text := range texts {
		for _, found := range sentence.FindAllString(text, -1) {
			s.known = append(s.known, strings.TrimSpace(found))
		}
	}
	return s
}

// pass returns as much as can be said now.
func (s *sieve) pass(delta string) string {
	for s.held += delta; len(s.known) > 0; {
		text := strings.TrimLeftFunc(s.held, unicode.IsSpace)
		switch i := slices.IndexFunc(s.known, func(known string) bool { return strings.HasPrefix(text, known+" ") }); {
		case i >= 0:
			s.held = text[len(s.known[i]):]
		case slices.ContainsFunc(s.known, func(known string) bool { return strings.HasPrefix(known, text) }):
			return "" // it may yet turn out to be a repeat
		default:
			s.known = nil
		}
	}
	whole := strings.TrimRight(s.held, "*")
	s.held = s.held[len(whole):]
	return masks.ReplaceAllString(whole, "")
}

// rest returns what is left when the stream has ended.
func (s *sieve) rest() string {
	if slices.Contains(s.known, strings.TrimSpace(s.held)) {
		return ""
	}
	return masks.ReplaceAllString(s.held, "")
}
