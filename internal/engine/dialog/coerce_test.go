package dialog

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/locale"
	"github.com/offstage/offstage/playbook"
)

func TestCoerce(t *testing.T) {
	const fails = ""
	type slot = playbook.Slot
	for _, test := range []struct {
		slot             slot
		language, caller string
		cases            map[string]string
	}{
		{slot{Type: playbook.Int}, "en", "", map[string]string{
			`" 7 "`: `7`, `4.0`: `4`, `"3.0"`: `3`, `49.99`: fails, `true`: fails, `"1,000"`: fails, `1e30`: fails, `99999999999999999999`: fails, `[1]`: fails,
		}},
		{slot{Type: playbook.Float}, "en", "", map[string]string{`"2.5"`: `2.5`, `4`: `4.0`, `"49,99"`: fails, `false`: fails, `"nan"`: fails, `"0x10"`: fails}},
		{slot{Type: playbook.Float}, "de", "", map[string]string{`"49,99"`: `49.99`, `"49.99"`: `49.99`, `1.125`: `1.125`, `"1.500"`: fails, `"1,500"`: fails}},
		{slot{Type: playbook.Bool}, "en", "", map[string]string{
			`"sí"`: `true`, `"yeah"`: `true`, `1`: `true`, `"TRUE"`: `true`, `false`: `false`, `"no"`: `false`, `"maybe"`: fails, `2`: fails, `["yes"]`: fails,
		}},
		{slot{Type: playbook.Enum, Values: []string{"1", "Red", "ab", "AB"}}, "en", "", map[string]string{`1`: `"1"`, `" RED"`: `"Red"`, `"AB"`: `"AB"`, `"Ab"`: fails, `"blue"`: fails}},
		{slot{Type: playbook.Date, Min: "today", Max: "2030-06-30"}, "en-US", "", map[string]string{
			`"today"`: `"2029-12-31"`, `"3/4"`: `"2030-03-04"`, `"yesterday"`: fails, `"July 1"`: fails, `3.4`: fails,
		}},
		{slot{Type: playbook.Time, Min: "9:00", Max: "5 pm"}, "en", "", map[string]string{`9`: `"09:00"`, `"17:00:00"`: `"17:00"`, `9.25`: fails, `"8:59"`: fails, `"17:01"`: fails}},
		{slot{Type: playbook.Email}, "en", "", map[string]string{
			`" A.b+c@Example.COM"`: `"A.b+c@example.com"`, `"a@example"`: fails, `"a at example.com"`: fails, `"A <a@example.com>"`: fails, `"a@example.com, b@example.com"`: fails,
		}},
		{slot{Type: playbook.Phone}, "en", "", map[string]string{`"+44 20 7946 0958"`: `"+442079460958"`, `"415 555 0123"`: fails, `"+1 415 555"`: fails}},
		{slot{Type: playbook.Phone}, "en-GB", "anonymous", map[string]string{`"020 7946 0958"`: `"+442079460958"`}},
		{slot{Type: playbook.Phone}, "es-ES", "+12025550100", map[string]string{
			`"(415) 555-0123"`: `"+14155550123"`, `4155550123`: `"+14155550123"`, `"555 0123"`: fails, `"415 555 0123 ext 4"`: fails, `"1 800 FLOWERS"`: fails,
		}},
		{slot{Type: playbook.Str, Pattern: `\d{5}|none`}, "en", "", map[string]string{`60601`: `"60601"`, `"606011"`: fails, `"or none"`: fails, `"60601\n"`: fails}},
		{slot{Type: playbook.Str, Min: "2", Max: "3"}, "en", "", map[string]string{`"año"`: `"año"`, `"a"`: fails, `"años"`: fails}},
		{slot{Type: playbook.Float, Min: "0", Max: "500"}, "en", "", map[string]string{`0`: `0.0`, `500`: `500.0`, `-0.01`: fails, `500.01`: fails}},
		{slot{Type: playbook.Array, Max: "1"}, "en", "", map[string]string{`[1]`: `[1]`, `[1, 2]`: fails, `"a"`: fails}},
		{slot{Type: playbook.Object}, "en", "", map[string]string{`{}`: `{}`, `[]`: fails}},
	} {
		for input, want := range test.cases {
			value, err := lang.ParseJSON([]byte(input))
			require.NoError(t, err)
			got := fails
			if cast, err := (setting{newYearsEve, locale.Of(test.language), []string{test.caller}}).coerce(&test.slot, value); err == nil {
				got = jsonText(cast)
			}
			assert.Equal(t, want, got, "%s as %s in %s", input, test.slot.Type, test.language)
		}
	}
}

// A value that has been coerced must equal itself coerced again, or a caller
// who repeats it could never confirm it.
func FuzzCoerce(f *testing.F) {
	for _, seed := range []string{"8 Jan 2030", "4:45 p.m.", "-12", "1e3", "today", "próximo martes", "A@B.co", "030 901820", "1,5"} {
		f.Add(seed)
	}
	in := setting{now: newYearsEve, locale: locale.Of("de-DE")}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []playbook.SlotType{playbook.Int, playbook.Float, playbook.Bool, playbook.Date, playbook.Time, playbook.Email, playbook.Phone} {
			slot := &playbook.Slot{Type: kind}
			if once, err := in.coerce(slot, text); err == nil {
				twice, err := in.coerce(slot, once)
				require.True(t, err == nil && lang.Equal(once, twice), "%s: %v then %v", kind, once, twice)
			}
		}
	})
}
