package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/codec"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// wide is a deployment of some size: at scale 1 its playbook has 50 checkpoints,
// its sessions 20 slots, its MCP server 20 tools, and each result 50 rows (4 KB).
type wide struct {
	*testing.B
	scale      int
	text       string
	rows       []map[string]any
	options    worker.Options
	worker     *worker.Worker
	client     *client.Client
	gatewayURL string
	session    *client.Session
	// hookURLs are those that the backend is given.
	hookURLs chan string
}

const wideAgents = `
system: {name: Shop}
mcps: {stock: {url: %q}}
tools: {rows: {description: Lists the stock., idempotent: true}}
agents: {clerk: {description: Knows the stock., auto: true, tools: [rows], mcps: [stock], model: {provider: openai, name: any}}}
graph: {clerk: null}
`

func newWide(b *testing.B, scale int) *wide {
	w := &wide{B: b, scale: scale, hookURLs: make(chan string, 1)}
	for i := range 50 * scale {
		w.rows = append(w.rows, map[string]any{"id": i, "name": fmt.Sprint("Part number ", i), "price": 12.5, "shelf": "north-east", "left": i % 7})
	}
	data, _ := json.Marshal(map[string]any{"rows": w.rows})
	backend := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
		switch {
		case req.URL.Path == "/token":
			_, _ = io.WriteString(out, `{"access_token": "a-fresh-token"}`)
			return
		case req.URL.Path == "/private" && req.Header.Get("Authorization") != "Bearer a-fresh-token":
			out.WriteHeader(http.StatusUnauthorized)
		case req.URL.Path == "/links":
			w.hookURLs <- req.PostFormValue("notify")
		}
		_, _ = out.Write(data)
	}))
	b.Cleanup(backend.Close)
	tools := mcptest.Tools(0)
	for i := range 20 * scale {
		mcptest.Add(tools, fmt.Sprint("list_", i), func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcptest.Text(string(data)), nil
		})
	}
	server := mcptest.Start(b, mcptest.Stateful, tools)
	w.text = widePlaybook(backend.URL, server.URL, 50*scale)

	instant := model.Func(func(_ context.Context, req model.Request, onText func(string)) (model.Response, error) {
		text := "Tell me more."
		switch {
		case req.Schema != nil:
			text = `{"slots": {"name": "Ines"}}`
		case len(req.Tools) > 0 && req.Messages[len(req.Messages)-1].Role == model.RoleUser:
			return model.Response{Calls: []model.Call{{ID: "1", Name: "rows", Arguments: []byte("{}")}}}, nil
		}
		if onText != nil {
			onText(text)
		}
		return model.Response{Text: text}, nil
	})
	w.options = worker.Options{
		TaskQueue: testserver.TaskQueue(b), Key: worker.NewKey(), Director: instant, AgentModel: instant, Logger: slog.New(slog.DiscardHandler),
		LookupEnv: func(name string) (string, bool) { return w.gatewayURL, name == wire.PublicURLEnv },
	}
	var err error
	w.client, err = client.New(testserver.Client(b), client.Options{TaskQueue: w.options.TaskQueue, Key: w.options.Key})
	require.NoError(b, err)
	keys, err := seal.ParseKeys(w.options.Key)
	require.NoError(b, err)
	front := httptest.NewServer(gateway.New(gateway.Options{
		Client: w.client, Talker: talker.New(talker.Options{Model: instant}), Codec: codec.Viewer{Keys: keys, Temporal: testserver.Client(b)},
	}))
	b.Cleanup(front.Close)
	w.gatewayURL = front.URL
	w.startWorker(fmt.Sprintf(wideAgents, server.URL))
	b.Cleanup(func() { w.worker.Stop() })
	w.start("shop")
	return w
}

