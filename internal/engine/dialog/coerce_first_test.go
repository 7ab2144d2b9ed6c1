package dialog

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/playbook"
)

var newYearsEve = time.Date(2029, 12, 31, 23, 0, 0, 0, time.UTC)

func TestCoerceAsFirst(t *testing.T) {
	const fails = ""
	for kind, cases := range map[playbook.SlotType]map[string]string{
		playbook.Str:   {`12`: `"12"`, `true`: `"True"`, `[1, "a"]`: `"[1, 'a']"`},
		playbook.Int:   {`" 7 "`: `7`, `-3.9`: `-3`, `true`: `1`, `"3.0"`: fails, `"1,000"`: fails, `1e30`: fails, `[1]`: fails},
		playbook.Float: {`"2.5"`: `2.5`, `4`: `4.0`, `false`: `0.0`, `"nan"`: fails, `"inf"`: fails, `"1e999"`: fails, `"0x10"`: fails},
		playbook.Bool:  {`"YES"`: `true`, `1`: `true`, `"no"`: `false`, `2`: `false`, `[]`: `false`},
		playbook.Enum:  {`"1"`: `"1"`, `1`: fails, `"red"`: fails},
		playbook.Date:  {`"Tomorrow"`: `"2030-01-01"`, `"8/1/2030"`: `"2030-01-08"`, `"JAN 8, 2030"`: `"2030-01-08"`, `"2030-2-30"`: fails, `"next week"`: fails},
		playbook.Time:  {`"12 a.m."`: `"00:00"`, `"12pm"`: `"12:00"`, `9`: `"09:00"`, `"13 pm"`: fails, `"9:60"`: fails, `"9:5"`: fails},
	} {
		for input, want := range cases {
			value, err := lang.ParseJSON([]byte(input))
			require.NoError(t, err)
			got := fails
			if cast, ok := coerceAsFirst(&playbook.Slot{Type: kind, Values: []string{"1", "Red"}}, value, newYearsEve); ok {
				got = jsonText(cast)
			}
			require.Equal(t, want, got, "%s as %s", input, kind)
		}
	}
}
