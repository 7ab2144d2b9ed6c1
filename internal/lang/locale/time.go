package locale

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	morning   kind = "morning"
	afternoon kind = "afternoon"
	night     kind = "night"
	namedHour kind = "named hour"
)

var timeWords = vocabularies(func(l *language, v vocabulary) {
	v.add(l.particles, particle, 0)
	v.add(l.morning, morning, 0)
	v.add(l.afternoon, afternoon, 0)
	v.add(l.night, night, 0)
	v.add(l.noon, namedHour, 12)
	v.add(l.midnight, namedHour, 0)
	// Models write these in any language.
	v.add("am|a.m.", morning, 0)
	v.add("pm|p.m.", afternoon, 0)
})

// NamesDayOrHour reports whether a word is one such as "Tuesday", "March", "tomorrow", "noon" or "pm".
func (l Locale) NamesDayOrHour(word string) bool {
	return len(without(slices.Concat(dateWords(l.language).read(word), timeWords(l.language).read(word)), "", particle, way, ordinal)) > 0
}

var clock = regexp.MustCompile(`^(\d\d?)(?:[:. ](\d\d)(?::[0-5]\d(?:\.\d+)?)?)?$`)

// Time reads a time of day, as HH:MM.
func (l Locale) Time(text string) (string, bool) {
	if len(text) > maxBytes || strings.HasPrefix(strings.TrimSpace(text), "-") {
		return "", false
	}
	return firstReading(l, func(in *language) (string, bool) {
		tokens := without(timeWords(in).read(text), particle)
		if len(tokens) == 1 && tokens[0].kind == namedHour {
			return fmt.Sprintf("%02d:00", tokens[0].n), true
		}
		var digits []string
		var part token
		for _, t := range tokens {
			if t.kind == "" || t.kind == namedHour || part.kind != "" && part.kind != t.kind {
				digits = append(digits, t.text)
			} else {
				part = t
			}
		}
		m := clock.FindStringSubmatch(strings.Join(digits, " "))
		if m == nil {
			return "", false
		}
		hour, ok := hourOf(number(m[1]), part.kind)
		return fmt.Sprintf("%02d:%02d", hour, number(m[2])), ok && number(m[2]) < 60
	})
}

// hourOf puts an hour on the 24-hour clock, unless it cannot lie in that part of the day.
func hourOf(hour int, part kind) (int, bool) {
	switch {
	case part == "", part != morning && hour > 12:
		return hour, hour < 24
	case part == morning, part == night && hour%12 < 6:
		return hour % 12, hour <= 12
	}
	return hour%12 + 12, hour > 0
}
