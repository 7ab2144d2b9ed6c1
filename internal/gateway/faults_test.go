package gateway_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
)

const (
	bookedAndMore = booked + " Anything else?"
	farewell      = "Goodbye."
	holdLine      = talker.DefaultHoldLine
)

var (
	holdSoon = []string{"hold_timeout: 60", "hold_timeout: 0.3"}
	// softToBook lets the soft checkpoint lead straight to the booking.
	softToBook = []string{"to: shop.confirm}", "to: shop.book}"}
	endsOnBook = []string{"judge: expr, to: shop.more", "judge: expr, to: shop.bye"}
)

func TestCutInWhileTheBookingRuns(t *testing.T) {
	r := newRig(t, setup{slowTool: true})
	c := r.atConfirm().says("yes")
	req := c.send()
	r.untilToolRuns()
	req.hangUp()
	r.release()
	r.untilIdle()

	c = c.says("hello?")
	require.Equal(t, bookedAndMore, c.must())
	require.Equal(t, "Anything else?", c.played(bookedAndMore).says("hm").must(), "the result is said once")
	require.EqualValues(t, 1, r.writes.Load())
}

func TestCutInAfterTheResultWasStreamed(t *testing.T) {
	r := newRig(t, setup{})
	c := r.atConfirm().says("yes")
	require.Equal(t, bookedAndMore, c.must())
	require.Equal(t, bookedAndMore, c.played(filler+" You are").says("hello?").must())
	require.EqualValues(t, 1, r.writes.Load())
}

func TestCutInOnABookingThatEndsTheCall(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: endsOnBook})
	c := r.atConfirm().says("yes")
	req := c.send()
	r.untilToolRuns()
	req.hangUp()
	r.release()
	_, err := r.session.Result(t.Context())
	require.NoError(t, err)

	c = c.says("hello?")
	require.Equal(t, booked+" "+goodbye, c.must())
	require.Equal(t, farewell, c.played(booked+" "+goodbye).says("thanks").must())
}

func TestOneRequestThreeTimesToTwoReplicas(t *testing.T) {
	for name, test := range map[string]struct {
		edits []string
		want  string
	}{"call goes on": {nil, bookedAndMore}, "call ends": {endsOnBook, booked + " " + goodbye}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true, edits: test.edits})
			c := r.atConfirm().says("yes")
			var requests []*request
			for i := range 3 {
				if c.replica = i % 2; i == 2 {
					r.untilToolRuns()
				}
				requests = append(requests, c.send())
			}
			<-requests[2].pieces // its filler
			r.release()
			for _, req := range requests {
				require.Equal(t, test.want, c.finish(req))
			}
			require.Equal(t, test.want, c.must(), "a late retry gets the same reply")
			require.EqualValues(t, 1, r.writes.Load())
			require.Equal(t, []string{"I need a repair", "yes"}, r.utterances())
		})
	}
}

func TestAGrowingTranscriptActsOnce(t *testing.T) {
	for name, between := range map[string]func(*rig, *request){
		"400 ms later":        func(r *rig, _ *request) { time.Sleep(400 * time.Millisecond) },
		"while the tool runs": func(r *rig, _ *request) { r.untilToolRuns() },
		"after the reply":     func(r *rig, first *request) { r.release(); r.call().finish(first) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true})
			c := r.atConfirm()
			first := c.says("yes go").send()
			r.until("the session has the first", func() bool {
				view, err := r.session.Speech(t.Context())
				return err == nil && view.Recent[len(view.Recent)-1].Position == 2
			})
			between(r, first)
			c.replica = 1 - c.replica
			second := c.says("yes go ahead").send()
			if name != "after the reply" {
				r.untilHeard("yes go ahead")
			}
			r.release()
			require.Equal(t, bookedAndMore, c.finish(second))
			c.finish(first)
			require.EqualValues(t, 1, r.writes.Load())
		})
	}
}

func TestAYesTakenBackDoesNothing(t *testing.T) {
	for name, takeBack := range map[string]func(call) call{
		"revised": func(c call) call { return c.says("yes no wait") },
		"split":   func(c call) call { return c.says("yes").says("no wait") },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{talker: talker.Options{Settle: 10 * time.Second}})
			c := r.atConfirm()
			first := c.says("yes").send()
			r.untilHeard("yes")
			c.replica = 1 - c.replica
			require.Equal(t, "Shall I book it?", takeBack(c).must())
			require.Equal(t, "Shall I book it?", c.finish(first))
			require.Equal(t, "Shall I book it?", c.says("yes").must(), "a stray retry of the yes")
			require.Equal(t, "shop.confirm", r.untilIdle().Checkpoint)
			require.Zero(t, r.writes.Load())
		})
	}
}

