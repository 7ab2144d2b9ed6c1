package provider_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

var (
	pay       = model.Tool{Name: "pay", Schema: json.RawMessage(`{"type":"object","properties":{"to":{}},"required":["to"],"title":"a < b"}`)}
	payTwice  = fakemodel.Reply{Text: "Paying now.", Calls: []model.Call{{Name: "pay", Arguments: json.RawMessage(`{"to": "A & B"}`)}, {Name: "pay"}}}
	reasoners = []model.Spec{{Provider: model.Anthropic, Name: "claude-opus-5-5"}, {Provider: model.OpenAI, Name: "gpt-6-astra"}}
	listeners = []func(string){nil, func(string) {}}
)

// round asks m, and answers its calls. The request goes through JSON, as in a session.
func round(t *testing.T, m model.Model, req *model.Request, onText func(string)) {
	data, err := json.Marshal(req)
	require.NoError(t, err)
	*req = model.Request{}
	require.NoError(t, json.Unmarshal(data, req))
	resp, err := m.Generate(t.Context(), *req, onText)
	require.NoError(t, err)
	require.Equal(t, payTwice.Text, resp.Text)
	require.Len(t, resp.Calls, 2)
	req.Messages = append(req.Messages, model.Message{Role: model.RoleAssistant, Content: resp.Text, Calls: resp.Calls})
	for _, call := range resp.Calls {
		req.Messages = append(req.Messages, model.Message{Role: model.RoleTool, CallID: call.ID, Content: "paid"})
	}
}

func paying() *model.Request {
	return &model.Request{System: "Pay.", Messages: hello.Messages, Tools: []model.Tool{pay}}
}

func latest(fake *fakemodel.Server) fakemodel.Request {
	return fake.Requests()[len(fake.Requests())-1]
}

func TestClaudesThinkingGoesBackWhileNothingBeforeItHasChanged(t *testing.T) {
	for _, onText := range listeners {
		fake := fakemodel.New(t, always(payTwice))
		m, req := fake.Named(model.Anthropic, "claude-opus-5-5"), paying()
		for _, step := range []struct {
			change func()
			blocks int
		}{
			{func() {}, 0},
			{func() {}, 3},
			{func() {}, 6},
			{func() { req.Messages[2].Content = "dropped" }, 3},
			{func() {}, 6},
			{func() { req.System = "Pay again." }, 0},
			{func() {}, 3},
			{func() { req.Tools = append(req.Tools, model.Tool{Name: "now"}) }, 0},
		} {
			step.change()
			round(t, m, req, onText)
			require.Equal(t, step.blocks, latest(fake).Reasoning, "request %d", len(fake.Requests()))
		}
		require.Len(t, fake.Requests(), 8, "none was refused")
	}
}

func TestReasoningThatIsRefusedIsLeftOutOfThatRequestOnly(t *testing.T) {
	for _, spec := range reasoners {
		fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
			if req.Reasoning > 0 && req.System == "Another account." {
				return fakemodel.Reply{Status: http.StatusBadRequest, Text: "bad signature or encrypted content"}
			}
			return payTwice
		})
		m := fake.Named(spec.Provider, spec.Name)
		for _, system := range []string{"Another account.", "Ours."} {
			req := paying()
			req.System = system
			round(t, m, req, nil)
			round(t, m, req, nil)
			require.Equal(t, system == "Ours.", latest(fake).Reasoning > 0, spec)
		}
	}
}

func TestToolsMoveToTheResponsesAPI(t *testing.T) {
	for _, onText := range listeners {
		fake := fakemodel.New(t, always(payTwice))
		m, req := fake.Named(model.OpenAI, "gpt-5.6"), paying()
		req.Effort, req.Temperature = "high", new(0.2)
		for range 3 {
			round(t, m, req, onText)
		}
		require.Len(t, fake.Requests(), 5, "the endpoint and the temperature were each refused once")
		sent := latest(fake)
		require.Equal(t, []any{"/v1/responses", model.Effort("high"), "Pay.", 2}, []any{sent.Path, sent.Effort, sent.System, sent.Reasoning})

		// No other model can read that reasoning.
		round(t, fake.Named(model.OpenAI, "gpt-6-astra"), req, onText)
		require.Zero(t, latest(fake).Reasoning)
		round(t, fake.Named(model.Anthropic, "claude-opus-5-5"), req, onText)
		require.Zero(t, latest(fake).Reasoning)
	}
}

