package locale

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	particle kind = "particle"
	month    kind = "month"
	weekday  kind = "weekday"
	// nearDay is so many days from today. way is 0 for "this", 1 for "next" and -1 for "last".
	nearDay  kind = "near day"
	way      kind = "way"
	nextWeek kind = "next week"
	// ordinal follows the number of a day, and dayNumber is one in words.
	ordinal   kind = "ordinal"
	dayNumber kind = "day"
)

// The ways in which text fails to be a date.
var (
	ErrNoDate = errors.New("it names no one day")
	ErrOrder  = errors.New("the day and the month could be either way round")
)

var dateWords = vocabularies(func(l *language, v vocabulary) {
	v.add(strings.Join([]string{l.particles, l.morning, l.afternoon, l.night}, "|"), particle, 0)
	for i, short := range strings.Split(l.shortWeekdays, "|") {
		v.add(short+"|"+l.weekdays[i], weekday, i)
	}
	for i, short := range strings.Split(l.shortMonths, "|") {
		v.add(short+"|"+l.months[i], month, i+1)
	}
	for i, phrases := range l.days {
		v.add(phrases, nearDay, i-2)
	}
	for i, phrases := range []string{l.last, l.this, l.next} {
		v.add(phrases, way, i-1)
	}
	v.add(l.nextWeek, nextWeek, 0)
	v.add(l.ordinals, ordinal, 0)
	for _, s := range l.spellings {
		meant := v.read(s[1])[0]
		if n, err := strconv.Atoi(meant.text); err == nil {
			meant = token{kind: dayNumber, n: n}
		}
		v.add(s[0], meant.kind, meant.n)
	}
})

var (
	timestamp   = regexp.MustCompile(`^(\d{4}-\d\d-\d\d)[Tt ]\d\d:\d\d(:\d\d([.,]\d+)?)? ?([Zz]|[+-]\d\d(:?\d\d)?)?$`)
	countedDays = regexp.MustCompile(`^(?:in )?([1-9]\d{0,2}|a|one) (day|week)s?(?: from (?:now|today))?\.?$`)
	yearFirst   = regexp.MustCompile(`^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$`)
	yearLast    = regexp.MustCompile(`^(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}))?$`)
)

// Date reads the day that text names, as YYYY-MM-DD. A weekday, or a day with no year,
// is the next one to come, and a timestamp gives the day that is written in it.
func (l Locale) Date(text string, now time.Time) (string, error) {
	if text = strings.TrimSpace(text); len(text) > maxBytes {
		return "", ErrNoDate
	}
	if m := timestamp.FindStringSubmatch(text); m != nil {
		text = m[1]
	}
	if m := countedDays.FindStringSubmatch(strings.ToLower(text)); m != nil {
		days := max(number(m[1]), 1)
		if m[2] == "week" {
			days *= 7
		}
		return day(now.Date()).AddDate(0, 0, days).Format(time.DateOnly), nil
	}
	parts, ok := firstReading(l, func(in *language) (dateParts, bool) { return l.dateParts(dateWords(in).read(text)) })
	if parts.ambiguous {
		return "", ErrOrder
	}
	if found, exists := parts.resolve(day(now.Date())); ok && exists {
		return found.Format(time.DateOnly), nil
	}
	return "", ErrNoDate
}

// dateParts holds what a text says of a day, each thing at most once.
type dateParts struct {
	said      map[kind]int
	ambiguous bool
}

const year kind = "year"

func (l Locale) dateParts(tokens []token) (_ dateParts, ok bool) {
	p, ok := dateParts{said: map[kind]int{}}, true
	say := func(k kind, n int) {
		ok = ok && !p.has(k)
		p.said[k] = n
	}
	for _, t := range without(tokens, particle) {
		n, err := strconv.Atoi(t.text)
		switch iso, local := yearFirst.FindStringSubmatch(t.text), yearLast.FindStringSubmatch(t.text); {
		case t.kind == dayNumber:
			say(ordinal, 0)
			say(dayNumber, t.n)
		case t.kind != "":
			say(t.kind, t.n)
		case err == nil && len(t.text) <= 2:
			say(dayNumber, n)
		case err == nil && len(t.text) == 4:
			say(year, n)
		case iso != nil:
			say(year, number(iso[1]))
			say(month, number(iso[2]))
			say(dayNumber, number(iso[3]))
		case local != nil:
			d, m := number(local[1]), number(local[2])
			p.ambiguous = l.order() == eitherFirst && d != m && d <= 12 && m <= 12
			if l.order() == monthFirst || l.order() == eitherFirst && m > 12 {
				d, m = m, d
			}
			say(dayNumber, d)
			if say(month, m); local[3] != "" {
				say(year, number(local[3]))
			}
		default:
			return dateParts{}, false
		}
	}
	return p, ok
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // 0 for none
	return n
}

func (p dateParts) has(k kind) bool {
	_, ok := p.said[k]
	return ok
}

// within reports whether nothing was said but of these kinds.
func (p dateParts) within(kinds ...kind) bool {
	count := 0
	for _, k := range kinds {
		if p.has(k) {
			count++
		}
	}
	return count == len(p.said)
}

func (p dateParts) resolve(today time.Time) (found time.Time, ok bool) {
	wanted := time.Weekday(p.said[weekday])
	switch {
	case p.has(nearDay):
		found, ok = today.AddDate(0, 0, p.said[nearDay]), p.within(nearDay, weekday)
	case p.has(dayNumber) && p.has(year):
		found, ok = p.on(p.said[year], time.Month(p.said[month]))
		ok = ok && p.said[year] > 0 && p.within(year, month, dayNumber, ordinal, weekday)
	case p.has(dayNumber) && (p.has(month) || p.has(ordinal) || p.has(weekday)):
		found, ok = p.coming(today)
		ok = ok && p.within(month, dayNumber, ordinal, weekday, way) && p.said[way] >= 0
	case p.has(weekday) && p.has(nextWeek):
		monday := today.AddDate(0, 0, 7-daysFrom(time.Monday, today.Weekday()))
		found, ok = monday.AddDate(0, 0, daysFrom(time.Monday, wanted)), p.within(weekday, nextWeek)
	case p.has(weekday):
		ahead := daysFrom(today.Weekday(), wanted)
		if p.said[way] < 0 {
			ahead -= 7
		} else if ahead == 0 && (!p.has(way) || p.said[way] > 0) {
			ahead = 7
		}
		found, ok = today.AddDate(0, 0, ahead), p.within(weekday, way)
	}
	return found, ok && (!p.has(weekday) || found.Weekday() == wanted)
}

func daysFrom(from, to time.Weekday) int { return int(to-from+7) % 7 }

// on returns the day with the number that was said, if that month has one.
func (p dateParts) on(year int, m time.Month) (time.Time, bool) {
	found := day(year, m, p.said[dayNumber])
	return found, found.Month() == m && found.Day() == p.said[dayNumber]
}

// coming returns the first such day from today on. A 29 February may be eight years off.
func (p dateParts) coming(today time.Time) (time.Time, bool) {
	for ahead := range time.Month(8*12 + 1) {
		first := day(today.Year(), today.Month()+ahead, 1)
		if found, ok := p.on(first.Year(), first.Month()); ok && !found.Before(today) && (!p.has(month) || int(found.Month()) == p.said[month]) {
			return found, true
		}
	}
	return time.Time{}, false
}