func TestAWriteWaitsOutTheDefaultSettlingDelay(t *testing.T) {
	r := newRig(t, setup{})
	c, began := r.atConfirm(), time.Now()
	req := c.says("yes").send()
	r.untilToolRuns()
	require.GreaterOrEqual(t, time.Since(began), 500*time.Millisecond)
	c.finish(req)
}

func TestTheFillerEndsInThePlatformsMarker(t *testing.T) {
	for name, test := range map[string]struct {
		identify func(id string) option.RequestOption
		want     string
	}{
		"vapi": {func(id string) option.RequestOption { return option.WithJSONSet("call.id", id) }, "Just a second. <flush />"},
		"elevenlabs": {func(id string) option.RequestOption {
			return option.WithJSONSet("elevenlabs_extra_body.session_id", id)
		}, "Just a second... "},
		"livekit":   {func(id string) option.RequestOption { return option.WithHeader("X-LiveKit-Room-ID", id) }, "Just a second. "},
		"by header": {func(string) option.RequestOption { return option.WithHeader("X-Offstage-Platform", "livekit") }, "Just a second. <flush />"},
		"pipecat":   {func(id string) option.RequestOption { return option.WithJSONSet("user", id) }, "Just a second. "},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true})
			c := r.atConfirm()
			if name != "by header" {
				c.options = nil
			}
			c.options = append(c.options, test.identify(r.id))
			req := c.says("yes").send()
			require.Equal(t, test.want, <-req.pieces)
			r.release()
			require.Equal(t, bookedAndMore, c.finish(req))
		})
	}
}

func TestAVeryLongTool(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: holdSoon})
	c := r.atConfirm()
	events := r.listen("")
	c = c.says("yes")
	require.Equal(t, holdLine, c.must())
	r.untilToolRuns()

	c = c.played(holdLine).says("is it done?")
	require.Equal(t, holdLine, c.must(), "nothing claims success yet")
	status, state := r.rest(http.MethodGet, "/"+r.id, "")
	require.Equal(t, http.StatusOK, status)
	require.Contains(t, state, `"busy":true`)

	r.release()
	events.until(func(e wire.Event) bool { return e.Text == booked })
	require.Equal(t, "shop.more", r.untilIdle().Checkpoint)
	require.Equal(t, bookedAndMore, c.played(holdLine).must(), "asking again with no new words gets the result")
	require.EqualValues(t, 1, r.writes.Load())
}

// hears reads a reply that is still open, up to some words.
func (req *request) hears(t *testing.T, want string) {
	t.Helper()
	heard := ""
	for piece := range req.pieces {
		if heard += piece; strings.Contains(heard, want) {
			return
		}
	}
	require.Fail(t, "the reply ended first", "%q lacks %q: %v", heard, want, req.err)
}

func TestASoftCheckpointDoesNotWait(t *testing.T) {
	r := newRig(t, setup{slowDirector: true})
	c := r.call()
	c = c.played(c.must()).says("hello")
	req := c.send()
	req.hears(t, "I heard hello.")
	r.release()
	require.Empty(t, c.finish(req), "the turn led nowhere")
	require.Equal(t, "I heard more.", c.played("I heard hello.").says("more").must())
	require.Equal(t, []string{"hello", "more"}, r.utterances())
}

func TestASoftTurnIntoAPipelineClaimsNothing(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: append([]string{"pipeline: book\n", "pipeline: book\n        gate: soft\n"}, softToBook...)})
	c := r.call()
	c = c.played(c.must()).says("yes")
	first := c.send()
	first.hears(t, "I heard yes.")
	r.untilToolRuns()
	first.hangUp()
	second := c.played("I heard yes.").says("is it done?").send()
	second.hears(t, "I am on it.")

	r.release()
	require.Equal(t, bookedAndMore, c.finish(second))
}

