package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

func TestAPickedToolsResultIsTold(t *testing.T) {
	for _, slow := range []bool{false, true} {
		t.Run(fmt.Sprint("slow ", slow), func(t *testing.T) {
			edits := []string{"gate: soft", "gate: soft\n        tools: [book]"}
			if slow {
				edits = append(edits, holdSoon...)
			}
			r := newRig(t, setup{
				slowTool: slow, edits: edits,
				director: func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: `{"call": {"tool": "book"}}`} },
				script: func(req fakemodel.Request) fakemodel.Reply {
					if strings.Contains(req.System, "R7") {
						return fakemodel.Reply{Text: "It is R7."}
					}
					return fakemodel.Reply{Text: "Let me look."}
				},
			})
			c := r.call()
			c = c.played(c.must()).says("which is it?")
			reply := c.must()
			if slow {
				require.Equal(t, "Let me look. "+holdLine, reply)
				r.release()
				r.untilIdle()
				view, err := r.session.Speech(t.Context())
				require.NoError(t, err)
				require.True(t, view.Untold)
				reply = "Let me look. " + c.played(reply).must()
			}
			require.Equal(t, "Let me look. It is R7.", reply)
			view, err := r.session.Speech(t.Context())
			require.NoError(t, err)
			require.False(t, view.Untold)
		})
	}
}

func TestAReplyStaysOpenWhereNothingCouldFollowIt(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: holdSoon})
	c := r.call()
	c.options = []option.RequestOption{option.WithJSONSet("call.id", r.id)}
	c = c.played(c.must()).turn("a repair").says("yes")
	req := c.send()
	req.hears(t, holdLine+" <flush />")
	r.release()
	require.Equal(t, bookedAndMore, c.finish(req))
}

func TestAWebhooksLineBeforeTheFirstWords(t *testing.T) {
	r := newRig(t, setup{edits: paidLine})
	c := r.call()
	c = c.played(c.must())
	r.post("/"+r.id+"/webhooks/paid", `{"amount": 5}`)
	_, view := r.rest(http.MethodGet, "/"+r.id+"/speech", "")
	require.Contains(t, view, `"untold":true`)
	require.Equal(t, "Your payment is in.", c.must())
}

func TestADirectorFailureGetsAnApology(t *testing.T) {
	for name, test := range map[string]struct {
		edits []string
		want  string
	}{
		"soft":           {nil, "I heard hello. " + talker.DefaultApology},
		"hard":           {[]string{"gate: soft", "gate: hard"}, talker.DefaultApology},
		"the playbook's": {[]string{"gate: soft", "gate: hard", "linger: 0,", "linger: 0, apology: {fr: 'Pardon ?', en: 'Come again?'},"}, "Come again?"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newRig(t, setup{edits: test.edits, director: func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: http.StatusBadRequest} }}).call()
			require.Equal(t, test.want, c.played(c.must()).says("hello").must())
		})
	}
}

func TestEveryLineIsATemplate(t *testing.T) {
	const fillers = `filler: {en: "A second, {{ session.caller }}.", es: Un momento., es-AR: Un segundito., de: ""}`
	for language, want := range map[string]string{"": "A second, Ada. ", "ES_mx": "Un momento. ", "es-AR": "Un segundito. ", "fi": "A second, Ada. ", "de": "Bear with me."} {
		t.Run(language, func(t *testing.T) {
			r := newRig(t, setup{slowTool: true, edits: []string{"hold_timeout: 60", `hold_timeout: 1, hold_line: "Bear {{ 'with' }} me."`, "filler: Just a second.", fillers}})
			c := r.call()
			c.options = append(c.options, option.WithHeader("X-Language", language), option.WithHeader("X-Caller", "Ada"))
			c = c.played(c.must()).turn("a repair")
			r.untilIdle()
			require.Equal(t, want, <-c.says("yes").send().pieces)
		})
	}
}

func TestAMaskIsNeverSaid(t *testing.T) {
	r := newRig(t, setup{script: func(fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "Your PIN is *** and 2 * 3 is 6***"}
	}})
	c := r.call()
	require.Equal(t, "Your PIN is and 2 * 3 is 6", c.played(c.must()).says("hello").must())
}

func TestTheFillerDoesNotWaitForTemporal(t *testing.T) {
	var stalled atomic.Bool
	over := make(chan struct{})
	r := newRig(t, setup{intercept: func(ctx context.Context, _ any, send func(context.Context) error) error {
		if stalled.Load() {
			<-over
		}
		return send(ctx)
	}})
	c := r.call()
	c = c.played(c.must()).says("hello")
	stalled.Store(true)
	known := c.send()
	c.replica = 1
	other := c.send()
	live := r.live()
	require.Equal(t, filler+" ", <-known.pieces)
	require.Equal(t, talker.DefaultFiller+" ", <-other.pieces, "this gateway has yet to learn the playbook's")
	require.Contains(t, []string{filler + " ", talker.DefaultFiller + " "}, live.next("words").Text)
	close(over)
	require.Equal(t, "I heard hello.", c.finish(known))
	c.finish(other)
}

func TestIdenticalRequestsGetOneReply(t *testing.T) {
	for name, test := range map[string]struct {
		replicas int
		reply    func(call) string
	}{"streamed": {1, call.must}, "whole, on two gateways": {2, call.whole}} {
		t.Run(name, func(t *testing.T) {
			var asked atomic.Int32
			r := newRig(t, setup{slowDirector: true, script: func(fakemodel.Request) fakemodel.Reply {
				return fakemodel.Reply{Text: fmt.Sprintf("Reply %d.", asked.Add(1))}
			}})
			c := r.call()
			c = c.played(c.must()).says("hello")
			replies := make([]string, 10)
			var all sync.WaitGroup
			for i := range replies {
				c := c
				c.replica = i % test.replicas
				all.Go(func() { replies[i] = test.reply(c) })
			}
			r.until("each gateway has asked its model", func() bool { return int(asked.Load()) >= test.replicas })
			r.release()
			all.Wait()
			for _, reply := range replies {
				require.Equal(t, replies[0], reply)
			}
		})
	}
}
