package lang

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/internal/lang/zone"
)

// A date or a time is ISO 8601 text, or a number of Unix seconds. The filters
// take the language and the zone from the scope's "session".
var (
	timeFilters = []string{"date", "time", "strftime", "timezone", "shift"}
	localeReads = [][]string{{"session", "language"}, {"session", "timezone"}}
)

// maxShift keeps the arithmetic of a shift from overflowing.
const maxShift = 1_000_000

// moment is a parsed date or time, and the layout that writes it back.
type moment struct {
	time.Time
	layout string
}

const localLayout = "2006-01-02T15:04:05"

// momentLayouts pairs each layout that is read with the one that is written.
var momentLayouts = [][2]string{
	{time.RFC3339, time.RFC3339}, {"2006-01-02T15:04Z07:00", time.RFC3339}, {"2006-01-02T15:04:05Z0700", time.RFC3339},
	{localLayout, localLayout}, {"2006-01-02T15:04", localLayout},
	{time.DateOnly, time.DateOnly}, {time.TimeOnly, time.TimeOnly}, {"15:04", "15:04"},
}

func (t moment) hasDate() bool { return strings.HasPrefix(t.layout, time.DateOnly) }
func (t moment) hasTime() bool { return t.layout != time.DateOnly }

func (m *machine) sessionText(name string) string {
	return Field[string](Field[*Dict](m.scope, "session"), name)
}

// zone finds the zone that name gives, or the call's for None.
func (m *machine) zone(name Value) *time.Location {
	m.charge(20 * callCost)
	if name == nil {
		name = cmp.Or(m.sessionText("timezone"), "UTC")
	}
	found, ok := zone.Find(textArg(name, "the zone"))
	if !ok {
		panic(fault("the zone must be an IANA name, such as Europe/Madrid"))
	}
	return found
}

// moment reads a value. One that gives no offset is in the call's zone.
func (m *machine) moment(v Value) moment {
	here := m.zone(nil)
	if _, isBool := v.(bool); isNumber(v) && !isBool {
		if seconds := toFloat(v); seconds > -1e11 && seconds < 1e11 {
			return moment{time.Unix(int64(seconds), 0).In(here), time.RFC3339}
		}
		panic(fault("the number is too large for Unix seconds; divide milliseconds by 1000"))
	}
	text := textArg(v, "a date or a time")
	m.scan(len(text))
	text = strings.Replace(strings.TrimSpace(text), " ", "T", 1)
	for _, layouts := range momentLayouts {
		t := moment{layout: layouts[1]}
		in := here
		if !t.hasDate() || !t.hasTime() {
			in = time.UTC // where no change of the clocks can move it
		}
		var err error
		if t.Time, err = time.ParseInLocation(layouts[0], text, in); err == nil {
			return t
		}
	}
	panic(fault("the text is not an ISO 8601 date or time, such as 2030-01-08, 14:30 or 2030-01-08T14:30:00Z"))
}

func (m *machine) strftime(t moment, format, language Value) string {
	m.scan(len(textArg(format, "format")) * bytesPerStep)
	text, err := m.locale(language).Strftime(t.Time, format.(string))
	if err != nil {
		panic(fault(err.Error()))
	}
	m.grow(0, len(text))
	return text
}

func (m *machine) locale(language Value) locale.Locale {
	if language == nil {
		return locale.Of(m.sessionText("language"))
	}
	m.scan(len(textArg(language, "language")))
	return locale.Of(language.(string))
}

func strftimeFilter(m *machine, c call) Value {
	return m.strftime(m.moment(c.subject), c.args[0], c.args[1])
}

// spoken makes a filter that says a date or a time to the caller. converts means in the call's zone.
func spoken(what string, converts bool) *builtin {
	return define(func(m *machine, c call) Value {
		t, l := m.moment(c.subject), m.locale(c.args[1])
		format, has := l.DateFormat(), t.hasDate()
		if what == "time" {
			format, has = l.TimeFormat(), t.hasTime()
		}
		if !has {
			panic(faultf("the value holds no %s", what))
		}
		if converts && t.layout == time.RFC3339 {
			t.Time = t.In(m.zone(nil))
		}
		return m.strftime(t, cmp.Or[Value](c.args[0], format), c.args[1])
	}, optional("format", nil), optional("language", nil))
}

func timezoneFilter(m *machine, c call) Value {
	t := m.moment(c.subject)
	if !t.hasDate() || !t.hasTime() {
		panic(fault("only a date with a time can be put in another zone"))
	}
	return t.In(m.zone(c.args[0])).Format(time.RFC3339)
}

// shift counts days by the calendar, so that a change of the clocks keeps the time of day.
func shift(m *machine, c call) Value {
	t := m.moment(c.subject)
	days, hours, minutes := intArg(c.args[0], "days"), intArg(c.args[1], "hours"), intArg(c.args[2], "minutes")
	switch {
	case max(days, hours, minutes) > maxShift || min(days, hours, minutes) < -maxShift:
		panic(faultf("days, hours and minutes may each be %d at most", maxShift))
	case days != 0 && !t.hasDate(), (hours != 0 || minutes != 0) && !t.hasTime():
		panic(fault("a date alone takes only days, and a time alone only hours and minutes"))
	}
	return t.AddDate(0, 0, int(days)).Add(time.Duration(hours*60+minutes) * time.Minute).Format(t.layout)
}

// checkTimeArguments refuses a zone or a language that is written out, and that a time filter could never use.
func checkTimeArguments(n *node) {
	args := make([]Value, len(n.args))
	for i := range args {
		args[i] = i
	}
	for i, position := range n.fn.mustBind(n.fn.newCall(args, n.keywords)).args {
		at, given := position.(int)
		if !given {
			continue
		}
		switch text, written := n.args[at].text(); {
		case written && n.fn.params[i].name == "zone":
			if _, ok := zone.Find(text); !ok {
				reject(n.args[at].start, "unknown zone %q; write an IANA name, such as Europe/Madrid", excerpt(text))
			}
		case written && n.fn.params[i].name == "language" && !locale.Of(text).Known():
			reject(n.args[at].start, "dates and times cannot be said in %q; write one of %s", excerpt(text), strings.Join(locale.Codes(), ", "))
		}
	}
}

// noteTimeFilter sees to what a filter that has been parsed reads without naming it.
// A zone that the author has just chosen is kept.
func (p *parser) noteTimeFilter(name string, n *node) {
	if slices.Contains(timeFilters, name) {
		checkTimeArguments(n)
	}
	if name == "map" && len(n.args) > 1 {
		name, _ = n.args[1].text()
	}
	p.readsLocale = p.readsLocale || slices.Contains(timeFilters, name)
	subject := n.args[0]
	for subject.fn == filters["shift"] {
		subject = subject.args[0]
	}
	if subject.fn == filters["timezone"] && (n.fn == filters["date"] || n.fn == filters["time"]) {
		n.fn = spoken(name, false)
	}
}
