// Package locale holds what depends on a call's language: the built-in lines, the words
// for yes and no, and how dates and times are said. table.go has all the words.
//
// Sessions store and branch on what is read here, so see package version before
// changing what a text is read as.
package locale

import (
	"slices"
	"strings"
	"time"
)

// Lines are what a caller hears where an author has written nothing.
type Lines struct {
	Filler, Hold, Apology string
	// Voice platforms take an empty reply for a failure, so these answer a request that calls for none.
	StillThere, Goodbye string
	// These are for agent files. Failure and Refusal are said in place of an answer.
	Greeting, Failure, Refusal string
	// Approval is a format for the call, in which With joins the tool to its arguments.
	Approval, With string
}

// language is a row of the table. A list of phrases is separated by "|". Neither
// letter case nor accents matter in what is read.
type language struct {
	// names begins with the code.
	names []string
	lines Lines

	// yes and no answer any question, and allow and deny only a request for approval.
	yes, no, allow, deny string
	// courtesies may come with an answer, and objects with the name of what is approved.
	courtesies, objects, forSession string

	months   [12]string
	weekdays [7]string // from Sunday
	// shortMonths and shortWeekdays are how %b and %a write them.
	shortMonths, shortWeekdays string
	// spellings maps phrases to the name of a month or a weekday, or to a number.
	spellings [][2]string
	// dateFormat and timeFormat are for Strftime.
	dateFormat, timeFormat string
	// days are the phrases for the five days around today.
	days                       [5]string
	this, next, last, nextWeek string
	ordinals                   string // what may follow a day's number
	noon, midnight             string
	morning, afternoon, night  string
	// particles change nothing in a date or a time.
	particles    string
	decimalComma bool
}

// Locale is a language as it is spoken in some region.
type Locale struct {
	*language
	// known is false if the table lacks the language, so that English stands in.
	known bool
	// Region is a code such as "US", or empty.
	Region string
}

// Of reads a language's tag, such as es-MX, or its name.
func Of(tag string) Locale {
	parts := strings.Split(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(tag)), "_", "-"), "-")
	l := Locale{language: &table[0]}
	for i := range table {
		if slices.Contains(table[i].names, parts[0]) {
			l.language, l.known = &table[i], true
		}
	}
	if i := slices.IndexFunc(parts[1:], func(part string) bool { return len(part) == 2 }); i >= 0 {
		l.Region = strings.ToUpper(parts[1+i])
	}
	return l
}

// Names lists the ways to name the language with a code, in lower case.
func Names(code string) []string {
	if l := Of(code); l.known && l.names[0] == code {
		return slices.Clone(l.names)
	}
	return []string{code}
}

// Codes lists the languages of the table.
func Codes() (codes []string) {
	for i := range table {
		codes = append(codes, table[i].names[0])
	}
	return codes
}

// Known reports whether the table has the language.
func (l Locale) Known() bool { return l.known }

// Lines returns the built-in lines.
func (l Locale) Lines() Lines { return l.lines }

// DecimalComma reports whether the language may write 1.5 as 1,5 and 1500 as 1.500.
func (l Locale) DecimalComma() bool { return l.decimalComma }

// DateFormat is how a day is said, for Strftime.
func (l Locale) DateFormat() string {
	if l.order() == dayFirst && l.language == &table[0] {
		return "%A %-d %B"
	}
	return l.dateFormat
}

// TimeFormat is how a time of day is said, for Strftime.
func (l Locale) TimeFormat() string { return l.timeFormat }

// order says which of a date's first two numbers is the day.
type order int

const (
	eitherFirst order = iota
	dayFirst
	monthFirst
)

func (l Locale) order() order {
	english := l.language == &table[0]
	switch {
	case !l.known, l.Region == "CA", english && l.Region == "", !english && (l.Region == "US" || l.Region == "PR"):
		return eitherFirst
	case english && slices.Contains([]string{"US", "PH", "PR"}, l.Region):
		return monthFirst
	}
	return dayFirst
}

// firstReading tries the locale's language and then the others, since a model may answer in any.
func firstReading[T any](l Locale, read func(*language) (T, bool)) (value T, ok bool) {
	value, ok = read(l.language)
	for i := 0; !ok && i < len(table); i++ {
		value, ok = read(&table[i])
	}
	return value, ok
}

// day returns a date, at an hour that no change of the clocks can move to another.
func day(year int, month time.Month, number int) time.Time {
	return time.Date(year, month, number, 12, 0, 0, 0, time.UTC)
}