func TestAProxyWithoutTheResponsesAPIStillTakesTools(t *testing.T) {
	fake := fakemodel.New(t, always(payTwice))
	behind, _ := url.Parse(fake.URL)
	mux := http.NewServeMux()
	mux.Handle("/v1/chat/completions", httputil.NewSingleHostReverseProxy(behind))
	proxy := httptest.NewServer(mux)
	defer proxy.Close()
	m, err := provider.New(model.Spec{Provider: model.OpenAI, Name: "gpt-5.6"}, provider.Endpoint{BaseURL: proxy.URL + "/v1"})
	require.NoError(t, err)
	round(t, m, paying(), nil)
	require.Equal(t, model.EffortNone, latest(fake).Effort)
}

func TestAnEffortBecomesTheNearestThatTheModelTakes(t *testing.T) {
	for _, test := range []struct {
		provider, name string
		asked, sent    model.Effort
	}{
		{model.OpenAI, "gpt-4.1", "none", ""},
		{model.OpenAI, "gpt-5.6", "none", "none"},
		{model.OpenAI, "gpt-5.6", "max", "xhigh"},
		{model.OpenAI, "gpt-6-astra", "none", "low"},
		{model.Anthropic, "claude-haiku-4-5", "none", "none"},
		{model.Anthropic, "claude-haiku-4-5", "high", ""},
		{model.Anthropic, "claude-sonnet-5-5", "none", "minimal"},
		{model.Anthropic, "claude-opus-5-5", "none", "low"},
	} {
		fake := fakemodel.New(t, always(fakemodel.Reply{Text: `{"advance":"pay"}`}))
		m, req := fake.Named(test.provider, test.name), hello
		req.Effort, req.Schema = test.asked, json.RawMessage(verdictSchema)
		var counts [2]int
		for i := range counts {
			resp, err := m.Generate(t.Context(), req, nil)
			require.NoError(t, err, test)
			require.JSONEq(t, `{"advance":"pay"}`, resp.Text)
			counts[i] = len(fake.Requests())
		}
		require.Equal(t, test.sent, latest(fake).Effort, test)
		require.Equal(t, counts[0]+1, counts[1], "it is remembered")
		require.Equal(t, test.sent == "minimal" || test.name == "claude-opus-5-5", latest(fake).Schema == nil, test)
	}
}

func TestNoCallComesOfARefusedOrCutOffAnswer(t *testing.T) {
	for _, spec := range append(reasoners, model.Spec{Provider: model.OpenAI, Name: "gpt-4.1"}) {
		for stop, want := range map[fakemodel.Stop]string{fakemodel.Refused: "refused to answer", fakemodel.CutOff: "cut off"} {
			reply := payTwice
			reply.Stop = stop
			m := fakemodel.New(t, always(reply)).Named(spec.Provider, spec.Name)
			for _, onText := range listeners {
				resp, err := m.Generate(t.Context(), *paying(), onText)
				require.ErrorContains(t, err, want, spec)
				require.Zero(t, resp)
			}
		}
	}
	const call = `"tool_calls":[{"id":"a","function":{"name":"pay","arguments":"{}"}}]`
	_, err := canned(t, model.OpenAI, 200, `{"choices":[{"finish_reason":"stop","message":{"refusal":"No.",`+call+`}}]}`).Generate(t.Context(), hello, nil)
	require.ErrorContains(t, err, "refused to answer")
	_, err = canned(t, model.OpenAI, 200, `data: {"choices":[{"delta":{`+call+"}}]}\n\n").Generate(t.Context(), hello, func(string) {})
	require.ErrorContains(t, err, "cut off")
	_, err = canned(t, model.Anthropic, 200, `{"stop_reason":"model_context_window_exceeded","content":[{"type":"tool_use","id":"t","name":"pay","input":{}}]}`).Generate(t.Context(), hello, nil)
	require.ErrorContains(t, err, "cut off")
}