func widePlaybook(backend, server string, checkpoints int) string {
	var padding strings.Builder
	for i := range checkpoints - 4 {
		fmt.Fprintf(&padding, "    - {id: c%[1]d, goal: Settle detail %[1]d, slots: {s%[1]d: {}}, guidance: 'Ask {{ slots.name }} for %[1]d.', advance_when: [{when: done, to: j.c%[2]d}]}\n",
			i, (i+1)%(checkpoints-4))
	}
	return fmt.Sprintf(`
env: {BASE: %q}
views: {names: "pluck(results.rows.data.rows, 'name')"}
mcps: {stock: {url: %q}}
journeys:
  j:
    checkpoints:
    - id: ask
      gate: soft
      slots: {name: {}}
      guidance: "{{ results.rows.data.rows|selectattr('left')|list|length }} parts are in stock."
      advance_when: [{when: a, to: j.http}, {when: b, to: j.function}, {when: c, to: j.mcp}, {when: d, to: j.c0}]
    - {id: http, on_enter: [http], auto: true, advance_when: [{when: done, to: j.ask}]}
    - {id: function, on_enter: [rows], auto: true, advance_when: [{when: done, to: j.ask}]}
    - {id: mcp, on_enter: [list_0], auto: true, advance_when: [{when: done, to: j.ask}]}
%stools:
  - {id: http, method: POST, url: "{{ env.BASE }}/rows", store_response_as: rows}
  - {id: rows, type: function, store_response_as: rows}
  - {id: list_0, type: mcp, server: stock, store_response_as: rows}
`, backend, server, padding.String())
}

func (w *wide) startWorker(agents string) {
	var err error
	w.worker, err = worker.New(testserver.Client(w), w.options)
	require.NoError(w, err)
	worker.Func(w.worker, "rows", func(context.Context, worker.Call, struct{}) (map[string]any, error) {
		return map[string]any{"rows": w.rows}, nil
	})
	for name, text := range map[string]string{"shop": w.text, "agents": agents} {
		if text != "" {
			p, diagnostics := playbook.Parse(name+".yaml", []byte(text))
			require.NoError(w, diagnostics.Err())
			require.NoError(w, w.worker.Load(name, p))
		}
	}
	require.NoError(w, w.worker.Start())
}

func (w *wide) start(name string) {
	slots := wire.Values{}
	for i := range 20 * w.scale {
		slots[fmt.Sprint("s", i)] = "some value"
	}
	w.session = w.client.Session(testserver.TaskQueue(w))
	_, err := w.client.Start(w.Context(), w.session.ID(), name, slots)
	require.NoError(w, err)
}

func to(checkpoint string) wire.Input {
	return wire.Input{Kind: wire.KindUtterance, Text: "Go on.", Verdict: &wire.Verdict{Advance: "j." + checkpoint}}
}

func (w *wide) send(in wire.Input, tools int) {
	turn, err := w.session.Send(w.Context(), in)
	require.NoError(w, err)
	require.Len(w, turn.Tools, tools)
	for _, use := range turn.Tools {
		require.True(w, use.OK, use.Error)
	}
}

func (w *wide) post(path string, body any) string {
	data, _ := json.Marshal(body)
	resp, err := http.Post(w.gatewayURL+path, "application/json", bytes.NewReader(data))
	require.NoError(w, err)
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	require.Equal(w, http.StatusOK, resp.StatusCode, string(answer))
	return string(answer)
}

// play makes the session 30 turns long at scale 1, each with a tool.
func (w *wide) play() {
	for range 30 * w.scale {
		w.send(to("http"), 1)
	}
}

