package playbook

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/lang/locale"
)

var patternShape = refine(orBlank(text), func(l *loader, n *node, pattern string) (string, bool) {
	_, err := regexp.Compile(pattern)
	if err == nil {
		_, err = regexp.Compile("^(?:" + pattern + ")$")
	}
	if err != nil {
		l.errorf(n.position, "value", `"pattern" is not a regular expression in RE2's syntax: %s`, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return pattern, err == nil
})

// limitFields are the keys that narrow a slot's type.
func limitFields(f *fields, s *Slot) {
	optional(f, "pattern", &s.Pattern, patternShape, "A regular expression that the whole value must match, as it is stored.")
	optional(f, "min", &s.Min, orBlank(trimmed), "The least number, the earliest date or time, or the shortest text or list.")
	optional(f, "max", &s.Max, orBlank(trimmed), "The greatest number, the latest date or time, or the longest text or list.")
	least, hasLeast := f.bound("min", s.Type, s.Min)
	most, hasMost := f.bound("max", s.Type, s.Max)
	if hasLeast && hasMost && least > most {
		f.errorf(f.node.find("min"), "value", `"min" is above "max", so no value can fit`)
	}
}

// bound checks a min or a max, and gives its size if that is the same on any day.
func (f *fields) bound(key string, of SlotType, written string) (size float64, fixed bool) {
	if written == "" {
		return 0, false
	}
	var want string
	switch english := locale.Of(""); of {
	case Date:
		if t, err := time.Parse(time.DateOnly, written); err == nil {
			return float64(t.Unix()), true
		}
		if written == "today" || written == "tomorrow" || written == "yesterday" {
			return 0, false
		}
		want = "a date such as 2030-01-08, or today, tomorrow or yesterday"
	case Time:
		if clock, ok := english.Time(written); ok {
			size, _ = strconv.ParseFloat(strings.Replace(clock, ":", ".", 1), 64)
			return size, true
		}
		want = "a time such as 17:30"
	case Int, Float, Str, Array:
		if size, err := strconv.ParseFloat(written, 64); err == nil && decimal.MatchString(written) {
			return size, true
		}
		want = "a number"
	}
	f.errorf(f.node.find(key), "value", "%q of a slot of type %s must be %s", key, of, cmp.Or(want, "left out"))
	return 0, false
}
