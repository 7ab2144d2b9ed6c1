package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/playbook"
)

// mcpRig calls one server through a send.Runner.
type mcpRig struct {
	*testing.T
	mcp     *Servers
	server  *playbook.MCPServer
	hooks   Hooks
	env     map[string]string
	timeout playbook.Seconds
}

func newMCPRig(t *testing.T, server playbook.MCPServer) *mcpRig {
	server.ID = "stock"
	r := &mcpRig{T: t, server: &server, timeout: 20}
	r.mcp = New(Options{
		HTTP: send.NewHTTP(nil), Logger: slog.New(slog.DiscardHandler),
		LookupEnv: func(name string) (string, bool) { value, ok := r.env[name]; return value, ok },
		Hooks:     func(tool.Call) Hooks { return r.hooks },
	})
	t.Cleanup(r.mcp.Close)
	return r
}

func (r *mcpRig) run(session string, t *playbook.Tool, args string) tool.Result {
	call := tool.Call{Tool: t, Server: r.server, Session: session, Args: lang.NewDict()}
	assert.NoError(r, call.Args.UnmarshalJSON([]byte(args)))
	runner := send.Runner{LookupEnv: r.mcp.LookupEnv, Senders: map[playbook.ToolType]send.Sender{playbook.MCP: r.mcp.Send}}
	return runner.Run(r.Context(), call, session)
}

func (r *mcpRig) callAs(session, name, args string) tool.Result {
	return r.run(session, &playbook.Tool{ID: name, Name: name, Type: playbook.MCP, Server: "stock", Timeout: r.timeout}, args)
}

func (r *mcpRig) call(name string) tool.Result { return r.callAs("ada", name, "{}") }

func (r *mcpRig) works() {
	r.Helper()
	result := r.call("echo")
	require.True(r, result.OK, result.Error)
}

// bearSession makes each session's id its token.
func (r *mcpRig) bearSession() {
	r.hooks.Before = append(r.hooks.Before, func(_ context.Context, req *Request) error {
		req.Header.Set("Authorization", "Bearer token-of-"+req.Session)
		return nil
	})
}

func dataText(r tool.Result) string { return string(lang.AppendJSON(nil, r.Data.Value)) }

func eachTransport(t *testing.T, test func(t *testing.T, s *mcptest.Server, r *mcpRig)) {
	t.Parallel()
	for _, transport := range mcptest.Transports {
		t.Run(string(transport), func(t *testing.T) {
			t.Parallel()
			s := mcptest.Start(t, transport, mcptest.Tools(0))
			test(t, s, newMCPRig(t, playbook.MCPServer{URL: s.URL}))
		})
	}
}

func answering(result *sdk.CallToolResult) sdk.ToolHandler {
	return func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return result, nil }
}

func TestMCPResults(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		failed := mcptest.Text("no such part")
		failed.IsError = true
		mcptest.Add(s.Server, "json", answering(mcptest.Text(`[1, 2.0]`)))
		mcptest.Add(s.Server, "text", answering(mcptest.Text("two left")))
		mcptest.Add(s.Server, "fail", answering(failed))

		const exact = `{"z":1,"id":9007199254740993,"a":40.0}`
		require.Equal(t, exact, dataText(r.callAs("ada", "echo", exact)))
		require.Equal(t, `[1,2.0]`, dataText(r.call("json")))
		require.Equal(t, `{"text":"two left"}`, dataText(r.call("text")))
		for name, want := range map[string]string{"fail": "no such part", "absent": `unknown tool "absent"`} {
			result := r.call(name)
			require.False(t, result.OK || result.Unknown || result.Unsent)
			require.Contains(t, result.Error, want)
		}
		calls := s.Seen("tools/call")
		require.Len(t, calls, 5)
		require.Len(t, calls[0].Header.Get("Idempotency-Key"), 32)
		require.Contains(t, calls[0].Text, `"offstage/idempotency-key":"`+calls[0].Header.Get("Idempotency-Key"))
		require.Len(t, r.mcp.sessions, 1)
	})
}

func TestMCPTags(t *testing.T) {
	s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	r := newMCPRig(t, playbook.MCPServer{URL: s.URL, Tags: []string{"parts", "a&b"}, TagHeader: "X-MCP-Tool-Tag"})
	r.works()
	r.mcp.Close()
	first := s.Seen("")
	require.Equal(t, http.MethodDelete, first[len(first)-1].Method)
	for _, req := range first {
		require.Equal(t, "parts,a&b", req.Header.Get("X-MCP-Tool-Tag"), req.Method)
	}
	newMCPRig(t, playbook.MCPServer{URL: s.URL + "?tag=old&keep=1", Tags: []string{"parts", "a&b"}, TagParam: "tag"}).works()
	for _, req := range s.Seen("")[len(first):] {
		require.Equal(t, "keep=1&tag=parts%2Ca%26b", req.URL.RawQuery)
	}
}