func TestAServerThatDoesNotStreamGivesItsAnswerWhole(t *testing.T) {
	for name, body := range map[string]string{
		model.OpenAI:    `{"choices":[{"message":{"content":"Yes."}}]}`,
		model.Anthropic: `{"content":[{"type":"text","text":"Yes."}]}`,
	} {
		var heard []string
		_, err := canned(t, name, 200, body).Generate(t.Context(), hello, func(delta string) { heard = append(heard, delta) })
		require.NoError(t, err)
		require.Equal(t, []string{"Yes."}, heard)
	}
}

func TestAlternativesAtASchemasRootBecomeOneObject(t *testing.T) {
	const schema = `{"$defs":{"byName":{"properties":{"by":{"const":"name"},"name":{"type":"string"}},"required":["name"],"$ref":"#/$defs/byName"}},
		"allOf":[{"properties":{"shop":{}},"required":["shop"]}],
		"anyOf":[{"properties":{"by":{"const":"id"},"id":{"type":"integer"}},"required":["id"]},{"$ref":"#/$defs/byName"}]}`
	for _, spec := range append(reasoners, model.Spec{Provider: model.Gemini, Name: "fake"}) {
		fake := fakemodel.New(t, always(fakemodel.Reply{Text: "ok"}))
		req := hello
		req.Tools = []model.Tool{{Name: "find", Description: "Finds.", Schema: json.RawMessage(schema)}, pay}
		_, err := fake.Named(spec.Provider, spec.Name).Generate(t.Context(), req, nil)
		require.NoError(t, err)
		sent := latest(fake).Tools[0]
		require.Contains(t, string(sent.Schema), `{"shop":{},"by":{"anyOf":[{"const":"id"},{"const":"name"}]},"id":{"type":"integer"},"name":{"type":"string"}},"required":["shop"]`)
		require.Regexp(t, `(?s)^Finds\..*"anyOf".*"required":\["id"\]`, sent.Description)
	}
}

func TestCompatibleProvidersHaveTheirOwnVariables(t *testing.T) {
	var seen string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = r.URL.Path + " " + r.Header.Get("Authorization")
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"message":{"content":"ok"}}]}`)
	}))
	defer server.Close()
	t.Setenv("OPENAI_API_KEY", "not-theirs")
	t.Setenv("OLLAMA_BASE_URL", "")
	t.Setenv("OLLAMA_API_BASE", "")
	for _, test := range [][5]string{
		{model.Groq, "GROQ_API_KEY", "GROQ_BASE_URL", server.URL, "/openai/v1"},
		{model.Cerebras, "CEREBRAS_API_KEY", "CEREBRAS_BASE_URL", server.URL + "/own", "/own"},
		{model.OpenRouter, "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", server.URL, "/api/v1"},
		{model.Together, "TOGETHER_API_KEY", "TOGETHER_BASE_URL", server.URL, "/v1"},
		{model.Azure, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", server.URL + "/", "/openai/v1"},
		{model.Ollama, "OLLAMA_API_KEY", "OLLAMA_HOST", server.Listener.Addr().String(), "/v1"},
	} {
		spec := model.Spec{Provider: test[0], Name: "small"}
		if _, err := provider.New(spec, provider.Endpoint{}); spec.Provider == model.Ollama {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, test[1])
		}
		t.Setenv(test[1], test[0]+"-key")
		t.Setenv(test[2], test[3])
		m, err := provider.Open(spec)
		require.NoError(t, err)
		_, err = m.Generate(t.Context(), hello, nil)
		require.NoError(t, err)
		require.Equal(t, test[4]+"/chat/completions Bearer "+test[0]+"-key", seen)
	}
}