func TestAStreamedSoftReplyStaysOpenForTheResult(t *testing.T) {
	r := newRig(t, setup{slowDirector: true, edits: softToBook})
	c := r.call()
	c.options = []option.RequestOption{option.WithJSONSet("call.id", r.id)}
	c = c.played(c.must()).says("yes")
	req := c.send()
	heard := ""
	for piece := range req.pieces {
		if heard += piece; strings.HasSuffix(heard, "<flush />") {
			break
		}
	}
	require.Equal(t, "I heard yes. <flush />", heard)
	r.release()
	require.Equal(t, bookedAndMore, c.finish(req))
	require.Equal(t, "I heard yes. "+bookedAndMore, c.must(), "a retry")
	require.Equal(t, "Anything else?", c.played("I heard yes. "+bookedAndMore).says("hm").must())
}

func TestAYesCannotAnswerAQuestionThatWasNotHeard(t *testing.T) {
	const question = "You are booked, and your reference is R7. Book another?"
	r := newRig(t, setup{slowTool: true, edits: append([]string{"data.ref }}.", "data.ref }}. Book another?"}, holdSoon...)})
	c := r.atConfirm().says("yes")
	require.Equal(t, holdLine, c.must())
	r.release()
	r.untilIdle()

	c = c.played(holdLine).says("yes, I will hold")
	reply := c.must()
	require.Contains(t, reply, question)
	r.untilIdle()
	require.EqualValues(t, 1, r.writes.Load())
	if strings.HasSuffix(reply, holdLine) { // the turn took longer than this playbook waits
		c = c.played(reply)
		reply = c.must()
	}
	c.played(reply).turn("yes")
	r.untilIdle()
	require.EqualValues(t, 2, r.writes.Load())
}

func TestReconnectWithAnEmptyHistory(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: softToBook})
	c := r.call()
	require.Equal(t, greeting, c.must())
	require.Equal(t, greeting, c.must(), "a retry of the opening")
	dropped := c.played(greeting).says("yes").send()
	r.untilToolRuns()
	dropped.hangUp()
	r.until("the gateway has let go", func() bool { _, err := dropped.rest(); return err != nil })
	r.release()
	r.untilIdle()

	require.Equal(t, bookedAndMore, c.must())
	require.Equal(t, bookedAndMore, c.must())
	require.Contains(t, r.fake.Requests()[len(r.fake.Requests())-1].System, "without greeting them again")

	// This is the first message again, in the same words, and it is a new turn.
	c = c.played(bookedAndMore).says("yes")
	require.Equal(t, bookedAndMore, c.must())
	require.Equal(t, bookedAndMore, c.must())
	require.Equal(t, []string{"yes", "yes"}, r.utterances())
	require.EqualValues(t, 2, r.writes.Load())
}

func TestAnEndedCallNeverStartsAgain(t *testing.T) {
	r := newRig(t, setup{})
	c := r.atConfirm()
	_, err := r.session.Send(t.Context(), wire.Input{Kind: wire.KindEnd})
	require.NoError(t, err)
	_, err = r.session.Result(t.Context())
	require.NoError(t, err)
	before, err := r.session.Describe(t.Context())
	require.NoError(t, err)

	for _, again := range []call{c.says("yes"), r.call(), r.call().says("yes")} {
		refusal := again.refused()
		require.Equal(t, http.StatusGone, refusal.StatusCode)
		require.Equal(t, "session_ended", refusal.Code)
	}
	status, _ := r.rest(http.MethodPost, "", `{"id": "`+r.id+`", "playbook": "shop"}`)
	require.Equal(t, http.StatusGone, status)
	after, err := r.session.Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, before.RunID, after.RunID)
}

func TestTheLastWordsAreOnlyForWhoeverMissedThem(t *testing.T) {
	for _, linger := range []string{"linger: 0", "linger: 60"} {
		t.Run(linger, func(t *testing.T) {
			r := newRig(t, setup{edits: append([]string{"linger: 0", linger}, endsOnBook...)})
			c := r.atConfirm().says("yes")
			for range 2 {
				require.Equal(t, booked+" "+goodbye, c.must())
			}
			for _, late := range []call{c.played(booked + " " + goodbye).says("hello"), r.call().says("hello")} {
				require.Equal(t, farewell, late.must())
			}
			require.Equal(t, http.StatusGone, r.call().refused().StatusCode, "a new call under an old id")
		})
	}
}
