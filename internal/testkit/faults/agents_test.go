package faults

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

const till = `
system: {name: Till}
defaults: {model: {provider: openai, name: fake}}
mcps: {till: {url: "${TILL}"}}
agents: {till: {mcps: [till]}}
graph: {till: null}
`

// One kill finds a session whose approval waits, and another in the middle of its approved call.
func TestApprovalsOutliveTheirWorker(t *testing.T) {
	t.Parallel()
	var refunds, stuck atomic.Int32
	arrived := make(chan struct{}, 1)
	server := mcp.NewServer(&mcp.Implementation{Name: "till"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "refund"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return nil, map[string]int32{"refunds": refunds.Add(1)}, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "stick"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		stuck.Add(1)
		arrived <- struct{}{}
		<-t.Context().Done()
		return nil, nil, nil
	})
	backend := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(backend.Close)
	c := newCluster(t, till, 1, append(fakemodel.New(t, fakemodel.Obey).Env(), "TILL="+backend.URL)...)

	allow := func(tool string) wire.Input {
		_, err := c.client.Start(t.Context(), tool, "shop", nil)
		require.NoError(t, err)
		turn, err := c.client.Session(tool).Send(t.Context(), wire.Input{Kind: wire.KindUtterance, Text: tool + " {}"})
		require.NoError(t, err)
		require.NotNil(t, turn.Approval, "%+v", turn)
		return wire.Input{ID: "allow", Kind: wire.KindApproval, Name: turn.Approval.ID, Text: "allow_once"}
	}
	waiting := allow("refund")
	_, err := c.client.Session("stick").Signal(t.Context(), allow("stick"))
	require.NoError(t, err)
	<-arrived
	stop(c.workers[0], syscall.SIGKILL)
	c.startWorker(0)

	for _, id := range []string{"allow", "allow", "allow-again"} {
		waiting.ID = id
		turn, err := c.client.Session("refund").Send(t.Context(), waiting)
		require.NoError(t, err)
		if id == "allow" {
			require.Equal(t, []string{`{"refunds":1}`}, turn.Say)
		}
	}
	require.EqualValues(t, 1, refunds.Load())

	turn, err := c.client.Session("stick").Await(t.Context(), "allow")
	require.NoError(t, err)
	require.True(t, turn.Tools[0].Unknown)
	require.Contains(t, turn.Say[0], "outcome unknown", "the model repeats what it was told")
	require.EqualValues(t, 1, stuck.Load())
}
