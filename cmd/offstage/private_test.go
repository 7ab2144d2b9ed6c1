package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	visit "go.temporal.io/api/proxy"
	temporal "go.temporal.io/sdk/client"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/mcptest"
)

// What is planted. The last four are secrets.
const (
	plantedName   = "Zephyrine"
	plantedPhone  = "+15550147733"
	plantedAnswer = "Quillfeather Lane"
	plantedCard   = "4000 0566 5566 5556"
	plantedPIN    = "5917394"
	plantedBirth  = "1961-08-23"
	plantedWord   = "marzipan"
)

var plantedSecrets = []string{plantedCard, strings.ReplaceAll(plantedCard, " ", ""), plantedPIN, plantedBirth, plantedWord}

const bank = `
env: {BASE: "${BASE}"}
journeys:
  j:
    checkpoints:
      - id: ask
        gate: hard
        slots: {name: {}, number: {}, keyed: {secret: true}, dob: {}, maiden: {secret: true}}
        advance_when: [{when: they have keyed their code, to: j.pay}]
      - {id: pay, pipeline: pay, on_failure: j.sorry}
      - {id: paid, terminal: true, outcome: paid, say_verbatim: "Thanks {{ slots.name }} of {{ results.who.data.street }}."}
      - {id: sorry, terminal: true, outcome: sorry, say_verbatim: "Sorry {{ slots.name }}."}
tools:
  - {id: who, url: "{{ env.BASE }}/who/{{ slots.name }}?from={{ session.caller }}", store_response_as: who}
  - id: charge
    method: POST
    url: "{{ env.BASE }}/charge"
    body: {pan: "{{ slots.number|replace(' ', '') }}", code: "{{ slots.keyed }}", born: "{{ slots.dob }}", for: "{{ slots.name }}"}
    run_once: true
  - {id: receipt, method: POST, url: "{{ env.BASE }}/receipt", body: {to: "{{ session.caller }}"}}
pipelines: [{id: pay, steps: [{tool: who}, {tool: charge}, {tool: receipt, on: {ok: j.paid}}]}]
policies: {linger: 0}
`

var plantedWords = fmt.Sprintf("I am %s, card %s, born %s, and my word is %s.", plantedName, plantedCard, plantedBirth, plantedWord)

// plantedModel is a Director, a Talker and an agent that all repeat what they are told.
func plantedModel(req fakemodel.Request) fakemodel.Reply {
	switch last := req.Messages[len(req.Messages)-1]; {
	case req.Schema != nil && bytes.Contains(req.Body, []byte(plantedPIN+"#")):
		return fakemodel.Reply{Text: fmt.Sprintf(`{"slots": {"keyed": %q}, "advance": "j.pay", "note": "Confirm %s"}`, plantedPIN, plantedPIN)}
	case req.Schema != nil:
		return fakemodel.Reply{Text: fmt.Sprintf(`{"slots": {"name": %q, "number": %q, "dob": %q, "maiden": %q}}`, plantedName, plantedCard, plantedBirth, plantedWord)}
	case len(req.Tools) > 0 && last.Role == model.RoleUser:
		args, _ := json.Marshal(map[string]string{"name": plantedName, "card": plantedCard, "pin": plantedPIN, "dob": plantedBirth, "phone": plantedPhone})
		return fakemodel.Reply{Calls: []model.Call{{Name: req.Tools[len(req.Tools)-1].Name, Arguments: args}}}
	}
	return fakemodel.Reply{Text: "Thank you, " + plantedName + " of " + plantedAnswer + "."}
}

// payloadsOf returns all that a session's history holds, as a request to a codec.
func payloadsOf(t *testing.T, c temporal.Client, id string) string {
	runs, err := replay.Fetch(t.Context(), c, id)
	require.NoError(t, err)
	var all commonpb.Payloads
	require.NoError(t, visit.VisitPayloads(t.Context(), runs[0], visit.VisitPayloadsOptions{
		Visitor: func(_ *visit.VisitPayloadsContext, payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
			all.Payloads = append(all.Payloads, payloads...)
			return payloads, nil
		},
	}))
	return protojson.Format(&all)
}

