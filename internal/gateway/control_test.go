package gateway_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

// offers returns the call with a platform's own tools in its requests.
func (c call) offers(tools ...string) call {
	var offered []json.RawMessage
	for _, tool := range tools {
		offered = append(offered, json.RawMessage(`{"type": "function", "function": `+tool+`}`))
	}
	c.options = append(slices.Clip(c.options), option.WithJSONSet("tools", offered))
	return c
}

// message returns a reply as OpenAI's client puts it together, and requires the same of one that is not streamed.
func (c call) message() (text, tool, arguments string) {
	c.t.Helper()
	service, params := c.service()
	var streamed openai.ChatCompletionAccumulator
	stream := service.NewStreaming(c.t.Context(), params)
	for stream.Next() {
		streamed.AddChunk(stream.Current())
	}
	require.NoError(c.t, stream.Err())
	whole, err := service.New(c.t.Context(), params)
	require.NoError(c.t, err)
	var got [][3]string
	for _, choice := range []openai.ChatCompletionChoice{streamed.Choices[0], whole.Choices[0]} {
		one, reason := [3]string{withoutFillers(choice.Message.Content)}, "stop"
		for _, call := range choice.Message.ToolCalls {
			one[1], one[2], reason = call.Function.Name, call.Function.Arguments, "tool_calls"
		}
		require.Equal(c.t, reason, choice.FinishReason)
		got = append(got, one)
	}
	require.Equal(c.t, got[0], got[1])
	return got[0][0], got[0][1], got[0][2]
}

