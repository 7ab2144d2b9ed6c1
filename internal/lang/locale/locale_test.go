package locale

import (
	"cmp"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var tuesday = time.Date(2030, 1, 8, 23, 30, 0, 0, time.FixedZone("", -6*60*60))

func TestEveryLanguageIsComplete(t *testing.T) {
	for _, row := range table {
		l := Of(row.names[0])
		for field, line := range reflect.ValueOf(l.Lines()).Fields() {
			assert.NotEmpty(t, line.String(), "%s of %s", field.Name, row.names[0])
		}
		require.Equal(t, 1, strings.Count(l.Lines().Approval, "%s"))
		// Whatever day or time is said to a caller must be understood when they say it back.
		for ahead := range 365 {
			then := tuesday.AddDate(0, 0, ahead).Add(time.Duration(ahead%24) * -time.Hour)
			said, err := l.Strftime(then, l.DateFormat())
			require.NoError(t, err)
			got, err := l.Date(said, tuesday)
			require.NoError(t, err, said)
			require.Equal(t, then.Format(time.DateOnly), got, said)

			said, _ = l.Strftime(then, l.TimeFormat())
			got, _ = l.Time(said)
			require.Equal(t, then.Format("15:04"), got, said)
		}
	}
}

func TestOf(t *testing.T) {
	for tag, want := range map[string]string{
		"es": "Un momento.", "ES_mx": "Un momento.", "Spanish": "Un momento.", "pt-BR": "Um momento.", "hi-Latn-IN": "एक क्षण।", "": "One moment.", "ja": "One moment.",
	} {
		assert.Equal(t, want, Of(tag).Lines().Filler, tag)
	}
	assert.Equal(t, "IN", Of("hi-Latn-IN").Region)
}

func TestDate(t *testing.T) {
	const none, order = "it names no one day", "the day and the month could be either way round"
	for tag, cases := range map[string]map[string]string{
		"en": {
			"Today": "2030-01-08", "tomorrow": "2030-01-09", "the day after tomorrow": "2030-01-10", "tomorrow morning": "2030-01-09",
			"in 3 days": "2030-01-11", "2 weeks from now": "2030-01-22", "In a week": "2030-01-15", "in 0 days": none,
			"Friday": "2030-01-11", "Tuesday": "2030-01-15", "this Tuesday": "2030-01-08", "next Tuesday afternoon": "2030-01-15",
			"next Friday": "2030-01-11", "Friday next week": "2030-01-18", "last Tuesday": "2030-01-01", "last Mon": "2030-01-07",
			"March 3rd": "2030-03-03", "the twenty-first of May": "2030-05-21", "7 January": "2031-01-07", "8 Jan": "2030-01-08",
			"the 3rd": "2030-02-03", "29 February": "2032-02-29", "Friday the 11th": "2030-01-11", "Sept. 5, 1984": "1984-09-05",
			"2031-3-4": "2031-03-04", "2031/03/04": "2031-03-04", "2031-03-04T23:30:00-05:00": "2031-03-04", "2031-03-04T00:00:00.000Z": "2031-03-04",
			"25/12/2031": "2031-12-25", "12/25/2031": "2031-12-25", "4/4/2031": "2031-04-04", "3/4/2031": order, "3/4": order, "el próximo viernes": "2030-01-11",
			"": none, "3": none, "next week": none, "March": none, "March 2031": none, "2030-2-30": none, "2030-13-01": none, "31 April": none, "3/4/31": none,
			"Monday 8 January 2030": none, "Monday or Tuesday": none, "not tomorrow": none, "Friday?": none, "last March 3rd": none, "0000-01-01": none,
		},
		"en-US": {"3/4/2031": "2031-03-04", "3/4": "2030-03-04", "13/4/2031": none},
		"en-GB": {"3/4/2031": "2031-04-03"},
		"en-CA": {"3/4/2031": order},
		"ja":    {"3/4/2031": order},
		"es-US": {"3/4/2031": order},
		"es": {
			"3/4/2031": "2031-04-03", "mañana por la mañana": "2030-01-09", "esta mañana": "2030-01-08", "pasado mañana": "2030-01-10", "el miercoles": "2030-01-09",
			"el próximo martes por la tarde": "2030-01-15", "el lunes pasado": "2030-01-07", "primero de mayo de 1980": "1980-05-01", "next Friday": "2030-01-11",
		},
		"fr": {"mardi prochain": "2030-01-15", "le 1er août": "2030-08-01", "après-demain": "2030-01-10", "aujourd’hui": "2030-01-08"},
		"de": {"3.4.2031": "2031-04-03", "nächsten Freitag": "2030-01-11", "am 3. März": "2030-03-03", "heute Morgen": "2030-01-08", "morgen früh": "2030-01-09"},
		"pt": {"na próxima sexta": "2030-01-11", "segunda-feira que vem": "2030-01-14", "1º de março": "2030-03-01"},
		"hi": {"अगले मंगलवार": "2030-01-15", "कल": "2030-01-09", "१५ फरवरी": "2030-02-15"},
	} {
		for text, want := range cases {
			got, err := Of(tag).Date(text, tuesday)
			if err != nil {
				got = err.Error()
			}
			assert.Equal(t, want, got, "%s in %s", text, tag)
		}
	}
}

func TestTime(t *testing.T) {
	for text, want := range map[string]string{
		"9": "09:00", "9:30 p.m.": "21:30", "12am": "00:00", "12 pm": "12:00", "14:30:00": "14:30", "Noon": "12:00", "midnight": "00:00",
		"3 o'clock in the afternoon": "15:00", "11 at night": "23:00", "2 at night": "02:00", "a las 3 de la tarde": "15:00", "mediodía": "12:00",
		"14h30": "14:30", "um 14.30 Uhr": "14:30", "meia-noite": "00:00", "शाम 5 बजे": "17:00",
		"": "", "25:00": "", "9:60": "", "9:5": "", "13 am": "", "0 pm": "", "-3": "", "teatime": "", "afternoon": "", "9 am pm": "", "9-10": "", "before 9": "",
	} {
		got, ok := Of("").Time(text)
		assert.Equal(t, want, map[bool]string{true: got}[ok], text)
	}
}

func TestYesOrNo(t *testing.T) {
	for want, texts := range map[string]string{
		"yes":     "Yes|yeah|Sí.|si, por favor|oui|Ja|sim|हाँ|जी हां",
		"no":      "no|Nope|no, gracias|claro que no|non|nein|não|जी नहीं",
		"neither": "|maybe|yes and no|not sure|yes?|please|cancel|2",
	} {
		for text := range strings.SplitSeq(texts, "|") {
			isYes, ok := YesOrNo(text)
			assert.Equal(t, want, cmp.Or(map[[2]bool]string{{true, true}: "yes", {false, true}: "no"}[[2]bool{isYes, ok}], "neither"), text)
		}
	}
}

func TestDecide(t *testing.T) {
	for _, test := range []struct {
		tag, tool, texts string
		want             Decision
	}{
		{"", "cancel_visit", "Sí.|ja|हाँ|oui, merci|Yes, cancel it.|yes, cancel the visit please", AllowOnce},
		{"es-MX", "refund", "Sí, adelante|OK|yes|claro que sí, gracias", AllowOnce},
		{"es", "refund", "Sí, para esta sesión", AllowForSession},
		{"es", "refund", "No.|no, gracias|claro que no", Deny},
		{"es", "refund", "ja ja|y|¿sí?|sí, pero mañana|si es gratis", Undecided},
		{"en", "refund", "Yes, cancel it.|1|refund it|yes, refund 50", Undecided},
		{"en", "cancel_visit", "cancel it|no, cancel it|yes, don't cancel it|yes, cancel the other visit", Undecided},
	} {
		for text := range strings.SplitSeq(test.texts, "|") {
			assert.Equal(t, test.want, Of(test.tag).Decide(text, test.tool), "%s in %q", text, test.tag)
		}
	}
}
