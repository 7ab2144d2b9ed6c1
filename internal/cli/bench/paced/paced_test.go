package paced

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func restaurant(t *testing.T) *Script {
	s, err := ParseScript(Restaurant)
	require.NoError(t, err)
	return s
}

func parse(t *testing.T, format string, args ...any) *request {
	r := new(request)
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, format, args...), r))
	return r
}

func TestAVerdictHoldsOnlyWhatHasBeenSaid(t *testing.T) {
	const schema = `{"properties": {"slots": {"properties": {"party": {}, "time": {}}}, "advance": {"enum": ["booking.look"]}, "reply": {}}}`
	for said, want := range map[string]string{
		"there will be":                            `{"reply":"Please go on."}`,
		"there will be four":                       `{"slots":{"party":4},"reply":"Please go on."}`,
		"there will be four of us at seven":        `{"slots":{"party":4,"time":"19:00"},"advance":"booking.look"}`,
		"There will be four of us at seven thirty": `{"slots":{"party":4,"time":"19:30"},"advance":"booking.look"}`,
		"Great, my name is Ines.":                  `{}`, // the schema has neither its slot nor its target
	} {
		transcript := fmt.Sprintf("user: \"Before I book, is there anywhere to park nearby?\"\nassistant: \"Yes.\"\nuser: %q", said)
		r := parse(t, `{"messages": [{"role": "user", "content": %q}], "response_format": {"json_schema": {"schema": %s}}}`, transcript, schema)
		assert.Equal(t, answer{text: want}, restaurant(t).answer(r), said)
	}
}

func TestAReplyNeedsItsFacts(t *testing.T) {
	const asked = `{"role": "user", "content": [{"type": "text", "text": "There will be four of us at seven thirty, if you have room."}]}`
	const tools, result = `[{"function": {"name": "find_table"}}]`, `{"role": "tool", "content": "by the window"}`
	s := restaurant(t)
	assert.Equal(t, answer{text: checking}, s.answer(parse(t, `{"messages": [%s]}`, asked)))
	assert.Equal(t, answer{"find_table", `{"party":4,"time":"19:30"}`}, s.answer(parse(t, `{"messages": [%s], "tools": %s}`, asked, tools)))
	assert.Equal(t, answer{text: s.Turns[2].Reply}, s.answer(parse(t, `{"messages": [%s, %s], "tools": %s}`, asked, result, tools)))
}

func TestTokensLoseNothing(t *testing.T) {
	assert.Equal(t, []string{`{"`, "slots", `":{"`, "time", `":"`, "19", ":", "30", `"},"`, "reply", `":"`, "Of", " course", `."}`},
		tokens(`{"slots":{"time":"19:30"},"reply":"Of course."}`))
	assert.Equal(t, Restaurant, strings.Join(tokens(Restaurant), ""))
}

// consent is a call of one turn, in which each event comes a second after the last.
func consent(t *testing.T, events ...string) *Call {
	s := restaurant(t)
	s.Turns = s.Turns[3:]
	c := &Call{Script: s, Setup: Setup{Contestant: "one", Speed: Speeds[0]}}
	for i, e := range events {
		kind, text, _ := strings.Cut(e, "=")
		c.add(Event{At: float64(i + 1), Kind: kind, Text: text})
	}
	return c
}

func TestAWaitEndsAtTheReplyAndACallMustKeepToItsScript(t *testing.T) {
	const charge, book = Sent + "=POST /charges", Sent + "=POST /bookings"
	const filler, first, rest = Said + "=One moment. ", Said + "=You", Said + "='re booked, and your reference is JUN5. See you tonight!"
	c := consent(t, Speaking, Quiet, Final, charge, filler, book, first, rest)
	for _, text := range []string{"one two three", "one two four"} {
		c.asked(time.Unix(3, 0), parse(t, `{"messages": [{"role": "user", "content": %q}]}`, text))
	}
	report, err := NewReport([]*Call{c}, Quiet)
	require.NoError(t, err)
	assert.Contains(t, report.Tables(), "| Consent in a sentence, two writes: model's words | 5000 ms |")
	assert.Contains(t, report.Tables(), "| Prompt tokens (not cached): model's words | 12 (6) |")

	for want, events := range map[string][]string{
		"POST /charges was sent early or twice":  {Speaking, charge, Final, book, first, rest},
		"POST /bookings was sent early or twice": {Speaking, Final, charge, book, book, first, rest},
		"POST /bookings was not sent":            {Speaking, Final, charge, first, rest},
		"the caller did not hear":                {Speaking, Final, charge, book, filler, first},
		"took 0 of the 1 turns":                  {},
	} {
		_, err := NewReport([]*Call{consent(t, events...)}, Final)
		assert.ErrorContains(t, err, want)
	}
}

func TestAScriptThatTheModelCouldNotFollowIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"no x-script":                   "persona: none",
		"turn 2 must begin with a word": strings.Replace(Restaurant, "Great, my", "Before that, my", 1),
		"turn 3 needs a reply, and its": strings.Replace(Restaurant, "at: four", "at: five", 1),
	} {
		_, err := ParseScript(text)
		assert.ErrorContains(t, err, want)
	}
}
