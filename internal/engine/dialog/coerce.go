package dialog

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/mail"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/playbook"
)

// setting is what a value's meaning can depend on.
type setting struct {
	now    time.Time
	locale locale.Locale
	// numbers are the call's own, which say what country it is in.
	numbers []string
}

// coerce casts a value that is not null to a slot's type. The error says why it does
// not fit, as in "is not a valid int", and never quotes it.
func (e *Engine) coerce(slot *playbook.Slot, v lang.Value) (lang.Value, error) {
	if e.version.BendsNothing() {
		return setting{e.now(), locale.Of(e.language()), []string{e.s.Session.Caller, e.s.Session.Callee}}.coerce(slot, v)
	}
	if cast, ok := coerceAsFirst(slot, v, e.now()); ok {
		return cast, nil
	}
	return nil, notValid(slot)
}

func notValid(slot *playbook.Slot) error { return fmt.Errorf("is not a valid %s", slot.Type) }

func (s setting) coerce(slot *playbook.Slot, v lang.Value) (lang.Value, error) {
	cast, err := s.cast(slot, v)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", notValid(slot), err)
	}
	if slot.Pattern != "" {
		if matches, _ := regexp.MatchString(`^(?:`+slot.Pattern+`)$`, lang.Text(cast)); !matches { // the loader compiled it
			return nil, fmt.Errorf("does not have the form %s", slot.Pattern)
		}
	}
	if slot.Min != "" && s.compare(slot, cast, slot.Min) < 0 || slot.Max != "" && s.compare(slot, cast, slot.Max) > 0 {
		return nil, fmt.Errorf("is out of range: it must be %s", describeRange(slot))
	}
	return cast, nil
}

func (s setting) cast(slot *playbook.Slot, v lang.Value) (lang.Value, error) {
	text := strings.TrimSpace(lang.Text(v))
	switch slot.Type {
	case playbook.Int:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, nil
		}
		f, ok := s.number(v)
		return fits(int64(f), ok && f == math.Trunc(f) && math.Abs(f) < 1<<53, "it must be a whole number")
	case playbook.Float:
		f, ok := s.number(v)
		return fits(f, ok, "it must be a plain number")
	case playbook.Bool:
		if i := slices.Index([]string{"false", "true", "0", "1", "0.0", "1.0", "n", "y"}, strings.ToLower(text)); i >= 0 {
			return i%2 == 1, nil
		}
		answer, ok := locale.YesOrNo(text)
		return fits(answer, ok && isText(v), "it must be a clear yes or no")
	case playbook.Enum:
		return member(slot.Values, text)
	case playbook.Date:
		if !isText(v) {
			return nil, locale.ErrNoDate
		}
		return s.locale.Date(text, s.now)
	case playbook.Time:
		clock, ok := s.locale.Time(lang.Text(lang.WholeNumbers(v)))
		return fits(clock, ok && (isText(v) || isWhole(v)), "it must be a time of day")
	case playbook.Email:
		return email(text)
	case playbook.Phone:
		return s.phone(lang.Text(lang.WholeNumbers(v)))
	case playbook.Array:
		_, ok := v.([]lang.Value)
		return fits(v, ok, "it must be a list")
	case playbook.Object:
		_, ok := v.(*lang.Dict)
		return fits(v, ok, "it must be an object")
	}
	return lang.Text(v), nil
}

func fits(v lang.Value, ok bool, why string) (lang.Value, error) {
	if !ok {
		return nil, errors.New(why)
	}
	return v, nil
}

func isText(v lang.Value) bool {
	_, ok := v.(string)
	return ok
}

func isWhole(v lang.Value) bool {
	_, ok := lang.WholeNumbers(v).(int64)
	return ok
}

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func toFloat(v lang.Value) (float64, bool) {
	if b, ok := v.(bool); ok {
		if b {
			return 1, true
		}
		return 0, true
	}
	text := strings.TrimSpace(lang.Text(v))
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil && decimal.MatchString(text)
}

// thousands is a number that is a thousand times more in some countries than in others.
var thousands = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)

func (s setting) number(v lang.Value) (float64, bool) {
	switch v := v.(type) {
	case bool:
		return 0, false
	case string:
		if s.locale.DecimalComma() {
			f, ok := toFloat(strings.Replace(v, ",", ".", 1))
			return f, ok && !thousands.MatchString(strings.TrimSpace(v))
		}
	}
	return toFloat(v)
}

func member(members []string, text string) (lang.Value, error) {
	if slices.Contains(members, text) {
		return text, nil
	}
	like := slices.DeleteFunc(slices.Clone(members), func(m string) bool { return !strings.EqualFold(strings.TrimSpace(m), text) })
	if len(like) != 1 {
		return nil, errors.New("it must be one of " + strings.Join(members, ", "))
	}
	return like[0], nil
}

var domainName = regexp.MustCompile(`^([\pL\pN]([\pL\pM\pN-]*[\pL\pM\pN])?\.)+\pL[\pL\pM\pN-]+$`)

// email keeps the letter case before the @, which a mail server may mind.
func email(text string) (lang.Value, error) {
	address, err := mail.ParseAddress(text)
	name, domain, _ := strings.Cut(text, "@")
	return fits(name+"@"+strings.ToLower(domain), err == nil && address.Address == text && domainName.MatchString(domain), "it must be a whole email address")
}

// compare sets a value that has been cast against a min or a max, which the loader has checked.
func (s setting) compare(slot *playbook.Slot, v lang.Value, bound string) int {
	var size float64
	switch slot.Type {
	case playbook.Date:
		bound, _ = locale.Of("").Date(bound, s.now)
		return strings.Compare(lang.Text(v), bound)
	case playbook.Time:
		bound, _ = locale.Of("").Time(bound)
		return strings.Compare(lang.Text(v), bound)
	case playbook.Str:
		size = float64(utf8.RuneCountInString(lang.Text(v)))
	case playbook.Array:
		size = float64(len(v.([]lang.Value)))
	default:
		size, _ = toFloat(v)
	}
	limit, _ := toFloat(bound)
	return cmp.Compare(size, limit)
}

// describeRange words a slot's min and max, or gives "".
func describeRange(slot *playbook.Slot) string {
	least, most, unit := "at least ", "at most ", ""
	switch slot.Type {
	case playbook.Date, playbook.Time:
		least, most = "no earlier than ", "no later than "
	case playbook.Str:
		unit = " characters long"
	case playbook.Array:
		unit = " items long"
	}
	var limits []string
	if slot.Min != "" {
		limits = append(limits, least+slot.Min+unit)
	}
	if slot.Max != "" {
		limits = append(limits, most+slot.Max+unit)
	}
	return strings.Join(limits, " and ")
}