func TestMCPSessionsKeepTheirOwnCredentials(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		var requests atomic.Int64
		r.bearSession()
		r.hooks.Before = append(r.hooks.Before, func(_ context.Context, req *Request) error {
			req.Header.Set("X-Request-Id", strconv.FormatInt(requests.Add(1), 10))
			return nil
		})
		var all sync.WaitGroup
		for i := range 24 {
			all.Go(func() {
				who := fmt.Sprint("caller", i%3)
				result := r.callAs(who, "echo", `{"who": "token-of-`+who+`"}`)
				assert.Equal(t, `{"who":"***"}`, dataText(result), result.Error)
			})
		}
		all.Wait()
		ids := map[string]bool{}
		for _, req := range s.Seen("tools/call") {
			require.Contains(t, req.Text, strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "))
			ids[req.Header.Get("X-Request-Id")] = true
		}
		require.Len(t, ids, 24)
		owners := map[string]string{}
		for _, req := range s.Seen("") {
			if id := req.Header.Get("Mcp-Session-Id") + req.URL.RawQuery; id != "" {
				if owners[id] == "" {
					owners[id] = req.Header.Get("Authorization")
				}
				require.Equal(t, owners[id], req.Header.Get("Authorization"))
			}
		}
		require.Len(t, r.mcp.sessions, 3)
	})
}

func TestMCPSessionsAreBounded(t *testing.T) {
	t.Parallel()
	s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	r := newMCPRig(t, playbook.MCPServer{URL: s.URL})
	r.bearSession()
	for i := range maxSessions + 10 {
		require.True(t, r.callAs(strconv.Itoa(i), "echo", "{}").OK)
	}
	require.Eventually(t, func() bool {
		open := 0
		for range s.Sessions() {
			open++
		}
		return open == maxSessions
	}, 20*time.Second, 10*time.Millisecond)
}

func TestMCPForgottenSessionIsOpenedAgain(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		var runs atomic.Int32
		mcptest.Add(s.Server, "count", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return mcptest.Text(fmt.Sprint(runs.Add(1))), nil
		})
		require.Equal(t, "1", dataText(r.call("count")))
		s.Forget()
		require.Equal(t, "2", dataText(r.call("count")))
		require.EqualValues(t, 2, runs.Load())
	})
}

// onCall answers tools/call in the server's place.
func onCall(answer func(http.ResponseWriter)) mcptest.Gate {
	return func(w http.ResponseWriter, req mcptest.Request) bool {
		if req.RPC == "tools/call" {
			answer(w)
		}
		return req.RPC == "tools/call"
	}
}

func TestMCPBadAnswers(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		status := func(code int) func(http.ResponseWriter) {
			return func(w http.ResponseWriter) {
				w.Header().Set("Location", s.URL)
				w.Header().Set("Retry-After", "2")
				w.WriteHeader(code)
			}
		}
		for _, c := range []struct {
			answer  func(http.ResponseWriter)
			status  int
			unknown bool
		}{
			{answer: status(401), status: 401},
			{answer: status(307), status: 307},
			{answer: status(429), status: 429},
			{answer: status(503), status: 503},
			{answer: status(504), status: 504, unknown: true},
			{answer: func(http.ResponseWriter) { panic(http.ErrAbortHandler) }, unknown: true},
		} {
			r.works() // so that the next call reuses a connection
			before := len(s.Seen("tools/call"))
			s.SetGate(onCall(c.answer))
			result := r.call("echo")
			s.SetGate(nil)
			require.Equal(t, []any{false, false, c.unknown, c.status}, []any{result.OK, result.Unsent, result.Unknown, result.Status}, result.Error)
			require.Equal(t, c.status != 0, result.RetryAfter == 2*time.Second)
			require.Len(t, s.Seen("tools/call"), before+1, result.Error)
		}
	})
}

func TestMCPBadAnswerSparesOtherCalls(t *testing.T) {
	t.Parallel()
	s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	began, release := make(chan struct{}), make(chan struct{})
	mcptest.Add(s.Server, "slow", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		close(began)
		<-release
		return mcptest.Text("done"), nil
	})
	r := newMCPRig(t, playbook.MCPServer{URL: s.URL})
	slow := make(chan tool.Result)
	go func() { slow <- r.call("slow") }()
	<-began
	reply := func(status int, kind, body string) mcptest.Gate {
		return onCall(func(w http.ResponseWriter) {
			w.Header().Set("Content-Type", kind)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})
	}
	huge := strings.Repeat("x", tool.MaxResponseBytes+1)
	for _, c := range []struct {
		gate mcptest.Gate
		want string
	}{
		{reply(403, "text/plain", "no"), "HTTP 403 Forbidden"},
		{reply(200, "text/html", "<p>"), "outcome unknown: the answer (HTTP 200) is not JSON-RPC"},
		{reply(200, "application/json", huge), "outcome unknown: its answer is over 8 MiB"},
		{reply(200, "text/event-stream", strings.Repeat(": "+huge[:1<<20]+"\n\n", 9)), "outcome unknown: its answer is over 8 MiB"},
		{reply(200, "text/event-stream", ": nothing\n\n"), "outcome unknown"},
		{reply(400, "text/plain", "No valid session ID provided"), "not sent: MCP server stock does not know the session"},
	} {
		s.SetGate(c.gate)
		require.Contains(t, r.call("echo").Error, c.want)
	}
	close(release)
	require.Equal(t, `{"text":"done"}`, dataText(<-slow))
}

