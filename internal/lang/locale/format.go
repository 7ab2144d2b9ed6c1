package locale

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	directive    = regexp.MustCompile(`(?s)%-?.?`)
	errDirective = errors.New("the format may hold %Y %y %m %d %H %I %M %S %p %a %A %b %B %j %u %w %z %Z %s %F %T and %%, and a - drops leading zeros, as in %-d")

	layouts = map[string]string{
		"Y": "2006", "y": "06", "m": "01", "d": "02", "H": "15", "I": "03", "M": "04", "S": "05", "p": "PM",
		"j": "002", "z": "-0700", "Z": "MST", "F": time.DateOnly, "T": time.TimeOnly, "%": "%",
	}
)

// Strftime formats t as Python does, with the language's names for months and weekdays.
func (l Locale) Strftime(t time.Time, format string) (string, error) {
	var err error
	text := directive.ReplaceAllStringFunc(format, func(d string) string {
		name, bare := strings.CutPrefix(d[1:], "-")
		switch name {
		case "A":
			return l.weekdays[t.Weekday()]
		case "a":
			return strings.Split(l.shortWeekdays, "|")[t.Weekday()]
		case "B":
			return l.months[t.Month()-1]
		case "b":
			return strings.Split(l.shortMonths, "|")[t.Month()-1]
		case "w":
			return strconv.Itoa(int(t.Weekday()))
		case "u":
			return strconv.Itoa(daysFrom(time.Monday, t.Weekday()) + 1)
		case "s":
			return strconv.FormatInt(t.Unix(), 10)
		}
		text := t.Format(layouts[name])
		if text == "" {
			err = errDirective
		} else if n, notNumber := strconv.Atoi(text); bare && notNumber == nil {
			return strconv.Itoa(n)
		}
		return text
	})
	return text, err
}
