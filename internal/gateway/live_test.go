package gateway_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

var (
	silencePolicy = []string{"linger: 0,", `linger: 0, silence: {prompts: ["Still there, {{ session.caller or 'friend' }}?", ""], then: shop.bye},`}
	transfers     = []string{"outcome: booked,", `outcome: booked, handover: true, transfer: "{{ env.DESK }}",`, "env: {", `env: {DESK: "+15555550199", `}
	// paidLine has the webhook lead to a checkpoint with a line.
	paidLine = []string{"{tool: receipt}", "{tool: receipt, on: {ok: shop.paid}}", "      - {id: bye,", "      - {id: paid, say_verbatim: Your payment is in.}\n      - {id: bye,"}
)

func TestLiveCall(t *testing.T) {
	r := newRig(t, setup{edits: transfers})
	l := r.connect(wire.Start{Playbook: "shop", Session: wire.Session{Caller: "+15555550123"}})
	require.Equal(t, greeting, l.hears())
	l.says("a repair").hears()
	require.Equal(t, bookedAndMore, l.says("yes").hears())
	require.Equal(t, goodbye, l.says("bye").hears())
	action := l.closes()
	require.Equal(t, wire.ActionTransfer, action.Kind)
	require.Equal(t, "+15555550199", action.To)
	require.Equal(t, `Caller: +15555550123. Last said: "a repair"; "yes"; "bye". Succeeded: booking. Reached: shop.more.`, action.Summary)
	r.wrote(1)
	require.Equal(t, action, r.live().closes(), "a loop that missed the action gets it again, and no words")
}

func TestLiveLateResultComesUnprompted(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: holdSoon})
	l := r.live()
	l.hears()
	for l.says("a repair"); !strings.Contains(l.hears(), "Shall I book"); {
	}
	require.Equal(t, holdLine, l.says("yes").hears())
	r.untilToolRuns()
	l.write(wire.LiveIn{Type: wire.LiveSilence})
	require.Equal(t, holdLine, l.hears(), "it is the caller who is waiting")
	r.release()
	require.Equal(t, bookedAndMore, l.hears())
	r.wrote(1)
}

func TestLiveQuestionDuringASlowToolIsAnswered(t *testing.T) {
	for name, test := range map[string]struct {
		edits []string
		want  string
	}{
		"before a fixed line":   {[]string{"guidance: Ask whether they need more.", "say_verbatim: More?"}, booked + " Parking is free. More?"},
		"before the last words": {endsOnBook, "Parking is free. " + booked + " " + goodbye},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true, edits: test.edits, script: func(req fakemodel.Request) fakemodel.Reply {
				if strings.HasSuffix(req.LastUser(), "parking?") {
					return fakemodel.Reply{Text: "Parking is free."}
				}
				return fakemodel.Reply{Text: reply(req)}
			}})
			l := r.liveAtConfirm().says("yes")
			r.untilToolRuns()
			l.next(wire.LiveFlush)
			l.cutsIn("").says("parking?")
			r.untilHeard("parking?")
			r.release()
			require.Equal(t, test.want, l.hears())
			r.wrote(1)
		})
	}
}

func TestLiveYesOverAResultAnswersNothing(t *testing.T) {
	r := newRig(t, setup{})
	l := r.liveAtConfirm()
	require.Equal(t, bookedAndMore, l.says("yes").listens())
	require.Equal(t, bookedAndMore, l.cutsIn("You are").says("yes").hears())
	r.wrote(1)
	l.says("yes").hears()
	r.wrote(2)
}

func TestLiveYesOverAFixedQuestionAnswersNothing(t *testing.T) {
	for name, over := range map[string]func(*loop){
		"reported first": func(l *loop) { l.cutsIn("I heard a repair. That is").says("yes") },
		"crossed": func(l *loop) {
			l.says("yes").next(wire.LiveStop)
			l.plays(true, "I heard a repair. That is")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{edits: asksFixedQuestion})
			l := r.live()
			l.hears()
			require.Contains(t, l.says("a repair").listens(), fixedQuestion)
			over(l)
			require.Equal(t, fixedQuestion, l.hears())
			r.wrote(0)
			require.Equal(t, bookedAndMore, l.says("yes").hears())
		})
	}
}

