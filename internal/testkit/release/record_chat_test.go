package release_test

import (
	"bufio"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

// verdicts is what the Director makes of the caller's words in shop.yaml.
var verdicts = map[string]fakemodel.Reply{
	"my brakes squeak":  {Text: `{"slots": {"fault": "brakes"}, "advance": "shop.confirm", "note": "Ask for a day."}`},
	"tomorrow":          {Text: `{"slots": {"day": "tomorrow"}, "advance": "shop.book"}`},
	"yes":               {Text: `{"advance": "shop.book"}`},
	"yes I said":        {Text: `{"advance": "shop.book"}`},
	"that is all":       {Text: `{"advance": "shop.bye"}`},
	"what is a chain":   {Text: `{"call": {"tool": "quote", "args": {"part": "chain"}}}`},
	"is it in stock":    {Text: `{"call": {"tool": "echo", "args": {"n": 7}}}`},
	"book it unasked":   {Text: `{"call": {"tool": "book"}}`},
	"a person please":   {Text: `{"interrupt": "person"}`},
	"the model is down": {Status: http.StatusInternalServerError},
	"the model rambles": {Text: "I would rather not say."},
}

// answer is the Director and the Talker.
func (r *recorder) answer(req fakemodel.Request) fakemodel.Reply {
	if req.Schema == nil {
		return fakemodel.Reply{Text: "I see. What would you like to do next?"}
	}
	_, words, _ := strings.Cut(req.LastUser()[strings.LastIndex(req.LastUser(), "\n"):], ": ")
	words = strings.Trim(words, `"`)
	if stall, ok := r.stalls.Load(words); ok {
		select {
		case <-stall.(chan struct{}):
		case <-r.t.Context().Done():
		}
	}
	if reply, ok := verdicts[words]; ok {
		return reply
	}
	return fakemodel.Reply{Text: "{}"}
}

// caller is a voice platform.
type caller struct {
	*recorder
	gateway  string
	messages []wire.Message
}

// ring starts a gateway, and hears the greeting through it.
func (r *recorder) ring(flags ...string) *caller {
	r.work("testdata/shop.yaml")
	serve := program{r.release.path, r.models.Env()}
	flags = append(flags, "--address", r.address, "--task-queue", r.queue, "--model", "openai/fake")
	c := &caller{recorder: r, gateway: serve.start(r.t, append([]string{"serve"}, flags...)...).gateway}
	c.play(c.reply())
	return c
}

// request streams a completion of the messages so far, until it ends or is dropped.
func (c *caller) request() (pieces <-chan string, drop func()) {
	ctx, cancel := context.WithCancel(patient(c.t))
	req := jsonRequest(ctx, c.t, http.MethodPost, c.gateway+"/chat/completions", map[string]any{
		"model": "shop", "user": c.id, "stream": true, "messages": append([]wire.Message{{Role: wire.RoleSystem, Content: "Be brief."}}, c.messages...),
	})
	out := make(chan string, 100)
	go func() {
		defer close(out)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return // dropped, or else reply finds nothing
		}
		defer resp.Body.Close()
		for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
			var chunk struct {
				Choices []struct{ Delta wire.Message }
			}
			if json.Unmarshal([]byte(strings.TrimPrefix(lines.Text(), "data: ")), &chunk) == nil && len(chunk.Choices) > 0 {
				out <- chunk.Choices[0].Delta.Content
			}
		}
	}()
	return out, cancel
}

func (c *caller) hear(pieces <-chan string) (text string) {
	for piece := range pieces {
		text += piece
	}
	require.NotEmpty(c.t, text)
	c.settled()
	return text
}

func (c *caller) reply() string {
	pieces, _ := c.request()
	return c.hear(pieces)
}

func (c *caller) say(text string) {
	c.messages = append(c.messages, wire.Message{Role: wire.RoleUser, Content: text})
}

func (c *caller) play(text string) {
	c.messages = append(c.messages, wire.Message{Role: wire.RoleAssistant, Content: text})
}

// turns says each text, and hears the whole reply.
func (c *caller) turns(texts ...string) {
	for _, text := range texts {
		c.say(text)
		c.play(c.reply())
	}
}

