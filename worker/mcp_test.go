package worker_test

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/internal/workflows"
	"github.com/offstage/offstage/worker"
)

const stocked = `
journeys:
  j:
    checkpoints:
      - {id: a, mcps: [stock], tools: [hours], advance_when: [{when: done, to: j.b}]}
      - {id: b}
mcps: {stock: {url: "${STOCK}"}, unused: {url: "${UNSET}"}}
tools: [{id: hours, type: function}]
`

func (r *rig) stockedWorker() *worker.Worker {
	w := r.worker(stocked)
	worker.Func(w, "hours", func(context.Context, worker.Call, struct{}) (string, error) { return "9 to 5", nil })
	return w
}

func TestTenTurnsListOnce(t *testing.T) {
	t.Parallel()
	for _, transport := range mcptest.Transports {
		server := mcptest.Start(t, transport, mcptest.Tools(0))
		r := newRig(t, map[string]string{"STOCK": server.URL})
		r.run(r.stockedWorker())
		require.Len(t, server.Seen("tools/list"), 1, "at start")
		for range 2 {
			s := r.start(nil)
			for n := range 5 {
				require.Regexp(t, `^tools used:\n  \* echo \[mcp: stock\] succeeded \(\d+ms\)$`, s.call("echo", wire.Values{"n": n}).ToolsUsed())
			}
			require.JSONEq(t, `{"n": 4}`, s.data("echo"))
			require.Contains(t, only(t, s.call("echo", wire.Values{"n": "four"})).Error, "not sent: the arguments do not fit")
			s.send(judged(wire.Verdict{Advance: "j.b"}))
			require.Empty(t, s.call("echo", nil).Tools, "it is not offered here")
		}
		require.Len(t, server.Seen("tools/list"), 1, transport)
		require.Len(t, server.Seen("tools/call"), 10, transport)
	}
}

func TestWarmHistoryReplaysColdAfterToolsChange(t *testing.T) {
	server := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	r := newRig(t, map[string]string{"STOCK": server.URL})
	stop := r.run(r.stockedWorker())
	s := r.start(nil)
	require.True(t, only(t, s.call("echo", wire.Values{"n": 1})).OK)
	stop()
	sdkworker.PurgeStickyWorkflowCache()
	server.RemoveTools("echo")
	mcptest.Add(server.Server, "search", mcptest.Echo)

	r.run(r.stockedWorker())
	require.JSONEq(t, `{"n": 1}`, s.data("echo"))
	require.Empty(t, s.call("search", nil).Tools, "a session keeps the tools that it first saw")
	require.Contains(t, only(t, s.call("echo", nil)).Error, "unknown tool")
	require.True(t, only(t, r.start(nil).call("search", nil)).OK)

	server.Down()
	keys, err := seal.ParseKeys(r.options.Key)
	require.NoError(t, err)
	replayer := sdkworker.NewWorkflowReplayer()
	(&workflows.Workflows{Keys: keys, Snapshots: snapshot.NewCache(keys)}).Register(replayer)
	require.NoError(t, replayer.ReplayWorkflowHistory(slog.New(slog.DiscardHandler), s.history()))
}

func TestServerThatIsDownCostsAWarning(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	server.Down()
	r := newRig(t, map[string]string{"STOCK": server.URL})
	r.run(r.stockedWorker())
	require.Regexp(t, `WARN.*cannot list its tools.*server=stock`, r.log.String())
	s := r.start(nil)
	require.True(t, only(t, s.call("hours", nil)).OK)
	require.Empty(t, s.call("echo", nil).Tools)

	server.Up()
	require.Eventually(t, func() bool { return len(s.call("echo", nil).Tools) == 1 }, 20*time.Second, 50*time.Millisecond)
}