func TestLiveYesWhoseTranscriptLagsBehindTheCallersVoice(t *testing.T) {
	r := newRig(t, setup{})
	l := r.liveAtConfirm()
	for _, speaking := range []bool{true, false, true} {
		l.write(wire.LiveIn{Type: wire.LiveSpeaking, Speaking: speaking})
	}
	l.says("yes").next(wire.LiveFlush)
	require.Empty(t, l.text, "the filler talks over them")
	r.untilHeard("yes")
	require.Never(t, func() bool { return r.writes.Load() > 0 }, 300*time.Millisecond, 10*time.Millisecond)
	require.Equal(t, "Shall I book it?", l.says("no wait").hears())
	require.Contains(t, r.utterances(), "yes no wait")
	r.wrote(0)
}

func TestLiveGreetingThatIsTalkedOverIsDropped(t *testing.T) {
	l := newRig(t, setup{}).live()
	l.listens()
	require.Equal(t, "Shall I book it?", l.cutsIn("Welcome").says("a repair").hears())
}

func TestLiveReplyThatANoiseCutIsSaidAgain(t *testing.T) {
	l := newRig(t, setup{edits: endsOnBook}).liveAtConfirm()
	l.says("yes").listens()
	require.Equal(t, goodbye, l.cutsIn("you are booked and your reference is r7 good").hears())
	require.Equal(t, wire.Action{Kind: wire.ActionHangup}, l.closes())
}

func TestLiveYesTakenBack(t *testing.T) {
	judged := make(chan struct{})
	r := newRig(t, setup{director: func(req fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(req.LastUser(), `"yes"`) {
			<-judged
		}
		return fakemodel.Reply{Text: verdict(req)}
	}})
	l := r.liveAtConfirm().says("yes")
	r.untilHeard("yes")
	// The verdict on the yes comes while the caller is speaking again.
	l.write(wire.LiveIn{Type: wire.LiveSpeaking, Speaking: true})
	l.next(wire.LiveFlush)
	close(judged)
	require.Never(t, func() bool { return r.writes.Load() > 0 }, 300*time.Millisecond, 10*time.Millisecond)
	require.Equal(t, "Shall I book it?", l.says("no wait").hears())
	require.Contains(t, r.utterances(), "yes no wait")
	r.wrote(0)
}

func TestLiveWordsThatCrossAReplyStopIt(t *testing.T) {
	r := newRig(t, setup{})
	l := r.liveAtConfirm()
	l.says("yes").listens()
	crossed := l.reply.Reply
	require.Equal(t, crossed, l.says("hello?").next(wire.LiveStop).Reply)
	require.Equal(t, bookedAndMore, l.plays(true, "").hears())
	r.wrote(1)
}

func TestLiveKeypad(t *testing.T) {
	r := newRig(t, setup{})
	l := r.live()
	l.hears()
	for _, keys := range []string{"12#", "7"} {
		for _, key := range keys {
			l.write(wire.LiveIn{Type: wire.LiveKeypad, Digits: string(key)})
		}
		require.Equal(t, "I heard "+strings.TrimSuffix(keys, "#")+".", l.hears())
	}
	require.Equal(t, []string{"12", "7"}, r.utterances())
}

func TestLiveSilence(t *testing.T) {
	l := newRig(t, setup{edits: silencePolicy}).connect(wire.Start{Playbook: "shop", Session: wire.Session{Caller: "Ada"}})
	l.hears()
	l.write(wire.LiveIn{Type: wire.LiveSilence})
	require.Equal(t, "Still there, Ada?", l.hears())
	for second := l.write(wire.LiveIn{Type: wire.LiveSilence}); l.next(wire.LiveAck).ID != second; {
	}
	l.write(wire.LiveIn{Type: wire.LiveSilence})
	require.Equal(t, goodbye, l.hears(), "an empty prompt says nothing")
	require.Equal(t, wire.ActionHangup, l.closes().Kind)
}

func TestLiveWebhookIsAnnounced(t *testing.T) {
	r := newRig(t, setup{edits: paidLine})
	l := r.live()
	l.hears()
	r.post("/"+r.id+"/webhooks/paid", `{"amount": 5}`)
	require.Equal(t, "Your payment is in.", l.hears())
}

func TestLiveHangUp(t *testing.T) {
	r := newRig(t, setup{})
	l := r.liveAtConfirm()
	for id := l.write(wire.LiveIn{Type: wire.LiveHangup}); l.next(wire.LiveAck).ID != id; {
	}
	result, err := r.session.Result(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, wire.OutcomeHangup, result.Outcome)
}