// BenchmarkWide times each feature through an interface that users call, at the
// usual size and at ten times that. Each case prepares, and returns the work to time.
func BenchmarkWide(b *testing.B) {
	tool := func(kind string) func(*wide) func() {
		return func(w *wide) func() { return func() { w.send(to(kind), 1) } }
	}
	for _, c := range []struct {
		name    string
		prepare func(w *wide) func()
	}{
		{"start", func(w *wide) func() { return func() { w.start("shop") } }},
		{"http-tool", tool("http")},
		{"function-tool", tool("function")},
		{"mcp-tool", tool("mcp")},
		{"http-tool-by-signal", func(w *wide) func() {
			return func() {
				id, err := w.session.Signal(w.Context(), to("http"))
				require.NoError(w, err)
				_, err = w.session.Await(w.Context(), id)
				require.NoError(w, err)
			}
		}},
		{"http-tool-by-rest", func(w *wide) func() {
			return func() { w.post("/v1/sessions/"+w.session.ID()+"/inputs", to("http")) }
		}},
		{"director", func(w *wide) func() {
			return func() { w.send(wire.Input{Kind: wire.KindUtterance, Text: "It's Ines."}, 0) }
		}},
		{"chat-endpoint", func(w *wide) func() {
			var history []wire.Message
			for i := range 10 * w.scale {
				history = append(history, wire.Message{Role: wire.RoleUser, Content: fmt.Sprint("Earlier words ", i)}, wire.Message{Role: wire.RoleAssistant, Content: "Go on."})
			}
			return func() {
				history = append(history[2:], wire.Message{Role: wire.RoleAssistant, Content: "Tell me more."}, wire.Message{Role: wire.RoleUser, Content: worker.NewKey()})
				w.post("/v1/chat/completions", map[string]any{"model": "shop", "user": w.session.ID(), "messages": history, "stream": true})
			}
		}},
		{"live-connection", (*wide).liveTurn},
		{"background-pipeline", (*wide).background},
		{"once-per", (*wide).oncePer},
		{"webhook-url", (*wide).webhook},
		{"shared-token", (*wide).sharedToken},
		{"codec", (*wide).decode},
		{"agent-with-a-tool", func(w *wide) func() {
			w.start("agents")
			return func() { w.send(wire.Input{Kind: wire.KindUtterance, Text: "What is in stock?"}, 1) }
		}},
		{"speech-query", func(w *wide) func() {
			w.play()
			return func() {
				_, err := w.session.Speech(w.Context())
				require.NoError(w, err)
			}
		}},
		{"state-query", func(w *wide) func() {
			w.play()
			return w.state
		}},
		{"cold-worker", func(w *wide) func() {
			w.play()
			return func() {
				w.StopTimer()
				w.worker.Stop()
				w.startWorker("")
				w.StartTimer()
				w.state()
			}
		}},
		{"replay", func(w *wide) func() {
			w.play()
			keys, err := seal.ParseKeys(w.options.Key)
			require.NoError(w, err)
			return func() {
				runs, err := replay.Fetch(w.Context(), testserver.Client(w), w.session.ID())
				require.NoError(w, err)
				_, err = replay.Run(keys, runs...)
				require.NoError(w, err)
			}
		}},
		{"validate", func(w *wide) func() {
			return func() {
				_, diagnostics := playbook.Parse("shop.yaml", []byte(w.text))
				require.NoError(w, diagnostics.Err())
			}
		}},
		{"test", (*wide).scenario},
	} {
		for _, scale := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/x%d", c.name, scale), func(b *testing.B) {
				work := c.prepare(newWide(b, scale))
				for b.Loop() {
					work()
				}
			})
		}
	}
}

func (w *wide) state() {
	_, err := w.session.State(w.Context())
	require.NoError(w, err)
}

func (w *wide) scenario() func() {
	inputs := make([]wire.Input, 30*w.scale)
	for i := range inputs {
		inputs[i] = to("function")
	}
	data, _ := json.Marshal(map[string]any{
		"playbook": w.text, "inputs": inputs, "expect": map[string]any{"failed": false},
		"tools": map[string]any{"rows": []any{map[string]any{"json": map[string]any{"rows": w.rows}}}},
	})
	path := filepath.Join(w.TempDir(), "call.json")
	require.NoError(w, os.WriteFile(path, data, 0o600))
	return func() {
		s, err := scenario.Load(path)
		require.NoError(w, err)
		report, err := s.Run(w.Context())
		require.NoError(w, err)
		require.Empty(w, report.Differences)
	}
}
