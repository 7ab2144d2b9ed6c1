package secret

import (
	"slices"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// Among a Set's Values, these mark what AddSaid and Allow were given.
const saidMark, allowedMark = "\x00s", "\x00a"

// AddSaid adds the text and numbers of a caller's secret, to be found however they are spaced, spelled or spoken.
func (s *Set) AddSaid(v lang.Value) {
	if !s.Rules().KnowsCallers() {
		return
	}
	var add func(kind Kind, v lang.Value)
	add = func(kind Kind, v lang.Value) {
		switch v := v.(type) {
		case nil, bool:
		case []lang.Value:
			for _, item := range v {
				add(kind, item)
			}
		case *lang.Dict:
			for key, item := range v.All() {
				add(s.member(kind, key), item)
			}
		default:
			if kind == Personal {
				s.addSaid(lang.Text(v))
			}
		}
	}
	add(Personal, v)
}

func (s *Set) addSaid(value string) {
	if len(s.said) == maxSaid || len(value) > maxSaidBytes || strings.Contains(value, Mask) || slices.Contains(s.values, saidMark+value) {
		return
	}
	s.said, s.values = append(s.said, newSaid(value)), append(s.values, saidMark+value)
}

// Hear is Learn for what a caller gave, whose own secrets may be in their words.
func (s *Set) Hear(v lang.Value) {
	s.Learn(v)
	s.hear(v)
}

func (s *Set) hear(v lang.Value) {
	switch v := v.(type) {
	case []lang.Value:
		for _, item := range v {
			s.hear(item)
		}
	case *lang.Dict:
		for key, item := range v.All() {
			if s.field(key) == Personal {
				s.AddSaid(item)
			} else {
				s.hear(item)
			}
		}
	}
}

// Allow says that value is no secret, though it may pass for a card number or have come under a secret's name.
func (s *Set) Allow(value string) {
	if len(value) < MinLength || len(value) > maxSaidBytes || s.allowed[value] {
		return
	}
	if s.allowed == nil {
		s.allowed = map[string]bool{}
	}
	s.allowed[value], s.values, s.replacer = true, append(s.values, allowedMark+value), nil
	cards(value, func(_ span, digits string) { s.allowed[digits] = true })
}

// allowCards allows v if it would pass for a card number.
func (s *Set) allowCards(v lang.Value) {
	switch v.(type) {
	case string, int64, lang.BigInt:
		if text := lang.Text(v); !isProse(text) {
			cards(text, func(_ span, digits string) { s.Allow(digits) })
		}
	}
}

// Speech is Text for what someone said. It also masks a caller's secrets that are short,
// spoken or given in pieces, which match by chance too often to be looked for in data.
func (s *Set) Speech(text string) string {
	text = s.Text(text)
	return maskSpans(text, findSaid(text, s.said, true))
}

// maskNumbers masks card numbers, and a caller's long numbers in any spacing.
func (s *Set) maskNumbers(text string) string {
	var spans []span
	cards(text, func(at span, digits string) {
		if !s.allowed[digits] {
			spans = append(spans, at)
		}
	})
	text = maskSpans(text, spans)
	if len(text) < MinLength {
		return text
	}
	var long []said
	for _, secret := range s.said {
		if secret.days == nil && len(secret.forms) > 0 && len(secret.forms[0]) >= MinLength && strings.ContainsAny(secret.value, "0123456789") {
			long = append(long, secret)
		}
	}
	return maskSpans(text, findSaid(text, long, false))
}

// Meaning returns the value that words stand for, which Speech has masked.
func (s *Set) Meaning(words string) string {
	tokens := tokenize(words)
	for _, secret := range s.said {
		if len(tokens) > 0 && secret.match(tokens) == len(tokens) {
			return secret.value
		}
	}
	if run, n := numberRun(words, tokens); n > 0 && n == len(tokens) {
		return joinTokens(run)
	}
	return words
}
