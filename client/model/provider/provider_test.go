package provider_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

var hello = model.Request{Messages: []model.Message{{Role: model.RoleUser, Content: "hello"}}}

const verdictSchema = `{"type":"object","properties":{"slots":{"type":"object"},"advance":{"type":"string"}}}`

// eachAPI runs test against both protocols.
func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	t.Parallel()
	for _, api := range []string{model.OpenAI, model.Anthropic} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

func always(reply fakemodel.Reply) func(fakemodel.Request) fakemodel.Reply {
	return func(fakemodel.Request) fakemodel.Reply { return reply }
}

func TestTextAndCalls(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		calls := []model.Call{
			{ID: "a", Name: "find", Arguments: json.RawMessage(`{"city":"Köln","id":12345678901234567890}`)},
			{ID: "b", Name: "now", Arguments: json.RawMessage(`{}`)},
		}
		fake := fakemodel.New(t, always(fakemodel.Reply{Text: "Let me look.", Calls: calls}))
		want := model.Response{Text: "Let me look.", Calls: calls, InputTokens: fakemodel.InputTokens, OutputTokens: fakemodel.OutputTokens}
		req := model.Request{
			System: "Be brief.", Temperature: new(0.0), TopP: new(0.5), MaxTokens: 64_000,
			Tools: []model.Tool{{Name: "find", Description: "Finds.", Schema: json.RawMessage(`{"type":"object","properties":{"z":{},"a":{}},"required":["z"]}`)}, {Name: "now"}},
			Messages: []model.Message{
				{Role: model.RoleUser, Content: "hello"},
				{Role: model.RoleAssistant, Calls: calls},
				{Role: model.RoleTool, CallID: "a", Content: "found"},
				{Role: model.RoleTool, CallID: "b", Content: "noon"},
				{Role: model.RoleUser, Content: "and?"},
			},
		}

		got, err := fake.Model(api).Generate(t.Context(), req, nil)
		require.NoError(t, err)
		require.Equal(t, want, got)

		var pieces []string
		got, err = fake.Model(api).Generate(t.Context(), req, func(delta string) { pieces = append(pieces, delta) })
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, []string{"Let ", "me ", "look."}, pieces)

		for i, sent := range fake.Requests() {
			require.Equal(t, i == 1, sent.Stream)
			require.JSONEq(t, string(req.Tools[0].Schema), string(sent.Tools[0].Schema))
			require.Contains(t, string(sent.Tools[0].Schema), `{"z":{},"a":{}}`, "properties keep their order")
			require.JSONEq(t, `{"type":"object","properties":{}}`, string(sent.Tools[1].Schema))
			sent.Tools = req.Tools
			require.Equal(t, req, sent.Request)
		}
	})
}

func TestAwkwardConversationsAreReshaped(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fake := fakemodel.New(t, always(fakemodel.Reply{Text: "ok"}))
		for _, messages := range [][]model.Message{nil, {
			{Role: model.RoleAssistant, Content: "Hello."},
			{Role: model.RoleUser, Content: " "},
			{Role: model.RoleSystem, Content: "The caller is a member."},
			{Role: model.RoleAssistant, Content: "Still there?"},
		}} {
			_, err := fake.Model(api).Generate(t.Context(), model.Request{System: "Be brief.", Messages: messages}, nil)
			require.NoError(t, err)
		}
		sent := fake.Requests()[1]
		require.Equal(t, "Be brief.\n\nThe caller is a member.", sent.System)
		require.Len(t, sent.Messages, 3)
		require.Equal(t, "Hello.\nStill there?", sent.Messages[1].Content)
	})
}

func TestStructuredOutput(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fake := fakemodel.New(t, always(fakemodel.Reply{Text: `{"advance":"pay"}`}))
		req := hello
		req.Schema = json.RawMessage(verdictSchema)
		got, err := fake.Model(api).Generate(t.Context(), req, nil)
		require.NoError(t, err)
		require.JSONEq(t, `{"advance":"pay"}`, got.Text)
		require.Empty(t, got.Calls)
		require.JSONEq(t, verdictSchema, string(fake.Requests()[0].Schema))
		require.NotContains(t, string(fake.Requests()[0].Body), `"strict":true`)
	})
}

func TestRefusedFeaturesAreLeftOutFromThenOn(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
			switch {
			case req.Temperature != nil:
				return fakemodel.Reply{Status: http.StatusBadRequest, Text: "`temperature` is deprecated for this model"}
			case req.Schema != nil:
				return fakemodel.Reply{Status: http.StatusBadRequest, Text: "not supported"}
			}
			return fakemodel.Reply{Text: "{}"}
		})
		m, req := fake.Model(api), hello
		req.Schema, req.Temperature = json.RawMessage(verdictSchema), new(0.0)
		for range 2 {
			got, err := m.Generate(t.Context(), req, nil)
			require.NoError(t, err)
			require.Equal(t, "{}", got.Text)
		}
		require.Len(t, fake.Requests(), 4)
		require.Contains(t, fake.Requests()[3].System, verdictSchema)
	})
}

