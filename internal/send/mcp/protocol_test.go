package mcp

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/testkit/mcptest"
	"github.com/offstage/offstage/playbook"
)

func TestMCPArgumentsGoInTheHeadersThatAToolAsksFor(t *testing.T) {
	t.Parallel()
	s := mcptest.Start(t, mcptest.Stateless, mcptest.Tools(1))
	// With no stream of notifications, a session is not told when the tools change.
	s.SetGate(func(w http.ResponseWriter, req mcptest.Request) bool {
		if req.RPC == "subscriptions/listen" {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			<-t.Context().Done()
		}
		return req.RPC == "subscriptions/listen"
	})
	mirror := func(header string) {
		s.AddTool(&sdk.Tool{Name: "query", InputSchema: json.RawMessage(
			`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"` + header + `"}}}`)}, mcptest.Echo)
	}
	r := newMCPRig(t, playbook.MCPServer{URL: s.URL})
	r.bearSession()
	query := func(session string) http.Header {
		result := r.callAs(session, "query", `{"region":"north"}`)
		require.True(t, result.OK, result.Error)
		calls := s.Seen("tools/call")
		return calls[len(calls)-1].Header
	}

	mirror("Region")
	for _, session := range []string{"ada", "bo", "ada"} {
		require.Equal(t, "north", query(session).Get("Mcp-Param-Region"))
	}
	require.Len(t, s.Seen("tools/call"), 3)
	require.Len(t, s.Seen("tools/list"), 4, "two pages, once for each session")

	mirror("Zone")
	require.Equal(t, "north", query("ada").Get("Mcp-Param-Zone"))
	require.Len(t, s.Seen("tools/call"), 5, "the one that was refused for its headers is sent again")
}

func redirecting(status int, to string, when func(mcptest.Request) bool) mcptest.Gate {
	return func(w http.ResponseWriter, req mcptest.Request) bool {
		if when(req) {
			http.Redirect(w, req.Request, to, status)
		}
		return when(req)
	}
}

func TestMCPHandshakesFollowRedirectsAndCallsDoNot(t *testing.T) {
	eachTransport(t, func(t *testing.T, s *mcptest.Server, _ *mcpRig) {
		bare := func(req mcptest.Request) bool { return req.URL.Path == "/mcp" }
		var r *mcpRig
		for i, status := range []int{http.StatusMovedPermanently, http.StatusTemporaryRedirect} {
			s.SetGate(redirecting(status, "/mcp/", bare))
			r = newMCPRig(t, playbook.MCPServer{URL: s.URL, Tags: []string{"parts"}, TagParam: "tag"})
			r.works()
			require.Len(t, s.Seen("tools/call"), i+1)
			require.Equal(t, "/mcp/", s.Seen("tools/call")[i].URL.Path)
		}
		require.True(t, slices.ContainsFunc(s.Seen(""), func(req mcptest.Request) bool { return req.URL.RequestURI() == "/mcp/?tag=parts" }))

		s.SetGate(redirecting(http.StatusTemporaryRedirect, "/other", func(req mcptest.Request) bool { return req.RPC == "tools/call" }))
		require.Equal(t, http.StatusTemporaryRedirect, r.call("echo").Status)
		require.Len(t, s.Seen("tools/call"), 3)
	})
}

func TestMCPRedirectsThatLeadNowhere(t *testing.T) {
	t.Parallel()
	s, other := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0)), mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	for _, to := range []string{other.URL, "/mcp", strings.Replace(s.URL, "http:", "https:", 1)} {
		s.SetGate(redirecting(http.StatusTemporaryRedirect, to, func(mcptest.Request) bool { return true }))
		result := newMCPRig(t, playbook.MCPServer{URL: s.URL}).call("echo")
		require.True(t, result.Unsent)
		require.Contains(t, result.Error, "give the final address")
	}
	require.Empty(t, other.Seen(""))
}

func TestMCPListsOnlyAllowedTools(t *testing.T) {
	t.Parallel()
	s := mcptest.Start(t, mcptest.Stateful, mcptest.Tools(0))
	s.AddTool(&sdk.Tool{Name: "wordy", Description: strings.Repeat("x", tool.MaxDataBytes), InputSchema: json.RawMessage(`{"type":"object"}`)}, mcptest.Echo)
	r := newMCPRig(t, playbook.MCPServer{URL: s.URL, Allowed: []string{"echo", "absent"}})
	tools, err := tool.ParseListing("stock", r.run("ada", tool.Lister("stock"), "{}"), false)
	require.NoError(t, err)
	require.Len(t, tools, 1)
	require.Equal(t, "echo", tools[0].Name)
}