func TestTheReplyEndsInThePlatformsOwnTool(t *testing.T) {
	const summary = `Last said: \"I need a repair\". Reached: shop.chat.`
	var (
		vapi       = []string{`{"name": "endCall"}`, `{"name": "transferCall", "parameters": {"properties": {"destination": {"enum": ["+15555550100"]}}}}`}
		elevenLabs = []string{`{"name": "skip_turn"}`, `{"name": "end_call"}`, `{"name": "transfer_to_number"}`}
		handsOver  = []string{"outcome: booked,", "outcome: booked, handover: true,"}
	)
	for name, test := range map[string]struct {
		edits, offers   []string
		tool, arguments string
	}{
		"Vapi hangs up":                {nil, vapi, "endCall", `{}`},
		"Vapi transfers":               {transfers, vapi, "transferCall", `{"destination": "+15555550199"}`},
		"Vapi's only destination":      {handsOver, vapi, "transferCall", `{"destination": "+15555550100"}`},
		"ElevenLabs hangs up":          {nil, elevenLabs, "end_call", `{"reason": "The call is complete."}`},
		"a transfer is no hang-up":     {transfers, vapi[:1], "", ""},
		"nothing that is not on offer": {nil, nil, "", ""},
		"ElevenLabs transfers": {transfers, elevenLabs, "transfer_to_number",
			`{"transfer_number": "+15555550199", "reason": "The playbook hands the call over.", "client_message": "Just a second.", "agent_message": "` + summary + `"}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{edits: append([]string{"to: shop.confirm}", "to: shop.bye}"}, test.edits...),
				director: func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: `{"advance": "shop.bye"}`} }})
			c := r.call().offers(test.offers...)
			text, tool, _ := c.message()
			require.Equal(t, [2]string{greeting}, [2]string{text, tool})

			c = c.played(greeting).says("I need a repair")
			text, tool, arguments := c.message()
			require.Equal(t, [2]string{"I heard I need a repair. " + goodbye, test.tool}, [2]string{text, tool}, "from a soft checkpoint, in the same reply")
			if test.tool != "" {
				require.JSONEq(t, test.arguments, arguments)
			}

			c = c.played(text)
			_, tool, _ = c.says("Hello?").message()
			require.Equal(t, test.tool, tool, "the line is still open, so it is asked again")
			c.history = append(c.history, openai.ToolMessage("failed", "call_1"))
			_, tool, _ = c.message()
			require.Empty(t, tool, "but never in answer to its own result")
		})
	}
}

func TestAHandoverIsNotSummedUpToTheCaller(t *testing.T) {
	r := newRig(t, setup{edits: []string{"say_verbatim: Goodbye from the workshop.", "handover: true"}})
	r.atConfirm().turn("yes").turn("bye")
	prompt := r.fake.Requests()[len(r.fake.Requests())-1].System
	require.Contains(t, prompt, "Tell the caller so")
	require.NotContains(t, prompt, "Sum up")
	require.Contains(t, r.untilIdle().Handover, `"yes"; "bye". Succeeded: booking.`)
}

func TestTheCallersNumberComesIn(t *testing.T) {
	const line = `"{{ session.caller }}|{{ session.callee }}|{{ session.language }}|{{ session.timezone }}|{{ session.metadata.tier }}|{{ session.metadata.note }}|{{ session.visits['shop.chat'] }}"`
	set := option.WithJSONSet
	for name, test := range map[string]struct {
		options []option.RequestOption
		want    string
	}{
		"nothing": {nil, "||en|UTC|||1"},
		"Vapi": {[]option.RequestOption{set("customer.number", "+1"), set("phoneNumber.number", "+2"), set("metadata", map[string]string{"tier": "gold", "token": "a-long-secret", "note": "a-long-secret"})},
			"+1|+2|en|UTC|gold||1"},
		"Vapi's call": {[]option.RequestOption{set("call.customer.number", "+3")}, "+3||en|UTC|||1"},
		"ElevenLabs":  {[]option.RequestOption{set("elevenlabs_extra_body", map[string]string{"caller": "+4", "tier": "tin"})}, "+4||en|UTC|tin||1"},
		"headers": {[]option.RequestOption{
			set("customer.number", "+1"), option.WithHeader("X-Caller", "{{ 5 }}"), option.WithHeader("X-Language", "es"), option.WithHeader("X-Timezone", "Europe/Madrid"),
		}, "{{ 5 }}||es|Europe/Madrid|||1"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newRig(t, setup{edits: []string{greeting, line}}).call()
			c.options = append(c.options, test.options...)
			require.Equal(t, test.want, c.whole())
		})
	}
}

func TestALaterStartIsAppliedOrReported(t *testing.T) {
	r := newRig(t, setup{edits: []string{greeting, `"Hello {{ slots.name }} {{ slots.tier }} {{ session.caller }}."`}})
	first := r.start()
	require.Equal(t, first, r.start())
	again := r.post("", `{"id": "`+r.id+`", "playbook": "shop", "slots": {"name": "Bo", "tier": "gold"}, "session": {"timezone": "Mars"}}`)
	require.Equal(t, []string{`session.timezone: "Mars" is no IANA name, such as Europe/Madrid`, "slot name: the session has another value already"}, again.Ignored)
	again.Ignored = nil
	require.Equal(t, first, again)

	c := r.call()
	c.options = append(c.options, option.WithHeader("X-Caller", "+1"))
	require.Equal(t, "Hello Ada gold +1.", c.must())
	r.refuses("400 session.caller", http.MethodPost, "/v1/sessions", `{"id": "x", "playbook": "shop", "session": {"caller": 1}}`)
}

func TestSilenceRequestsRunThePolicy(t *testing.T) {
	for name, quiet := range map[string]openai.ChatCompletionMessageParamUnion{
		"developer": openai.DeveloperMessage("The line is quiet."), "system": openai.SystemMessage("The line is quiet."),
		"empty": openai.UserMessage(""), "dots": openai.UserMessage("..."),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, setup{edits: []string{"linger: 0,", "linger: 0, silence: {prompts: ['One?', 'Two?'], then: shop.bye},"}})
			c := r.atConfirm()
			for _, want := range []string{"One?", "Two?", goodbye} {
				c.history = append(c.history, quiet)
				require.Equal(t, want, c.must())
				require.Equal(t, want, c.must(), "a retry")
				c = c.played(want)
			}
			require.Equal(t, []string{"I need a repair"}, r.utterances())
		})
	}
}

func TestSilenceWithNoPolicyStillGetsWords(t *testing.T) {
	require.Equal(t, "Are you still there?", newRig(t, setup{}).atConfirm().says("...").must())
}

func TestARoomOutranksItsUser(t *testing.T) {
	r := newRig(t, setup{})
	for _, room := range []string{r.id, r.id + "-2"} {
		c := call{rig: r, options: []option.RequestOption{option.WithJSONSet("user", r.id+"-customer"), option.WithHeader("X-LiveKit-Room-ID", room)}}
		require.Equal(t, "I heard "+room+".", c.played(c.must()).says(room).must())
		view, err := r.client.Session(room).Speech(t.Context())
		require.NoError(t, err)
		require.Equal(t, wire.Message{Role: wire.RoleUser, Content: room}, view.Messages[1])
	}
}
