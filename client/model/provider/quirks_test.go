package provider_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/model/provider"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

// canned returns a model whose server always gives the same bytes.
func canned(t *testing.T, name string, status int, body string) model.Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasPrefix(body, "data:") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	m, err := provider.New(model.Spec{Provider: name, Name: "canned"}, provider.Endpoint{BaseURL: server.URL, APIKey: "k"})
	require.NoError(t, err)
	return m
}

// sendBack answers resp's calls, and returns the body that the named provider gets.
func sendBack(t *testing.T, name string, resp model.Response) string {
	messages := []model.Message{hello.Messages[0], {Role: model.RoleAssistant, Content: resp.Text, Calls: resp.Calls}}
	for _, call := range resp.Calls {
		messages = append(messages, model.Message{Role: model.RoleTool, CallID: call.ID})
	}
	fake := fakemodel.New(t, always(fakemodel.Reply{Text: "ok"}))
	_, err := fake.Model(name).Generate(t.Context(), model.Request{Messages: messages}, nil)
	require.NoError(t, err)
	return string(fake.Requests()[0].Body)
}

func TestGeminiCallsKeepTheirSignatures(t *testing.T) {
	const (
		extra  = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
		first  = `{"id":"f:1","type":"function","function":{"name":"find","arguments":"{\"n\":1}"},` + extra + `}`
		second = `{"id":"","type":"function","function":{"name":"now","arguments":""}}`
	)
	whole, err := canned(t, model.Gemini, 200, `{"choices":[{"message":{"tool_calls":[`+first+`,`+second+`]}}]}`).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	streamed, err := canned(t, model.Gemini, 200,
		`data: {"choices":[{"delta":{"tool_calls":[`+first+`]}}]}`+"\n\n"+
			`data: {"choices":[{"delta":{"tool_calls":[`+second+`]},"finish_reason":"stop"}]}`+"\n\n",
	).Generate(t.Context(), hello, func(string) {})
	require.NoError(t, err)

	for _, resp := range []model.Response{whole, streamed} {
		require.Len(t, resp.Calls, 2)
		require.NotEmpty(t, resp.Calls[1].ID)
		require.JSONEq(t, "{}", string(resp.Calls[1].Arguments))
		require.Contains(t, sendBack(t, model.Gemini, resp), extra)

		fallback := sendBack(t, model.Anthropic, resp)
		require.NotContains(t, fallback, "c2ln")
		require.Contains(t, fallback, `"f_1"`)
	}
}

func TestClaudeGetsItsThinkingBack(t *testing.T) {
	resp, err := canned(t, model.Anthropic, 200, `{"stop_reason":"tool_use","content":[
		{"type":"thinking","thinking":"hm","signature":"c2ln"},{"type":"redacted_thinking","data":"ZGF0YQ"},
		{"type":"tool_use","id":"t1","name":"find","input":{}}]}`).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.Empty(t, resp.Text)
	require.Regexp(t, `"c2ln".*"ZGF0YQ".*"tool_use"`, sendBack(t, model.Anthropic, resp))
	require.Contains(t, sendBack(t, model.Gemini, resp), "skip_thought_signature_validator")
}

// answerTo returns a model's text for contents, which are JSON: streamed, or one content whole.
func answerTo(t *testing.T, stream bool, contents ...string) string {
	if !stream {
		resp, err := canned(t, model.OpenAI, 200, `{"choices":[{"message":{"content":`+contents[0]+`}}]}`).Generate(t.Context(), hello, nil)
		require.NoError(t, err)
		return resp.Text
	}
	var body, heard strings.Builder
	for _, content := range contents {
		body.WriteString(`data: {"choices":[{"delta":{"content":` + content + "}}]}\n\n")
	}
	resp, err := canned(t, model.OpenAI, 200, body.String()).Generate(t.Context(), hello, func(delta string) { heard.WriteString(delta) })
	require.NoError(t, err)
	require.Equal(t, resp.Text, heard.String())
	return resp.Text
}

func TestReasoningIsNoPartOfTheAnswer(t *testing.T) {
	quote := func(text string) string {
		data, _ := json.Marshal(text)
		return string(data)
	}
	for text, want := range map[string]string{
		"<think>I should stall.</think>\nOf course.":               "Of course.",
		"\n<think></think> <thought>a </b> é</thought>\n\nYes, é.": "Yes, é.",
		"<thinking>Hm.</thinking><b>Yes</b>":                       "<b>Yes</b>",
		"<think>It never ends":                                     "",
		" Write <think>so</think>.":                                " Write .",
		"Yes<think>a</think>, 1 <2 <thought>b</thought><think>c":   "Yes, 1 <2 <thought>b</thought>",
		"Yes <thi": "Yes <thi",
		"<thin":    "<thin",
	} {
		var letters []string
		for _, letter := range text {
			letters = append(letters, quote(string(letter)))
		}
		require.Equal(t, want, answerTo(t, false, quote(text)))
		require.Equal(t, want, answerTo(t, true, quote(text)))
		require.Equal(t, want, answerTo(t, true, letters...))
	}
}

