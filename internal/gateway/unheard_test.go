package gateway_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

var softMore = []string{"- id: more\n", "- id: more\n        gate: soft\n"}

// only returns the call with a history of one message.
func (c call) only(text string) call {
	c.history = nil
	return c.says(text)
}

func (r *rig) wrote(want int) {
	r.t.Helper()
	r.untilIdle()
	require.EqualValues(r.t, want, r.writes.Load())
}

func TestAYesAfterTheHoldLineAnswersNothing(t *testing.T) {
	for name, edits := range map[string][]string{"hard": holdSoon, "soft": append(softMore, holdSoon...)} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true, edits: edits})
			c := r.atConfirm().turn("yes")
			r.untilToolRuns()
			r.release()
			r.untilIdle()

			c = c.says("yes, fine")
			reply := c.must()
			r.wrote(1)
			if strings.HasSuffix(reply, holdLine) { // the turn took longer than this playbook waits
				c = c.played(reply)
				reply = c.must()
			}
			require.Contains(t, reply, "Anything else?")
			c.played(reply).turn("yes")
			r.wrote(2)
		})
	}
}

func TestASecondYesWhileTheToolRunsAnswersNothing(t *testing.T) {
	r := newRig(t, setup{slowTool: true})
	c := r.atConfirm().says("yes")
	first := c.send()
	r.untilToolRuns()
	first.hangUp()
	c = c.says("yes I said")
	second := c.send()
	r.untilHeard("yes I said")
	r.release()
	require.Equal(t, bookedAndMore, c.finish(second))
	r.wrote(1)
	c.played(bookedAndMore).turn("yes")
	r.wrote(2)
}

func TestAYesToAQuestionThatWasCutOff(t *testing.T) {
	for name, test := range map[string]struct {
		edits  []string
		played string
	}{"early": {nil, "You are boo"}, "before the question": {nil, booked}, "soft": {softMore, booked}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{edits: test.edits})
			c := r.atConfirm().says("yes")
			require.Equal(t, bookedAndMore, c.must())
			c = c.played(test.played).says("yes")
			require.Equal(t, bookedAndMore, c.must())
			r.wrote(1)
			c.played(bookedAndMore).turn("yes")
			r.wrote(2)
		})
	}
}

const fixedQuestion = "That is 40 dollars. May I charge it?"

var asksFixedQuestion = []string{"guidance: Ask whether to book.", "say_verbatim: " + fixedQuestion}

func TestAYesToAFixedQuestionThatWasCutOff(t *testing.T) {
	for name, played := range map[string]string{"unplayed": "", "in part": "I heard a repair. That is"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{edits: asksFixedQuestion})
			c := r.call()
			c = c.played(c.must()).says("a repair")
			require.Equal(t, "I heard a repair. "+fixedQuestion, c.must())
			c = c.played(played).says("yes")
			require.Equal(t, fixedQuestion, c.must())
			r.wrote(0)
			require.Equal(t, bookedAndMore, c.played(fixedQuestion).says("yes").must())
		})
	}
}

func TestAYesAfterAStreamedSoftResultActs(t *testing.T) {
	r := newRig(t, setup{edits: append(softMore, softToBook...)})
	r.call().turn("yes").turn("yes").turn("yes")
	r.wrote(3)
}

func TestAskingAgainGetsWhatASoftTurnLedTo(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: append(holdSoon, softToBook...)})
	c := r.call()
	c = c.played(c.must()).says("yes")
	reply := c.whole()
	require.Equal(t, "I heard yes. "+holdLine, reply)
	c = c.played(reply)
	r.release()
	r.wrote(1)
	require.Equal(t, bookedAndMore, c.must())
	c.played(bookedAndMore).turn("yes")
	r.wrote(2)
}

func TestLastWordsThatNoReplyHasSaid(t *testing.T) {
	for name, next := range map[string]func(call) call{
		"full":         func(c call) call { return c.played("I heard yes.").says("did it work") },
		"reworded":     func(c call) call { return c.played("Sure thing.").says("did it work") },
		"last message": func(c call) call { return c.only("did it work") },
		"reconnected":  func(c call) call { return c.call() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true, edits: slices.Concat(endsOnBook, softToBook, holdSoon)})
			c := r.call()
			c = c.played(c.must()).says("yes")
			require.Equal(t, "I heard yes. "+holdLine, c.whole())
			r.release()
			require.True(t, r.untilIdle().Ended)

			for range 2 {
				require.Equal(t, booked+" "+goodbye, next(c).must())
			}
			for _, late := range []call{c, c.only("hello"), next(c).played("Sure thing.").says("hello")} {
				require.Equal(t, farewell, late.must())
			}
		})
	}
}

func TestAHistoryWithoutOurSideShowsNoCut(t *testing.T) {
	r := newRig(t, setup{})
	c := r.atConfirm()
	require.Equal(t, bookedAndMore, c.only("yes").must())
	require.Equal(t, "Anything else?", c.only("hm").must())
	require.Equal(t, goodbye, c.only("bye").must())
	require.Equal(t, farewell, c.only("hello").must())
}

func TestReconnectAfterOnlyTheGreeting(t *testing.T) {
	r := newRig(t, setup{script: func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "Where were we?"} }})
	c := r.call()
	require.Equal(t, greeting, c.must())
	r.untilIdle()
	time.Sleep(1500 * time.Millisecond) // time is all that tells this from a retry
	for range 2 {
		require.Equal(t, "Where were we?", c.must())
	}
}

func TestASilentModelGetsOneFiller(t *testing.T) {
	r := newRig(t, setup{
		edits:  append([]string{"hold_timeout: 60", "hold_timeout: 4"}, softToBook...),
		script: func(fakemodel.Request) fakemodel.Reply { <-t.Context().Done(); return fakemodel.Reply{} },
	})
	c := r.call()
	var heard string
	for piece := range c.played(c.must()).says("hm").send().pieces {
		heard += piece
	}
	require.Equal(t, filler+" "+talker.DefaultApology, strings.TrimSpace(heard))
}
