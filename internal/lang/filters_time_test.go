package lang

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTimeFilters(t *testing.T) {
	scope := NewDict().Set("session", NewDict().Set("language", "es-MX").Set("timezone", "America/Chicago").Set("now", "2030-03-09T21:30:00-06:00"))
	for source, want := range map[string]string{
		`'2030-01-08' | date`:                                          "martes 8 de enero",
		`'2030-01-08' | date(language='en')`:                           "Tuesday, January 8",
		`'2030-01-08' | date('%-d %b %Y', 'de')`:                       "8 Jan 2030",
		`'2030-01-09T02:05:00Z' | date`:                                "martes 8 de enero",
		`'2030-01-09 02:05:00.5+00:00' | time`:                         "20:05",
		`'14:05' | time(language='en')`:                                "2:05 PM",
		`1894154700 | time`:                                            "20:05",
		`['2030-01-08', '2030-01-09'] | map('date', '%A') | join('/')`: "martes/miércoles",
		`'2030-01-09T02:05:00Z' | strftime('%F %T %z')`:                "2030-01-09 02:05:00 +0000",
		`'2030-01-08T20:05' | timezone('UTC')`:                         "2030-01-09T02:05:00Z",
		`'2030-01-09T02:05:00Z' | timezone`:                            "2030-01-08T20:05:00-06:00",
		`session.now | timezone('Asia/Tokyo') | shift(hours=1) | time`: "13:30",
		`session.now | shift(days=1)`:                                  "2030-03-10T21:30:00-05:00",
		`session.now | shift(hours=24)`:                                "2030-03-10T22:30:00-05:00",
		`'2030-02-28' | shift(1)`:                                      "2030-03-01",
	} {
		template, err := CompileTemplate("{{ " + source + " }}")
		require.NoError(t, err, source)
		got, err := template.Render(Prune(scope, template.Reads()))
		assert.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
	for source, want := range map[string]string{
		`'soon' | date`:                        "not an ISO 8601",
		`'2030-01-08' | time`:                  "holds no time",
		`'2030-01-08' | timezone`:              "only a date with a time",
		`session.now | timezone('Lo' ~ 'cal')`: "IANA name",
		`session.now | strftime('%Q')`:         "the format may hold",
		`1894154700000 | date`:                 "divide milliseconds",
		`none | date`:                          "must be text",
	} {
		template, err := CompileTemplate("{{ " + source + " }}")
		require.NoError(t, err, source)
		_, err = template.Render(scope)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestAZoneOrLanguageThatCannotWorkDoesNotCompile(t *testing.T) {
	for source, want := range map[string]string{
		`session.now | timezone('Europe/Madird')`: `unknown zone "Europe/Madird"`,
		`session.now | timezone(zone='Local')`:    `unknown zone "Local"`,
		`session.now | date(language='sp')`:       `cannot be said in "sp"; write one of en, es`,
		`session.now | strftime('%A', 'ja')`:      `cannot be said in "ja"`,
	} {
		_, err := CompileTemplate("{{ " + source + " }}")
		assert.ErrorContains(t, err, want, source)
	}
}