func TestContentInPartsIsItsText(t *testing.T) {
	const parts = `[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]},{"type":"text","text":"Of "},{"type":"text","text":"course"}]`
	require.Equal(t, "Of course", answerTo(t, false, parts))
	require.Equal(t, "Of course.", answerTo(t, true, "null", parts, "[]", `"."`))
	require.Equal(t, parts, answerTo(t, false, strconv.Quote(parts)), "text that looks like parts is text")
}

func TestMalformedArgumentsStayValidJSON(t *testing.T) {
	resp, err := canned(t, model.OpenAI, 200, `{"choices":[{"message":{"tool_calls":[
		{"id":"a","type":"function","function":{"name":"find","arguments":"{city"}}]}}]}`).Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.JSONEq(t, `"{city"`, string(resp.Calls[0].Arguments))
	require.Contains(t, sendBack(t, model.OpenAI, resp), `"arguments":"{}"`)
}

func TestACallCutOffIsAnError(t *testing.T) {
	_, err := canned(t, model.Anthropic, 200, `{"stop_reason":"max_tokens","content":[{"type":"tool_use","id":"t","name":"pay","input":{}}]}`).Generate(t.Context(), hello, nil)
	require.ErrorContains(t, err, "cut off")
	_, err = canned(t, model.OpenAI, 200, `{"choices":[{"finish_reason":"length","message":{"tool_calls":[{"id":"a","function":{"name":"pay"}}]}}]}`).Generate(t.Context(), hello, nil)
	require.ErrorContains(t, err, "cut off")
}

func TestOddErrorBodiesKeepTheirStatus(t *testing.T) {
	for _, name := range []string{model.OpenAI, model.Anthropic} {
		for _, body := range []string{`<html>hello</html>`, `[{"error":{"code":404}}]`, `{"error":"hello"}`, ``} {
			_, err := canned(t, name, 404, body).Generate(t.Context(), hello, nil)
			require.ErrorContains(t, err, "status 404; check the model's name")
		}
	}
}

func TestTheOtherTokenFieldIsTried(t *testing.T) {
	fake := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		for _, field := range []string{"max_tokens", "stream_options"} {
			if strings.Contains(string(req.Body), field) {
				return fakemodel.Reply{Status: http.StatusBadRequest, Text: "unsupported parameter: " + field}
			}
		}
		return fakemodel.Reply{Text: "ok"}
	})
	req := hello
	req.MaxTokens = 50
	_, err := fake.Model(model.OpenAI).Generate(t.Context(), req, func(string) {})
	require.NoError(t, err)
	require.Contains(t, string(fake.Requests()[2].Body), `"max_completion_tokens":50`)
}

func TestABlockThatTheTemplateOpenedIsDroppedOnceItIsKnownOf(t *testing.T) {
	text := "I should stall.</think> Of course."
	m := fakemodel.New(t, func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: text} }).Model(model.OpenAI)
	resp, err := m.Generate(t.Context(), hello, nil)
	require.NoError(t, err)
	require.Equal(t, "Of course.", resp.Text)
	for _, want := range [][]string{{"Of ", "course."}, {"No block."}, {"No ", "block."}} {
		var heard []string
		_, err = m.Generate(t.Context(), hello, func(delta string) { heard = append(heard, delta) })
		require.NoError(t, err)
		require.Equal(t, want, heard)
		text = "No block."
	}

	text = `{"slots":{"tag":"</think> <think>"}}`
	resp, err = m.Generate(t.Context(), model.Request{Schema: json.RawMessage(verdictSchema)}, nil)
	require.NoError(t, err)
	require.Equal(t, text, resp.Text, "the caller's words in a verdict are text")
}

func TestReasoningBesideAnAnswerGoesBackWithItsCalls(t *testing.T) {
	var body strings.Builder
	for _, delta := range []string{
		`"reasoning_content":"Hm, ","reasoning_details":[{"type":"reasoning.text","text":"Hm, "}]`,
		`"reasoning_content":"pay.","reasoning_details":[{"type":"reasoning.text","text":"pay.","signature":"c2ln"},{"type":"reasoning.encrypted","data":"ZA"}]`,
		`"tool_calls":[{"id":"a","function":{"name":"pay"}}]`,
	} {
		body.WriteString(`data: {"choices":[{"finish_reason":"tool_calls","delta":{` + delta + "}}]}\n\n")
	}
	resp, err := canned(t, model.OpenRouter, 200, body.String()).Generate(t.Context(), hello, func(delta string) { t.Errorf("heard %q", delta) })
	require.NoError(t, err)
	fake := fakemodel.New(t, always(fakemodel.Reply{Text: "ok"}))
	_, err = fake.Named(model.OpenRouter, "canned").Generate(t.Context(), model.Request{Messages: []model.Message{
		{Role: model.RoleAssistant, Calls: resp.Calls}, {Role: model.RoleTool, CallID: "a"},
	}}, nil)
	require.NoError(t, err)
	sent := string(fake.Requests()[0].Body)
	require.Contains(t, sent, `"reasoning_content":"Hm, pay."`)
	require.Contains(t, sent, `[{"signature":"c2ln","text":"Hm, pay.","type":"reasoning.text"},{"data":"ZA","type":"reasoning.encrypted"}]`)
	require.NotContains(t, sendBack(t, model.Groq, resp), "reasoning")
}