func TestMCPUnsentAndUnknown(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		s.Down()
		r.server.URL, r.env = "${ADDRESS}", map[string]string{"ADDRESS": s.URL + "/planted-in-the-path"}
		result := r.call("echo")
		require.True(t, result.Unsent, result.Error)
		require.Contains(t, result.Error, "connection refused")
		require.NotContains(t, result.Error, "planted")

		s.Up()
		s.Demand("Bearer other")
		result = r.call("echo")
		require.True(t, result.Unsent, result.Error)
		require.Equal(t, 401, result.Status, "in the handshake")
		require.Empty(t, s.Seen("tools/call"))

		s.SetGate(nil)
		mcptest.Add(s.Server, "hang", func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			<-t.Context().Done()
			return nil, t.Context().Err()
		})
		r.works()
		r.timeout = 0.5
		require.Equal(t, "outcome unknown: no answer within 500ms", r.call("hang").Error)
		r.timeout = 20
		r.works()
	})
}

func TestMCPRequestForInputIsNotAnswered(t *testing.T) {
	s := mcptest.Start(t, mcptest.Stateless, mcptest.Tools(0))
	mcptest.Add(s.Server, "ask", answering(&sdk.CallToolResult{InputRequests: sdk.InputRequestMap{}, RequestState: "later"}))
	require.Contains(t, newMCPRig(t, playbook.MCPServer{URL: s.URL}).call("ask").Error, "asked for more input")
	require.Len(t, s.Seen("tools/call"), 1)
}

func TestMCPHooksCanFailACall(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		r.works()
		r.hooks.Before = []func(context.Context, *Request) error{func(context.Context, *Request) error { panic("no vault") }}
		require.Equal(t, "not sent: before_mcp_request: panic: no vault", r.call("echo").Error)
		require.Len(t, s.Seen("tools/call"), 1)

		r.hooks = Hooks{After: []func(context.Context, Response) error{func(_ context.Context, resp Response) error {
			return fmt.Errorf("%s saw a %dxx from %s", resp.Session, resp.Status/100, resp.Server)
		}}}
		require.Equal(t, "outcome unknown: after_mcp_response: ada saw a 2xx from stock", r.call("echo").Error)

		r.hooks, r.server.Auth = Hooks{}, true
		require.Contains(t, r.call("echo").Error, "not sent: MCP server stock has auth: true")
	})
}

func TestMCPHeadersStayWithTheirHost(t *testing.T) {
	other := mcptest.Start(t, mcptest.SSE, mcptest.Tools(0))
	s := mcptest.Start(t, mcptest.SSE, mcptest.Tools(0))
	s.SetGate(func(w http.ResponseWriter, req mcptest.Request) bool {
		if req.Method == http.MethodGet {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
			_ = http.NewResponseController(w).Flush()
			<-t.Context().Done()
		}
		return req.Method == http.MethodGet
	})
	require.True(t, newMCPRig(t, playbook.MCPServer{URL: s.URL}).call("echo").Unsent)
	require.Empty(t, other.Seen(""))
}

func TestMCPHandshakeDoesNotWaitForASilentStream(t *testing.T) {
	t.Parallel()
	s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	s.SetGate(func(_ http.ResponseWriter, req mcptest.Request) bool {
		if req.Method == http.MethodGet {
			<-t.Context().Done()
		}
		return req.Method == http.MethodGet
	})
	newMCPRig(t, playbook.MCPServer{URL: s.URL}).works()
}

func TestMCPLargeAnswerIsNotBuilt(t *testing.T) {
	data := json.RawMessage(`{"rows":[` + strings.Repeat("{},", 300_000) + `{"id":7}]}`)
	for _, transport := range mcptest.Transports {
		s := mcptest.Start(t, transport, mcptest.Tools(0))
		mcptest.Add(s.Server, "list", answering(&sdk.CallToolResult{StructuredContent: data}))
		r := newMCPRig(t, playbook.MCPServer{URL: s.URL})
		r.works()

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		result := r.run("ada", &playbook.Tool{
			ID: "list", Name: "list", Type: playbook.MCP, Server: "stock", Timeout: r.timeout,
			SlotUpdates: []playbook.Update{{Name: "last", Path: "rows.-1.id"}},
		}, "{}")
		runtime.ReadMemStats(&after)
		require.True(t, result.OK, result.Error)
		require.Equal(t, `{"last":7}`, string(lang.AppendJSON(nil, result.Private.Slots)))
		require.Less(t, after.Mallocs-before.Mallocs, uint64(100_000), "%s: a value was made for each row", transport)
		r.works()
	}
}
