package provider_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

const (
	orderedProperties = `{"slots":{"properties":{"z":{},"a":{}}},"advance":{},"reply":{}}`
	wordedVerdict     = `{"slots": {"z":"<think>"},"advance":"pay","reply":"Yes, é."}`
)

var judging = model.Request{
	System: "Judge.\n\nIt is noon.", Stable: len("Judge.\n"), Messages: hello.Messages,
	Schema: json.RawMessage(`{"type":"object","properties":` + orderedProperties + `}`),
}

// eachRoute runs test for each way to ask for JSON. Its server refuses what leads there, and then follows script.
func eachRoute(t *testing.T, test func(t *testing.T, open func(script func(fakemodel.Request) fakemodel.Reply) (model.Model, *fakemodel.Server))) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for name, route := range map[string]struct{ provider, refused, why string }{
		"chat":              {provider: model.Azure},
		"responses":         {model.Azure, `"messages"`, "use v1/responses"},
		"chat, in a prompt": {model.Azure, "response_format", "no response_format"},
		"claude":            {provider: model.Anthropic},
		"claude, in prompt": {model.Anthropic, "tool_choice", "no tool_choice"},
		"bedrock":           {provider: model.Bedrock},
	} {
		t.Run(name, func(t *testing.T) {
			test(t, func(script func(fakemodel.Request) fakemodel.Reply) (model.Model, *fakemodel.Server) {
				fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
					if route.refused != "" && strings.Contains(string(req.Body), route.refused) {
						return fakemodel.Reply{Status: http.StatusBadRequest, Text: route.why}
					}
					return script(req)
				})
				if route.provider != model.Bedrock {
					return fake.Model(route.provider), fake
				}
				m, err := provider.New(model.Spec{Provider: model.Bedrock, Name: "fake", Region: "us-east-1"}, provider.Endpoint{BaseURL: fake.URL, APIKey: fakemodel.APIKey})
				require.NoError(t, err)
				return m, fake
			})
		})
	}
}

func TestJSONIsStreamedAsItIsWritten(t *testing.T) {
	eachRoute(t, func(t *testing.T, open func(func(fakemodel.Request) fakemodel.Reply) (model.Model, *fakemodel.Server)) {
		heardAll := make(chan struct{})
		m, fake := open(always(fakemodel.Reply{Text: wordedVerdict, Midway: func() { <-heardAll }}))
		var pieces []string
		resp, err := model.WithFallback(m, m, 0).Generate(t.Context(), judging, func(delta string) {
			if pieces = append(pieces, delta); strings.Join(pieces, "") == wordedVerdict {
				close(heardAll)
			}
		})
		require.NoError(t, err)
		require.Equal(t, wordedVerdict, resp.Text)
		require.Greater(t, len(pieces), 10)
		sent := latest(fake)
		require.Contains(t, sent.System+string(sent.Schema), orderedProperties)
		require.True(t, strings.HasPrefix(sent.System, judging.System))
		require.Equal(t, len("Judge."), sent.Stable)
	})
}

func TestThePiecesOfAnyJSONAnswerAreItsText(t *testing.T) {
	eachRoute(t, func(t *testing.T, open func(func(fakemodel.Request) fakemodel.Reply) (model.Model, *fakemodel.Server)) {
		for text, want := range map[string]string{
			"{}": "{}", `{"a": `: `{"a": `, "```json\n{} ```": "```json\n{} ```", "It is {}": "It is {}",
			`<thought>Or {"advance": "pay"}</thought> {}`: "{}", `Perhaps {"advance": "pay"} No.</think> {}`: "{}",
		} {
			m, _ := open(always(fakemodel.Reply{Text: text}))
			heard := ""
			resp, err := m.Generate(t.Context(), judging, func(delta string) { heard += delta })
			require.NoError(t, err)
			require.Equal(t, []string{want, want}, []string{heard, resp.Text})
		}
	})
}

func TestACancelledAnswerTeachesOnlyWhatWorked(t *testing.T) {
	eachRoute(t, func(t *testing.T, open func(func(fakemodel.Request) fakemodel.Reply) (model.Model, *fakemodel.Server)) {
		m, fake := open(always(fakemodel.Reply{Text: wordedVerdict, Midway: func() { <-t.Context().Done() }}))
		m = model.WithFallback(m, nil, 0)
		var requests [2][]fakemodel.Request
		for i := range requests {
			ctx, cancel := context.WithCancel(t.Context())
			_, err := m.Generate(ctx, judging, func(string) { cancel() })
			require.ErrorIs(t, err, context.Canceled)
			requests[i] = fake.Requests()
		}
		first := len(requests[0])
		require.Len(t, requests[1], first+1)
		require.Equal(t, string(requests[1][first-1].Body), string(requests[1][first].Body))
	})
}

func TestClaudeStillAnswersIfItCannotStreamEagerlyOrCache(t *testing.T) {
	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		for _, field := range []string{"eager_input_streaming", "cache_control"} {
			if strings.Contains(string(req.Body), field) {
				return fakemodel.Reply{Status: http.StatusBadRequest, Text: field + " is unknown"}
			}
		}
		return fakemodel.Reply{Text: wordedVerdict}
	})
	resp, err := fake.Model(model.Anthropic).Generate(t.Context(), judging, func(string) {})
	require.NoError(t, err)
	require.Equal(t, wordedVerdict, resp.Text)
	require.NotNil(t, latest(fake).Schema)
	require.Equal(t, judging.System, latest(fake).System)
}

func TestTheStablePartOfAPromptIsMarked(t *testing.T) {
	fake := fakemodel.New(t, always(fakemodel.Reply{Text: "ok"}))
	for _, name := range []string{model.Anthropic, model.Azure} {
		for stable, want := range map[int]string{-1: "", 1: "", 3: "A", 4: "Aé", 5: "Aé", 6: "Aé b", 99: "Aé b"} {
			_, err := fake.Model(name).Generate(t.Context(), model.Request{System: " Aé b\n", Stable: stable}, nil)
			require.NoError(t, err)
			require.Equal(t, "Aé b", latest(fake).System)
			require.Equal(t, want, latest(fake).System[:latest(fake).Stable], stable)
		}
	}

	key := func(m model.Model, system string) string {
		_, err := m.Generate(t.Context(), model.Request{System: system, Stable: 2}, nil)
		require.NoError(t, err)
		var body struct {
			Key string `json:"prompt_cache_key"`
		}
		require.NoError(t, json.Unmarshal(latest(fake).Body, &body))
		return body.Key
	}
	older := fake.Named(model.Azure, "gpt-4.1")
	require.Equal(t, key(older, "A. One"), key(older, "A. Two"))
	require.NotEqual(t, key(older, "A. One"), key(older, "B. One"))
	key(fake.Model(model.OpenAI), "A. One")
	require.NotContains(t, string(latest(fake).Body), "cache", "a compatible server may not know the fields")
}