func TestLiveResumes(t *testing.T) {
	for name, drop := range map[string]func(*loop) (heard string){
		"before the words are stored": func(l *loop) string { l.reconnect(); l.release(); return "" },
		"while the tool runs":         func(l *loop) string { l.untilToolRuns(); l.reconnect(); l.release(); return "" },
		"after the first line": func(l *loop) string {
			for l.release(); !strings.Contains(l.text, booked); {
				l.next(wire.LiveWords)
			}
			heard := l.text
			l.reconnect()
			l.plays(false, heard)
			return withoutFillers(heard)
		},
		"inside the model's words": func(l *loop) string {
			for l.release(); !strings.Contains(l.text, "Anything"); {
				l.next(wire.LiveWords)
			}
			heard := l.text
			l.plays(false, heard).reconnect()
			return withoutFillers(heard)
		},
		"with the whole reply playing": func(l *loop) string { l.release(); l.listens(); l.reconnect(); return "" },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true})
			l := r.liveAtConfirm().says("yes")
			heard := drop(l)
			require.Equal(t, bookedAndMore, strings.TrimSpace(heard+" "+l.hears()))
			l.reconnect()
			require.Equal(t, goodbye, l.says("bye").hears(), "nothing is said twice")
			require.Equal(t, []string{"a repair", "yes", "bye"}, r.utterances())
			r.wrote(1)
		})
	}
}

func TestLiveAgentAsksForApproval(t *testing.T) {
	r := newRig(t, setup{file: "testdata/agents.yaml", script: refunds})
	l := r.live()
	require.Equal(t, "Hello. How can I help?", l.hears())
	require.Contains(t, l.says("refund me").hears(), "I need your approval")
	r.wrote(0)
	l.says("yes").hears()
	r.wrote(1)
}

func TestLiveRefusals(t *testing.T) {
	r := newRig(t, setup{})
	r.refuses("426 WebSocket", http.MethodGet, "/v1/sessions/"+r.id+"/live", "")
	l := r.live()
	l.hears()
	for want, m := range map[string]wire.LiveIn{
		"the type is": {Type: "shout"}, "digits": {Type: wire.LiveKeypad, Digits: "x"}, "mark": {Type: wire.LivePlayed, Mark: "?"},
		"256 KiB": {Type: wire.LiveTranscript, Final: true, Text: strings.Repeat("a", 300<<10)},
	} {
		id := l.write(m)
		refusal := l.next(wire.LiveError)
		require.Contains(t, string(refusal.Error), want)
		require.Equal(t, id, refusal.ID)
	}
	require.Equal(t, "I heard hello.", l.says("hello").hears(), "the call goes on")

	for want, playbook := range map[string]string{"first message": "", "runs the playbook": "other"} {
		l := r.connect(wire.Start{Playbook: playbook})
		require.Contains(t, string(l.next(wire.LiveError).Error), want)
		_, err := l.read()
		require.Equal(t, websocket.StatusPolicyViolation, websocket.CloseStatus(err))
	}
}

// Listeners ask only when the session has changed, so the queries are bounded however long they wait.
func TestListenersDoNotPoll(t *testing.T) {
	var queries, polls atomic.Int32
	r := newRig(t, setup{intercept: func(ctx context.Context, request any, send func(context.Context) error) error {
		switch request.(type) {
		case *workflowservice.QueryWorkflowRequest:
			queries.Add(1)
		case *workflowservice.GetWorkflowExecutionHistoryRequest:
			polls.Add(1)
		}
		return send(ctx)
	}})
	l := r.live()
	l.hears()
	events := r.listen("")
	events.until(func(e wire.Event) bool { return e.SpokeFromVersion > 0 })
	// A key's pause lets two seconds go by.
	l.write(wire.LiveIn{Type: wire.LiveKeypad, Digits: "1"})
	before := queries.Load()
	l.next(wire.LiveWords)
	require.Less(t, queries.Load()-before, int32(8), "two polling listeners would have asked 16 times")
	require.Positive(t, polls.Load())
	events.until(func(e wire.Event) bool { return e.Text == "1" })
}

func TestLiveFirstWordsOverTheGreetingAct(t *testing.T) {
	for words, want := range map[string]string{"yes, on Monday": booked + " More?", "yes": "Which day?"} {
		t.Run(words, func(t *testing.T) {
			r := newRig(t, setup{
				edits: append([]string{greeting, "Which day?\n        slots: {day: {}}", "data.ref }}.", "data.ref }}. More?"}, softToBook...),
				director: func(req fakemodel.Request) fakemodel.Reply {
					if strings.Contains(req.LastUser(), "Monday") {
						return fakemodel.Reply{Text: `{"slots": {"day": "Monday"}, "advance": "shop.book"}`}
					}
					return fakemodel.Reply{Text: verdict(req)}
				},
			})
			l := r.live()
			l.listens()
			require.Equal(t, want, l.cutsIn("Which").says(words).hears(), "and no model adds to a fixed question")
		})
	}
}