func (r *recorder) awaitWords(text string) {
	await(r.t, text, func() bool {
		view, err := r.session().Speech(patient(r.t))
		require.NoError(r.t, err)
		return slices.ContainsFunc(view.Messages, func(m wire.Message) bool { return strings.HasSuffix(m.Content, text) })
	})
}

// awaitTimer does act, and waits for the timer that it starts.
func (r *recorder) awaitTimer(act func()) {
	before := r.count(r.id, enumspb.EVENT_TYPE_TIMER_STARTED)
	act()
	await(r.t, "a timer", func() bool { return r.count(r.id, enumspb.EVENT_TYPE_TIMER_STARTED) > before })
}

func chatGates(r *recorder) {
	r.ring().turns("hello", "my brakes squeak", "tomorrow", "yes", "that is all")
	r.closesAs(client.Completed)
	r.shows(`"kind":"spoke"`, `"settle_ms":500`, `"status":"provisional"`, `reference is R-1`, `"outcome":"done"`)
}

func chatCutReply(r *recorder) {
	c := r.ring()
	c.turns("my brakes squeak", "tomorrow")
	c.say("yes")
	c.reply()
	c.play("You are boo")
	c.turns("yes", "yes")
	require.Len(r.t, r.backend.keys("/bookings"), 2)

	// A host that stops playing says so itself.
	version := r.settled().Version
	r.send(wire.Input{Kind: wire.KindSpoke, Text: "You are", Cut: true, FromVersion: version})
	r.shows(`"kind":"utterance"[^}]*"cut":true`, `"kind":"spoke"[^}]*"cut":true`, `spoke before hearing`)
}

func chatWordsBeforeHeard(r *recorder) {
	c := r.ring()
	c.turns("my brakes squeak", "tomorrow")
	booked := make(chan struct{})
	finish := sync.OnceFunc(func() { close(booked) })
	defer finish()
	r.backend.next("/bookings", func() int { <-booked; return http.StatusCreated })
	c.say("yes")
	_, drop := c.request()
	await(r.t, "the booking", func() bool { return len(r.backend.keys("/bookings")) == 1 })
	drop()
	c.say("yes I said")
	second, _ := c.request()
	r.awaitWords("yes I said")
	finish()
	c.play(c.hear(second))
	require.Len(r.t, r.backend.keys("/bookings"), 1)
	c.turns("yes")
	r.shows(`spoke before hearing`, `reference is R-2`)
}

func chatRevision(r *recorder) {
	c := r.ring("--settle", "2s")
	c.turns("my brakes squeak", "tomorrow")
	c.say("yes")
	var drop func()
	r.awaitTimer(func() { _, drop = c.request() })
	drop()
	c.messages = c.messages[:len(c.messages)-1]
	c.turns("yes no wait")
	require.Empty(r.t, r.backend.keys("/bookings"))
	r.shows(`"revised":true`)
}

func chatReconnection(r *recorder) {
	c := r.ring()
	c.turns("my brakes squeak")
	c.messages = nil
	c.play(c.reply())
	c.turns("tomorrow", "yes")
	r.hangUp()
	r.shows(`:rejoin","kind":"note"`, `reference is R-1`)
}

func chatDirectorFails(r *recorder) {
	r.ring().turns("the model is down", "my brakes squeak", "the model rambles", "tomorrow", "yes")
	r.shows(`"component":"director","detail":"[^"]*500`, `"component":"director","detail":"[^"]*malformed`, `reference is R-1`)
}

func chatPickedTools(r *recorder) {
	r.ring().turns("what is a chain", "is it in stock", "book it unasked", "a person please")
	r.shows(`"name":"quote"[^}]*"ok":true`, `"name":"echo"[^}]*"ok":true`, `is not offered`, `"checkpoint":"shop.person"`)
}

func chatSilenceHandover(r *recorder) {
	c := r.ring()
	c.turns("my brakes squeak")
	for range 2 {
		r.send(wire.Input{Kind: wire.KindSilence})
		c.play(c.reply())
	}
	c.turns("hello", "that is all")
	r.closesAs(client.Completed)
	r.shows(`Are you there`, `"checkpoint":"shop.person"`)
}
