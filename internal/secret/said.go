package secret

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/lang"
)

const (
	// maxSaid bounds the callers' secrets that a Set looks for, and maxSaidBytes each of them.
	maxSaid, maxSaidBytes = 64, 1 << 10
	// minPiece is how many digits of a long number give some of it away.
	minPiece = 4
)

// said is a caller's secret, and the ways to say it.
type said struct {
	value string
	// forms are as tokens spell it, with nothing between them.
	forms []string
	// days are a date's forms without the year, which count only with the month's name.
	days []string
	// months are the numbers of the months that the date can be read as having.
	months []string
}

var dateLayouts = []string{time.DateOnly, "2/1/2006", "1/2/2006", "2-1-2006", "2.1.2006", "2 January 2006", "January 2, 2006", "January 2 2006"}

func newSaid(value string) said {
	s := said{value: value}
	var whole strings.Builder
	for _, t := range tokenize(value) {
		whole.WriteString(t.text)
	}
	if whole.Len() >= minWordLength {
		s.forms = []string{whole.String()}
	}
	for _, layout := range dateLayouts {
		date, err := time.Parse(layout, value)
		if err != nil {
			continue
		}
		s.months = append(s.months, date.Format("1"))
		for _, d := range []string{date.Format("2"), date.Format("02")} {
			for _, m := range []string{date.Format("1"), date.Format("01")} {
				s.days = append(s.days, d+m, m+d)
				for _, y := range []string{date.Format("2006"), date.Format("06")} {
					s.forms = append(s.forms, d+m+y, m+d+y, y+m+d)
				}
			}
		}
	}
	return s
}

var months = func() map[string]string {
	numbers := map[string]string{}
	for i, names := range []string{
		"january jan enero janvier januar जनवरी", "february feb febrero février februar फरवरी", "march mar marzo mars märz मार्च",
		"april apr abril avril अप्रैल", "may mayo mai मई", "june jun junio juin juni जून",
		"july jul julio juillet juli जुलाई", "august aug agosto août अगस्त", "september sep septiembre septembre सितंबर",
		"october oct octubre octobre oktober अक्टूबर", "november nov noviembre novembre नवंबर", "december dec diciembre décembre dezember दिसंबर",
	} {
		for name := range strings.FieldsSeq(names) {
			numbers[name] = strconv.Itoa(i + 1)
		}
	}
	return numbers
}()

// mayStart spares a date's many forms from being tried on every word.
func (s said) mayStart(t token) bool {
	return s.days == nil || t.number || t.spoken || months[t.text] != ""
}

// match returns how many of tokens, from the first, say s.
func (s said) match(tokens []token) (n int) {
	for _, form := range s.forms {
		// 3580 is no way to write 3/5/80.
		if taken, _ := s.spell(tokens, form); taken > n && (s.days == nil || taken >= 3 || len(form) >= 6) {
			n = taken
		}
	}
	for _, form := range s.days {
		if taken, named := s.spell(tokens, form); named && taken > n {
			n = taken
		}
	}
	for n > 0 && n < len(tokens) && tokens[n].glued && ordinals[tokens[n].text] {
		n++
	}
	return n
}

// spell returns how many of tokens spell form, or 0, and whether a month's name is among them.
func (s said) spell(tokens []token, form string) (n int, named bool) {
	for i, t := range tokens {
		rest, ok := strings.CutPrefix(form, t.text)
		if !ok && slices.Contains(s.months, months[t.text]) {
			rest, ok = strings.CutPrefix(form, months[t.text])
			named = true
		}
		switch {
		case ok && rest == "":
			return i + 1, named
		case ok:
			form = rest
		case i == 0 || !fillers[t.text]:
			return 0, false
		}
	}
	return 0, false
}

// holdsPiece reports whether digits are a part of s, as when a number is given over several
// turns. The last four are not, since that is how a card is spoken of.
func (s said) holdsPiece(digits string) bool {
	if s.days != nil || len(s.forms) == 0 || len(s.forms[0]) < MinLength || len(digits) < minPiece {
		return false
	}
	whole := s.forms[0]
	return strings.Contains(whole, digits) && digits != whole[len(whole)-minPiece:]
}

// findSaid finds where text says one of secrets, or with pieces a part of one.
func findSaid(text string, secrets []said, pieces bool) (spans []span) {
	if len(secrets) == 0 {
		return nil
	}
	tokens, runEnd := tokenize(text), 0
	if keys := onlyKeys(text); pieces && keys != "" && slices.ContainsFunc(secrets, func(s said) bool { return s.value == keys }) {
		return []span{{tokens[0].start, tokens[len(tokens)-1].end}}
	}
	for i := 0; i < len(tokens); {
		n := 0
		for _, s := range secrets {
			if s.mayStart(tokens[i]) {
				n = max(n, s.match(tokens[i:]))
			}
		}
		if pieces && n == 0 && i >= runEnd {
			run, taken := numberRun(text, tokens[i:])
			digits := joinTokens(run)
			if runEnd = i + taken; slices.ContainsFunc(secrets, func(s said) bool { return s.holdsPiece(digits) }) {
				n = taken
			}
		}
		// A handle's number is nobody's PIN.
		if n > 0 && !strings.HasSuffix(text[:tokens[i].start], handleStart) {
			spans = append(spans, span{tokens[i].start, tokens[i+n-1].end})
		}
		i += max(n, 1)
	}
	return spans
}

func joinTokens(tokens []token) string {
	var b strings.Builder
	for _, t := range tokens {
		b.WriteString(t.text)
	}
	return b.String()
}

// Says reports whether text holds a part of v, however it is said.
func Says(text string, v lang.Value) bool {
	var s Set
	s.AddSaid(v)
	return len(findSaid(text, s.said, true)) > 0
}