func TestMistakesThatStopAWorker(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	mcptest.Add(server.Server, "hours", mcptest.Echo)
	r := newRig(t, map[string]string{"STOCK": server.URL})
	require.EqualError(t, r.stockedWorker().Start(),
		"playbook book: checkpoint j.a: the tool hours is offered by both the file's own tools and MCP server stock")
	const offered = "journeys: {j: {checkpoints: [{id: a, mcps: [stock]}]}}\nmcps: "
	require.ErrorContains(t, r.worker(offered+`{stock: {url: "${STOCK}", auth: true}}`).Start(), `call MCPHeaders("stock"`)

	running := r.worker(quoting)
	r.run(running)
	require.ErrorContains(t, running.Load("late", r.parse(offered+`{stock: {url: "${NOWHERE}"}}`)), "${NOWHERE} is not set")
	require.Equal(t, []string{"book"}, running.Playbooks())
}

func TestMiddlewareCoversMCP(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	var charges atomic.Int32
	mcptest.Add(server.Server, "charge", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		charges.Add(1)
		return mcptest.Text("paid"), nil
	})
	var valid atomic.Value
	rotate := func(token string) { valid.Store(token); server.Demand("Bearer " + token) }
	rotate("planted-first")
	r := newRig(t, map[string]string{"STOCK": server.URL, "TOKEN": "planted-stale"})
	w := r.worker(`
env: {TOKEN: "${TOKEN}"}
journeys: {j: {checkpoints: [{id: a, mcps: [stock]}]}}
mcps: {stock: {url: "${STOCK}", headers: {Authorization: "Bearer {{ env.TOKEN }}"}}}
tools:
  - {id: pay, type: mcp, server: stock, name: charge, body: {cents: 500}, run_once: true}
  - {id: renew, type: function, env_updates: {TOKEN: token}}
pipelines: [{id: pay, steps: [{tool: pay}]}]
handlers: [{id: pay, on: webhook.pay, pipeline: pay}]
middleware: {on_status: 401, refresh_with: renew}`)
	worker.Func(w, "renew", func(context.Context, worker.Call, struct{}) (map[string]any, error) {
		return map[string]any{"token": valid.Load()}, nil
	})
	r.run(w)
	pay := wire.Input{Kind: wire.KindWebhook, Name: "pay"}
	const replayed = `failed: .*HTTP 401.*\n.*renew \[local\] succeeded.*\n.*\[mcp: stock\] succeeded`

	s := r.start(nil)
	require.Regexp(t, "connecting to MCP server", s.send(pay).Tools[0].Error, "refused in the handshake")
	require.True(t, only(t, s.send(pay)).Recorded)
	require.EqualValues(t, 1, charges.Load())
	require.True(t, only(t, s.call("echo", nil)).OK)
	rotate("planted-second")
	require.Regexp(t, replayed, s.call("echo", nil).ToolsUsed(), "refused in a call")

	other := r.start(nil)
	require.Regexp(t, `renew \[local\] succeeded.*\n.*echo \[mcp: stock\] succeeded`, other.call("echo", nil).ToolsUsed(), "refused in a listing")
	require.NotContains(t, s.history().String()+other.history().String()+r.log.String(), "planted")
}

func TestHooksSupplyCredentials(t *testing.T) {
	t.Parallel()
	server := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	mcptest.Add(server.Server, "whoami", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcptest.Text("you are " + req.Extra.Header.Get("X-Caller")), nil
	})
	r := newRig(t, map[string]string{"STOCK": server.URL})
	w := r.stockedWorker()
	w.BeforeMCPRequest(func(_ context.Context, req *worker.MCPRequest) error {
		req.Header.Set("X-Caller", req.Header.Get("X-Caller")+req.Session)
		return nil
	})
	w.MCPHeaders("stock", func(context.Context, worker.MCPRequest) (http.Header, error) {
		return http.Header{"x-caller": {"planted-"}}, nil
	})
	var responses atomic.Int32
	w.AfterMCPResponse(func(context.Context, worker.MCPResponse) error { responses.Add(1); return nil })
	r.run(w)

	for i := range 2 {
		s := r.start(nil)
		require.True(t, only(t, s.call("whoami", nil)).OK)
		require.Equal(t, "planted-"+s.ID(), server.Seen("tools/call")[i].Header.Get("X-Caller"))
		require.JSONEq(t, `{"text": "you are ***"}`, s.data("whoami"))
		require.NotContains(t, s.history().String(), "planted")
	}
	require.Len(t, server.Seen("tools/list"), 1)
	require.Greater(t, responses.Load(), int32(2))
}
