package gateway_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

func TestUnstreamedReplyHasNoFiller(t *testing.T) {
	r := newRig(t, setup{})
	require.Equal(t, bookedAndMore, r.atConfirm().says("yes").whole())
	for _, req := range r.fake.Requests() {
		require.NotContains(t, string(req.Body), "The platform's own prompt")
	}
}

func TestStreamFraming(t *testing.T) {
	r := newRig(t, setup{})
	status, body := r.do(http.MethodPost, "/chat/completions", `{"model": "shop", "user": "`+r.id+`", "stream": true,
		"stream_options": {"include_usage": true}, "tools": [{"type": "function"}], "metadata": 7, "messages": [
		{"role": "assistant", "content": null, "tool_calls": []},
		{"role": "user", "content": [{"type": "text", "text": "hello"}, {"type": "image_url"}]}]}`)
	require.Equal(t, http.StatusOK, status)
	require.Regexp(t, `^data: .*"delta":\{"role":"assistant","content":`, body)
	require.Regexp(t, `"finish_reason":"stop".*\n\ndata: .*"choices":\[\],"usage":.*\n\ndata: \[DONE\]\n\n$`, body)
	require.Equal(t, []string{"hello"}, r.utterances())
}

func TestATruncatedHistory(t *testing.T) {
	r := newRig(t, setup{})
	c := r.atConfirm()
	for range 3 {
		c = c.says("yes")
		c.history = c.history[len(c.history)-2:]
		reply := c.must()
		require.Equal(t, reply, c.must())
		c = c.played(reply).says("hm")
		c.history = c.history[len(c.history)-2:]
		c = c.played(c.must())
	}
	require.Equal(t, []string{"I need a repair", "yes", "hm", "yes", "hm", "yes", "hm"}, r.utterances())
	require.EqualValues(t, 3, r.writes.Load())
}

func TestNoModel(t *testing.T) {
	r := newRig(t, setup{noModel: true, edits: softToBook})
	c := r.call()
	require.Equal(t, greeting, c.must())
	c = c.played(greeting).says("yes")
	require.Equal(t, booked, c.must(), "with no model it waits for a line, even at a soft checkpoint")
	refusal := c.played(booked).says("hm").refused()
	require.Equal(t, "no_talker_model", refusal.Code)
	require.Contains(t, refusal.Message, "--model")
}

func TestAReplyIsNeverEmpty(t *testing.T) {
	for name, failure := range map[string]fakemodel.Reply{"blank": {Text: " \n"}, "down": {Status: http.StatusInternalServerError}} {
		t.Run(name, func(t *testing.T) {
			var mended atomic.Bool
			r := newRig(t, setup{script: func(fakemodel.Request) fakemodel.Reply {
				if mended.Load() {
					return fakemodel.Reply{Text: "Hello."}
				}
				return failure
			}})
			c := r.call()
			c = c.played(c.must()).says("hello")
			require.Equal(t, talker.DefaultApology, c.must())
			mended.Store(true)
			require.Equal(t, "Hello.", c.must())
			require.Equal(t, []string{"hello"}, r.utterances())
		})
	}
}

func TestAReplyThatBreaksOffEndsInTheApology(t *testing.T) {
	r := newRig(t, setup{script: func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "It is not", Break: true} }})
	c := r.call()
	require.Equal(t, "It is not "+talker.DefaultApology, c.played(c.must()).says("hello").must())
}

func TestASlowOpeningIsCovered(t *testing.T) {
	r := newRig(t, setup{slowTool: true, edits: []string{"gate: soft", "gate: soft\n        on_enter: [book]"}})
	c := r.call()
	req := c.send()
	require.Contains(t, []string{filler + " ", talker.DefaultFiller + " "}, <-req.pieces)
	r.release()
	require.Equal(t, greeting, c.finish(req))
}

func TestTheFirstWordsMeetTheBarrier(t *testing.T) {
	r := newRig(t, setup{edits: []string{"journeys:", "initial: shop.confirm\njourneys:"}})
	require.Equal(t, bookedAndMore, r.call().says("yes").must())
}

func TestBadChatRequests(t *testing.T) {
	r := newRig(t, setup{})
	r.call().must()
	user := `"user": "` + r.id + `"`
	for body, want := range map[string]string{
		`{`:                                "400 invalid JSON",
		`[]`:                               "400 wrong JSON type",
		`{"model": "shop", "messages": 1}`: "400 messages",
		`{"model": "shop"}`:                "400 X-Session-Id",
		`{` + user + `}`:                   "400 name of a playbook",
		`{"model": "other", ` + user + `}`: "400 runs the playbook",
		`{"model": "shop", "user": "\n"}`:  "400 printable",
		`{"model": "nope", "user": "` + r.id + `-2"}`: "404 nope",
		`{"model": "shop", ` + user + `, "messages": [{"role": "user", "content": "` + strings.Repeat("a", 300<<10) + `"}]}`: "400 256 KiB",
		strings.Repeat(" ", 4<<20+1): "413 4096 KiB",
	} {
		for range 2 {
			r.refuses(want, http.MethodPost, "/v1/chat/completions", body)
		}
	}
	require.Empty(t, r.utterances())
}
