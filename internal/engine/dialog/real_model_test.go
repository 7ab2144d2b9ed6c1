package dialog_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/client/wire"
)

// realModel is the model that OFFSTAGE_TEST_MODEL names, for scoring a prompt.
// A score is for comparing two wordings, so a low one is no failure.
func realModel(t *testing.T) model.Model {
	name := os.Getenv("OFFSTAGE_TEST_MODEL")
	if name == "" {
		t.Skip("set OFFSTAGE_TEST_MODEL to PROVIDER/NAME")
	}
	spec, err := model.ParseSpec(name)
	require.NoError(t, err)
	m, err := provider.Open(spec)
	require.NoError(t, err)
	return m
}

// bookingAt is the booking example at details or consent, on Monday, 7 January 2030.
func bookingAt(t *testing.T, checkpoint string) *call {
	book, err := os.ReadFile("../../../examples/booking/booking.yaml")
	require.NoError(t, err)
	c := newCall(t, strings.ReplaceAll(string(book), "${BOOKING_URL}", "http://booking.test"))
	c.now, c.answer = c.now.Add(-12*time.Hour), answers(200, `{"id": "H1", "deposit": 20, "reference": "JUN-1"}`)
	if c.start(); checkpoint == "consent" {
		c.Apply(says("Two of us, tomorrow at six.", wire.Verdict{Slots: wire.Values{"party": 2, "date": "tomorrow", "time": "6pm"}, Advance: "booking.hold"}))
	}
	return c
}

// A verdict is right if it leaves the call at the right checkpoint, with the right slots.
func TestARealDirector(t *testing.T) {
	director := realModel(t)
	const held = `{"date":"2030-01-08","party":2,"time":"18:00"}`
	turns := []struct{ from, text, to, slots string }{
		{"details", "A table for two, tomorrow at six in the evening.", "consent", held},
		{"details", "Four of us on January 12th at 8:30 pm, please.", "consent", `{"date":"2030-01-12","party":4,"time":"20:30"}`},
		{"details", "Hello, I'd like to book a table.", "details", `{}`},
		{"details", "There will be three of us.", "details", `{"party":3}`},
		{"details", "Do you have anything tomorrow?", "details", `{"date":"2030-01-08"}`},
		{"details", "Can I speak to a person?", "person", `{}`},
		{"details", "Never mind, I don't want a table after all.", "goodbye", `{}`},
		{"consent", "Yes, please go ahead.", "booked", held},
		{"consent", "Sure, that's fine.", "booked", held},
		{"consent", "Is the deposit refundable?", "consent", held},
		{"consent", "Actually, could we come on another day?", "details", held},
		{"consent", "No, forget it. I don't want the table.", "goodbye", held},
	}
	right, charged, tokens := 0, 0, 0
	for _, turn := range turns {
		asking, c := bookingAt(t, turn.from), bookingAt(t, turn.from)
		asking.Apply(wire.Input{Kind: wire.KindUtterance, Text: turn.text})
		answer, err := director.Generate(t.Context(), asking.prompts[0], nil)
		verdict, malformed := wire.ParseVerdict(answer.Text)
		if malformed == nil {
			c.Apply(says(turn.text, *verdict))
		}
		at, slots := c.State().Checkpoint, map[string]any{}
		for name, slot := range c.State().Slots {
			slots[name] = slot.Value
		}
		ok := malformed == nil && at == "booking."+turn.to && asJSON(slots) == "["+turn.slots+"]"
		if tokens += answer.OutputTokens; ok {
			right++
		} else if at == "booking.booked" {
			charged++
		}
		t.Logf("right=%t error=%v %q: %s", ok, err, turn.text, answer.Text)
	}
	t.Logf("%d of %d are right, and %d charged a caller who had not agreed; %d tokens each", right, len(turns), charged, tokens/len(turns))
}
