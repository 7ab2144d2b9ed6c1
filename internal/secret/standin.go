package secret

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/offstage/offstage/internal/lang"
)

// StandIns makes up values to take the place of secrets. One has its secret's shape, so that it passes
// the same checks, and is made from a count and not from the secret. The zero StandIns is ready for use.
type StandIns struct {
	// ReadDate, if set, gives the day that some words name, as YYYY-MM-DD.
	ReadDate func(words string) (string, bool)

	// made is by a secret's letters and digits, so that its spacing makes no difference.
	made  map[string][]rune
	given map[string]bool
	dates []time.Time
}

// minStandIn is how long a secret must be for the same value elsewhere to be taken for it.
const minStandIn = 4

// The last is for a date that is written in none of the others.
var standInLayouts = append(slices.Clone(dateLayouts), "2 Jan 2006", "Jan 2, 2006", time.RFC3339, time.DateOnly)

func isSign(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func signsOf(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !isSign(r) }), "")
}

// Has reports whether text is a secret that has been given a stand-in.
func (s *StandIns) Has(text string) bool {
	if date, _, ok := s.parseDate(text); ok {
		return slices.ContainsFunc(s.dates, date.Equal)
	}
	return len(text) >= minStandIn && s.given[text]
}

func (s *StandIns) parseDate(text string) (date time.Time, layout string, ok bool) {
	for _, layout = range standInLayouts {
		var err error
		if date, err = time.Parse(layout, text); err == nil {
			ok = true
			break
		}
	}
	if s.ReadDate != nil && strings.ContainsAny(text, " /") {
		if day, read := s.ReadDate(text); read {
			date, _ = time.Parse(time.DateOnly, day) // as ReadDate promises
			ok = true
		}
	}
	return date, layout, ok
}

// ForWords is For, given what words mean if they spell a secret out, as "one two" does 12.
func (s *StandIns) ForWords(words, meaning string) string {
	if _, _, isDate := s.parseDate(words); isDate || signsOf(words) == signsOf(meaning) {
		return s.For(words)
	}
	return s.For(meaning)
}

// Like is For that keeps a number a number.
func (s *StandIns) Like(v lang.Value) lang.Value {
	made := s.For(lang.Text(v))
	if _, isText := v.(string); !isText {
		if number, err := lang.ParseJSON([]byte(made)); err == nil {
			return number
		}
	}
	return made
}

// For returns the stand-in for a secret: a date for a date, a card's number with the same
// last four digits for a card's, and otherwise a letter for each letter and a digit for each digit.
func (s *StandIns) For(text string) string {
	if date, layout, ok := s.parseDate(text); ok {
		if !slices.ContainsFunc(s.dates, date.Equal) {
			s.dates = append(s.dates, date)
		}
		// Its day is its month's number, so it reads the same whichever comes first.
		n := slices.IndexFunc(s.dates, date.Equal)
		made := time.Date(1970+n/12, time.Month(1+n%12), 1+n%12, 0, 0, 0, 0, time.UTC)
		if made.Equal(date) {
			made = made.AddDate(-1, 0, 0)
		}
		return made.Format(layout)
	}
	signs := signsOf(text)
	if s.made == nil {
		s.made, s.given = map[string][]rune{}, map[string]bool{}
	}
	s.given[text], s.given[signs] = true, true
	if s.made[signs] == nil {
		for n := len(s.made) + 1; s.made[signs] == nil || signs != "" && string(s.made[signs]) == signs; n++ {
			s.made[signs] = madeUp([]rune(signs), n)
		}
	}
	next := s.made[signs]
	return strings.Map(func(r rune) rune {
		if isSign(r) {
			r, next = next[0], next[1:]
		}
		return r
	}, text)
}

// madeUp returns the nth stand-in with the shape of signs.
func madeUp(signs []rune, n int) []rune {
	if digits := string(signs); isCard(digits, false) {
		// The first digits give the network.
		for check := 0; ; check++ {
			if made := fmt.Sprintf("%s%0*d%d%s", digits[:4], len(digits)-9, n%1000, check, digits[len(digits)-4:]); isCard(made, false) {
				return []rune(made)
			}
		}
	}
	// Which of a token's signs are digits is a part of it, and no check reads that.
	const tokenLength = 20
	if len(signs) > tokenLength && slices.ContainsFunc(signs, unicode.IsLetter) {
		count := "standin" + strconv.Itoa(n)
		return []rune(count + strings.Repeat("x", len(signs)-len(count)))
	}
	made := make([]rune, len(signs))
	for i, r := range slices.Backward(signs) {
		switch {
		case unicode.IsDigit(r):
			made[i], n = '1'+rune(n%9), n/9 // a number cannot begin with 0
		case unicode.IsUpper(r):
			made[i], n = 'A'+rune(n%6), n/6 // these are hex digits too
		default:
			made[i], n = 'a'+rune(n%6), n/6
		}
	}
	return made
}