func TestAnUnrelatedRefusalTeachesNothing(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fake := fakemodel.New(t, always(fakemodel.Reply{Status: http.StatusBadRequest, Text: "no credit"}))
		m, req := fake.Model(api), hello
		req.Schema = json.RawMessage(verdictSchema)
		for range 2 {
			_, err := m.Generate(t.Context(), req, nil)
			require.ErrorContains(t, err, "status 400")
		}
		require.NotNil(t, fake.Requests()[2].Schema)
	})
}

func TestRetries(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for name, test := range map[string]struct {
			failure  fakemodel.Reply
			failures int32
			requests int
			ok       bool
		}{
			"rate limit":          {fakemodel.Reply{Status: 429}, 2, 3, true},
			"outage":              {fakemodel.Reply{Status: 529}, 9, 3, false},
			"long Retry-After":    {fakemodel.Reply{Status: 429, RetryAfter: "30"}, 1, 1, false},
			"bad key":             {fakemodel.Reply{Status: 401}, 1, 1, false},
			"broken before text":  {fakemodel.Reply{Break: true}, 1, 2, true},
			"broken after speech": {fakemodel.Reply{Text: "Your", Break: true}, 1, 1, false},
		} {
			var seen atomic.Int32
			fake := fakemodel.New(t, func(fakemodel.Request) fakemodel.Reply {
				if seen.Add(1) <= test.failures {
					return test.failure
				}
				return fakemodel.Reply{Text: "ok"}
			})
			_, err := fake.Model(api).Generate(t.Context(), hello, func(string) {})
			require.Equal(t, test.ok, err == nil, "%s: %v", name, err)
			require.Len(t, fake.Requests(), test.requests, name)
		}
	})
}

func TestErrorsHoldNeitherKeyNorRequest(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
			return fakemodel.Reply{Status: http.StatusUnauthorized, Text: "bad key " + fakemodel.APIKey + " in " + string(req.Body)}
		})
		_, err := fake.Model(api).Generate(t.Context(), hello, nil)
		require.EqualError(t, err, "model "+api+"/fake: the provider answered with status 401 (scripted_error); check the API key")
	})
}

func TestDeadline(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		fake := fakemodel.New(t, always(fakemodel.Reply{Delay: time.Minute}))
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := fake.Model(api).Generate(ctx, hello, nil)
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestOpenReadsTheEnvironment(t *testing.T) {
	fake := fakemodel.New(t, always(fakemodel.Reply{Text: "ok"}))
	fake.Setenv()
	t.Setenv("OPENAI_ORG_ID", "org-ours")
	for i, name := range []string{model.OpenAI, model.Gemini, model.Anthropic, model.Bedrock} {
		spec := model.Spec{Provider: name, Name: "vendor/small:0"}
		m, err := provider.Open(spec)
		require.NoError(t, err)
		again, err := provider.Open(spec)
		require.NoError(t, err)
		require.Same(t, m, again)

		got, err := m.Generate(t.Context(), hello, nil)
		require.NoError(t, err, name)
		require.Equal(t, "ok", got.Text)
		sent := fake.Requests()[i]
		require.Equal(t, spec.Name, sent.Model)
		require.True(t, strings.HasSuffix(sent.Header.Get("Authorization")+sent.Header.Get("X-Api-Key"), fakemodel.APIKey), name)
		require.Equal(t, name == model.OpenAI, sent.Header.Get("OpenAI-Organization") != "", name)
	}
}

func TestChoiceOf(t *testing.T) {
	fake := fakemodel.New(t, nil)
	fake.Setenv()
	for _, text := range []string{"openai/a", "openai/a?effort=low,anthropic/b?effort=high"} {
		choice, err := model.ParseChoice(text)
		require.NoError(t, err)
		m, err := choice.Open(provider.Open)
		require.NoError(t, err)
		got, ok := model.ChoiceOf(m)
		require.True(t, ok)
		require.Equal(t, choice, got)

		for _, own := range []model.Model{nil, model.Func(nil), fake.Model(model.OpenAI), model.WithFallback(m, model.Func(nil), time.Second)} {
			_, ok = model.ChoiceOf(own)
			require.False(t, ok)
		}
	}
}

func TestAMissingKeyIsNamed(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"} {
		t.Setenv(name, "")
	}
	for _, name := range []string{model.OpenAI, model.Gemini, model.Anthropic} {
		_, err := provider.New(model.Spec{Provider: name, Name: "small"}, provider.Endpoint{})
		require.ErrorContains(t, err, "set "+strings.ToUpper(name)+"_API_KEY")
	}
}