// assertLacks looks for each value as it is, and for what base64 makes of it at each offset.
func assertLacks(t *testing.T, where, text string, values ...string) {
	t.Helper()
	for _, value := range values {
		forms := []string{value}
		for offset, skip := range []int{0, 2, 3} {
			encoded := base64.RawStdEncoding.EncodeToString([]byte("  "[:offset] + value))
			forms = append(forms, encoded[skip:len(encoded)-1])
		}
		for _, form := range forms {
			if i := strings.Index(text, form); i >= 0 {
				t.Errorf("%s holds %s: %q", where, value, text[max(0, i-200):min(len(text), i+100)])
			}
		}
	}
}

func TestNothingOfACallerIsKeptInTheClear(t *testing.T) {
	s := newShell(t)
	var broken atomic.Bool
	var received, spans output
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/v1/traces" {
			_, _ = io.Copy(&spans, req.Body)
			return
		}
		_, _ = io.Copy(&received, req.Body)
		if req.URL.Path == "/receipt" && broken.Load() {
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		fmt.Fprintf(w, `{"street": %q, "message": "no inbox for %s"}`, plantedAnswer, plantedName)
	}))
	t.Cleanup(backend.Close)
	tools := mcp.NewServer(&mcp.Implementation{Name: "bank", Version: "1"}, nil)
	mcptest.Add(tools, "find", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		_, _ = received.Write(req.Params.Arguments)
		result := mcptest.Text(plantedName + " has left " + plantedAnswer)
		result.IsError = true
		return result, nil
	})
	s.write("desk/clerk.md", "You are a clerk.")
	agents := s.write("desk/agents.yaml", `system: {name: Desk}
defaults: {model: {provider: openai, name: small}}
mcps: {bank: {url: "`+mcptest.Start(t, mcptest.Stateless, tools).URL+`"}}
agents: {clerk: {description: Answers., prompts: {system: clerk.md}, mcps: [bank], auto: true}}
graph: {clerk: }
`)

	const apiKey = "the-key-to-the-gateway"
	data := filepath.Join(s.dir, "data")
	var stdout, logs output
	dev := exec.CommandContext(t.Context(), os.Args[0], devArgs(data, s.write("bank.yaml", bank), agents, "--model", "openai/small", "--log-level", "debug")...)
	dev.Env = append(s.with(asCommand, "1").with("BASE", backend.URL).with("OTEL_EXPORTER_OTLP_ENDPOINT", backend.URL).with(gateway.APIKeyEnv, apiKey).env.Environ(),
		fakemodel.New(t, plantedModel).Env()...)
	dev.Stdout, dev.Stderr = &stdout, &logs
	require.NoError(t, dev.Start())
	stdout.await(t, `(?m)^ready`)
	s = s.with("TEMPORAL_ADDRESS", stdout.await(t, `Temporal +(\S+)`))
	front := stdout.await(t, `Gateway +(\S+)/v1`)
	c, err := temporal.Dial(temporal.Options{HostPort: s.env["TEMPORAL_ADDRESS"]})
	require.NoError(t, err)
	defer c.Close()

	call := func(id, playbook string, turns ...string) (reply string) {
		var messages []wire.Message
		for _, words := range turns {
			messages = append(messages, wire.Message{Role: wire.RoleUser, Content: words})
			body, _ := json.Marshal(map[string]any{"model": playbook, "messages": messages})
			_, answer := post(t, front+"/v1/chat/completions", string(body), "Authorization", "Bearer "+apiKey, "X-Session-Id", id, "X-Caller", plantedPhone)
			reply = decode[struct {
				Choices []struct{ Message wire.Message }
			}](t, answer).Choices[0].Message.Content
			messages = append(messages, wire.Message{Role: wire.RoleAssistant, Content: reply})
		}
		return reply
	}
	require.Contains(t, call("spoken", "bank", plantedWords, plantedPIN+"#"), "Thanks Zephyrine of Quillfeather Lane.")
	require.Contains(t, call("agent", "desk", fmt.Sprintf("I am %s, card %s, born %s, PIN %s.", plantedName, plantedCard, plantedBirth, plantedPIN)), plantedAnswer)
	s.ok("session", "send", "agent", "--kind", "end")
	broken.Store(true)
	require.Contains(t, call("failed", "bank", plantedWords, plantedPIN+"#"), "Sorry Zephyrine.")
	s.awaitClosed("failed")
	assert.Contains(t, s.ok("session", "show", "failed"), `("no inbox for Zephyrine")`)
	assert.ErrorContains(t, c.GetWorkflow(t.Context(), "failed", "").Get(t.Context(), nil), "receipt failed (422). For the next step")
	failed := payloadsOf(t, c, "failed")
	broken.Store(false)
	s.ok("session", "reset", "failed", "--reason", "rang "+plantedName+" on "+plantedPhone)
	s.awaitClosed("spoken")
	s.awaitClosed("agent")
	assert.Contains(t, s.ok("session", "events", "failed"), "rang Zephyrine")
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		found, _ := s.exits(exitOK, "session", "list", "--caller", "+1 (555) 014-7733", "--query", "OffstagePlaybook = 'bank'")
		assert.Equal(t, 2, strings.Count(found, " bank "), found)
	}, patience, tick)

	_, settings := get(t, stdout.await(t, `Web UI +(\S+)`)+"/api/v1/settings")
	endpoint := decode[struct{ Codec struct{ Endpoint string } }](t, settings).Codec.Endpoint
	assert.NotContains(t, endpoint, apiKey)
	for id, payloads := range map[string]string{"spoken": "", "agent": "", "failed": "", "failed, before its reset": failed} {
		if payloads == "" {
			payloads = payloadsOf(t, c, id)
		}
		resp, body := post(t, endpoint+"/decode", payloads, "Origin", "http://localhost:8233")
		assert.Equal(t, "*", resp.Header.Get("Access-Control-Allow-Origin"))
		shown := payloadText(t, body)
		assert.Contains(t, shown, `"text":"I am Zephyrine, card ***`, id)
		assert.Contains(t, shown, plantedAnswer, id)
		assertLacks(t, "the codec's view of "+id, shown, plantedSecrets...)
	}
	_, body := post(t, front+"/codec/decode", failed, "Authorization", "Bearer "+apiKey)
	assert.Contains(t, payloadText(t, body), `{"message":"pipeline pay stopped at receipt: HTTP 422 Unprocessable Entity (\"no inbox for Zephyrine\")`)
	for _, url := range []string{front + "/codec/decode", front + gateway.CodecPath("a guess") + "/decode"} {
		resp, _ := post(t, url, failed)
		assert.Equal(t, http.StatusUnauthorized, resp.StatusCode)
	}
	resp, _ := post(t, front+"/v1/sessions", `{"playbook": "bank"}`, "Authorization", "Bearer "+filepath.Base(endpoint))
	assert.Equal(t, http.StatusUnauthorized, resp.StatusCode, "the UI's pass opens only the codec")
	assertLacks(t, "replay", s.ok("replay", "spoken")+s.ok("replay", "failed", "--json"), plantedSecrets...)

	require.NoError(t, dev.Process.Signal(syscall.SIGTERM))
	require.NoError(t, dev.Wait())
	files, err := filepath.Glob(filepath.Join(data, "*.db*"))
	require.NoError(t, err)
	var database string
	for _, file := range files {
		content, err := os.ReadFile(file)
		database += string(content)
		require.NoError(t, err)
	}
	for _, value := range []string{plantedName, plantedPhone, plantedPIN, plantedBirth, "4000056655665556"} {
		assert.Contains(t, received.String(), value, "the backends get the real values")
	}
	unsalted := fmt.Sprintf("%.5x", sha256.Sum256([]byte("8:"+plantedPIN+"#")))
	for where, text := range map[string]string{"the database": database, "the log": logs.String(), "a span": spans.String()} {
		require.Contains(t, text, "receipt", "%s names the tools", where)
		assertLacks(t, where, text, append(plantedSecrets, plantedName, plantedPhone[1:], plantedAnswer, unsalted)...)
	}
}
