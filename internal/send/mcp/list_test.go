package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/playbook"
)

func toolIDs(tools []*playbook.Tool) (ids []string) {
	for _, t := range tools {
		ids = append(ids, t.ID)
	}
	return ids
}

func (r *mcpRig) discover() []string {
	tools, _, err := r.mcp.Discover(r.Context(), tool.Call{Tool: tool.Lister("stock"), Server: r.server})
	require.NoError(r, err)
	return toolIDs(tools)
}

func (r *mcpRig) listAs(session string) ([]string, error) {
	tools, err := tool.ParseListing("stock", r.run(session, tool.Lister("stock"), "{}"), false)
	return toolIDs(tools), err
}

func (r *mcpRig) comesToList(want ...string) {
	r.Helper()
	require.Eventually(r, func() bool {
		ids, _ := r.listAs("ada")
		return slices.Equal(ids, want)
	}, 20*time.Second, 10*time.Millisecond, want)
}

func TestMCPListingFollowsTheServer(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		r.bearSession()
		require.Equal(t, []string{"echo"}, r.discover())
		for i := range 10 {
			ids, err := r.listAs(fmt.Sprint("caller", i))
			require.NoError(t, err)
			require.Equal(t, []string{"echo"}, ids)
		}
		require.Len(t, s.Seen("tools/list"), 1)

		mcptest.Add(s.Server, "new", mcptest.Echo)
		r.comesToList("echo", "new")

		s.Down()
		s.RemoveTools("echo")
		r.comesToList("echo", "new") // what is known outlasts an outage
		s.Up()
		r.comesToList("new")
	})
}

func TestMCPListingIsPagedAndBounded(t *testing.T) {
	t.Parallel()
	tools := mcptest.Tools(2)
	for _, name := range []string{"a", "b", "c", tool.ListID} {
		mcptest.Add(tools, name, mcptest.Echo)
	}
	s := mcptest.Start(t, mcptest.Stateful, tools)
	require.Equal(t, []string{"a", "b", "c", "echo"}, newMCPRig(t, playbook.MCPServer{URL: s.URL}).discover())

	tools.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "tools/list" {
				return &sdk.ListToolsResult{NextCursor: "more"}, nil
			}
			return next(ctx, method, req)
		}
	})
	_, err := newMCPRig(t, playbook.MCPServer{URL: s.URL}).listAs("ada")
	require.ErrorContains(t, err, "runs past 100 pages")
}

func TestMCPServerThatIsDownAtStart(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, r *mcpRig) {
		s.Down()
		require.Empty(t, r.discover())
		_, err := r.listAs("ada")
		require.ErrorContains(t, err, "connection refused")
		s.Up()
		require.Eventually(t, func() bool { return len(s.Seen("tools/list")) > 0 }, 20*time.Second, 10*time.Millisecond, "unprompted")
		r.comesToList("echo")
	})
}

func TestMCPTurnsDoNotWaitForAServerThatHangs(t *testing.T) {
	s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	s.SetGate(func(http.ResponseWriter, mcptest.Request) bool { <-t.Context().Done(); return true })
	r := newMCPRig(t, playbook.MCPServer{URL: s.URL})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, _, err := r.mcp.Discover(ctx, tool.Call{Tool: tool.Lister("stock"), Server: r.server})
	require.NoError(t, err)

	forever := tool.Lister("stock")
	forever.Timeout = 3600
	require.Equal(t, "it has not answered yet", r.run("ada", forever, "{}").Error)
}

func TestMCPListingWithACallersCredentials(t *testing.T) {
	for _, shutOutBy := range []string{"server", "hook"} {
		s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
		s.Demand("Bearer token-of-ada")
		r := newMCPRig(t, playbook.MCPServer{URL: s.URL})
		r.bearSession()
		r.hooks.Before = append(r.hooks.Before, func(_ context.Context, req *Request) error {
			if req.Session == "" && shutOutBy == "hook" {
				return errors.New("no caller")
			}
			return nil
		})
		require.Empty(t, r.discover())
		r.comesToList("echo")
		r.comesToList("echo")
		require.Len(t, s.Seen("tools/list"), 1)
		require.Equal(t, 401, r.run("bob", tool.Lister("stock"), "{}").Status, "ada's listing is not his")
	}
}
