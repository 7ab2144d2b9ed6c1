package dialog

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

// coerceAsFirst is coerce for the runs that the first release recorded.
func coerceAsFirst(slot *playbook.Slot, v lang.Value, now time.Time) (lang.Value, bool) {
	text, isText := v.(string)
	switch slot.Type {
	case playbook.Str:
		return lang.Text(v), true
	case playbook.Int:
		return toInt(v)
	case playbook.Float:
		return toFloat(v)
	case playbook.Bool:
		return v == true || lang.Equal(v, int64(1)) || slices.Contains([]string{"1", "true", "yes"}, strings.ToLower(text)), true
	case playbook.Enum:
		return text, isText && slices.Contains(slot.Values, text)
	case playbook.Date:
		return toDate(text, now)
	case playbook.Time:
		return toTime(lang.Text(v))
	case playbook.Array, playbook.Object:
	}
	return v, true
}

func toInt(v lang.Value) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case string:
		n, err := strconv.ParseInt(strings.TrimSpace(v), 10, 64)
		return n, err == nil
	}
	f, ok := toFloat(v)
	return int64(f), ok && math.Abs(f) < math.MaxInt64
}

var dateLayouts = []string{
	"2006-1-2", "2/1/2006", "2 January 2006", "2 Jan 2006",
	"January 2 2006", "Jan 2 2006", "January 2, 2006", "Jan 2, 2006",
}

func toDate(text string, now time.Time) (string, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	if i := slices.Index([]string{"yesterday", "today", "tomorrow"}, text); i >= 0 {
		// Noon, so that a change of the clocks cannot shift the day.
		return time.Date(now.Year(), now.Month(), now.Day()+i-1, 12, 0, 0, 0, time.UTC).Format(time.DateOnly), true
	}
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, text); err == nil && t.Year() > 0 {
			return t.Format(time.DateOnly), true
		}
	}
	return "", false
}

var clock = regexp.MustCompile(`^(\d{1,2})(?::(\d\d))?\s*(?:([ap])\.?\s?m\.?)?$`)

func toTime(text string) (string, bool) {
	m := clock.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m == nil {
		return "", false
	}
	hour, _ := strconv.Atoi(m[1])
	minute, _ := strconv.Atoi(m[2]) // 0 when left out
	switch {
	case m[3] == "p" && hour != 12:
		hour += 12
	case m[3] == "a" && hour == 12:
		hour = 0
	}
	return fmt.Sprintf("%02d:%02d", hour, minute), hour < 24 && minute < 60
}
