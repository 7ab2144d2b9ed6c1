package activities

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/tool"
)

// maxMCPSessions bounds the open sessions, and the listings that are not the worker's own.
const maxMCPSessions = 256

// metaIdempotencyKey is the key in a call's _meta, which stdio servers see too.
const metaIdempotencyKey = "offstage/idempotency-key"

// MCPOptions configures an MCP.
type MCPOptions struct {
	HTTP      *HTTP
	LookupEnv tool.LookupEnv
	Logger    *slog.Logger
	// Hooks returns the hooks that apply to a call. For the worker's own discovery
	// it gets the Call that was given to Discover, which has no Session.
	Hooks func(tool.Call) MCPHooks
}

// MCP sends the tools of MCP servers. Calls share a session only if they go to
// the same server with the same headers, so no one borrows another's credentials.
type MCP struct {
	MCPOptions
	// ctx ends at Close, and running counts what Close then waits for.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*mcpSession
	// watches holds the worker's own listings, by mcpTarget.source.
	watches map[string]*watch
	// catalogs holds those made with a caller's credentials, by mcpTarget.key.
	catalogs *lru.Cache[string, *catalog]
	// down holds the addresses that did not answer when last tried.
	down *lru.Cache[string, bool]
}

// NewMCP returns an MCP that has connected to nothing.
func NewMCP(o MCPOptions) *MCP {
	m := &MCP{MCPOptions: o, sessions: map[string]*mcpSession{}, watches: map[string]*watch{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.catalogs, _ = lru.New[string, *catalog](maxMCPSessions) // fails only for a size below 1
	m.down, _ = lru.New[string, bool](maxMCPSessions)
	return m
}

// Close ends every session, and returns once the stdio servers have exited.
func (m *MCP) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.running.Wait()
}

// Send is a Sender. It answers a tool.Lister from the worker's listings.
func (m *MCP) Send(ctx context.Context, a Attempt) tool.Result {
	t, err := m.target(a)
	if err != nil {
		return tool.Unsent(err)
	}
	if a.Tool.ID == tool.ListID {
		return m.list(ctx, a, t)
	}
	args, ok := a.Request.Body.Value.(*lang.Dict)
	if !ok {
		return tool.Unsent(errors.New("body: an MCP tool's arguments must be an object"))
	}
	if err := m.authorize(ctx, a, t); err != nil {
		return unsentBy(err)
	}
	return m.use(ctx, t, func(s *mcpSession, x *exchange) tool.Result {
		x.key, x.fresh = a.Key, a.Once != nil
		// The SDK's reading of the answer loses the order of keys and the digits of
		// long ids, so the exchange keeps the bytes.
		_, err := s.client.CallTool(x.in(ctx), &mcp.CallToolParams{Name: a.Tool.Name, Arguments: args, Meta: mcp.Meta{metaIdempotencyKey: a.Key}})
		if answer := x.answer(); answer != nil {
			return callResult(answer, a.Tool.FromGraph)
		}
		return x.failure(ctx, err)
	})
}

// use does work on t's session. If the server provably did not take the
// request, because the session had closed or it has forgotten it, the work is
// done once more on a new one.
func (m *MCP) use(ctx context.Context, t *mcpTarget, work func(*mcpSession, *exchange) tool.Result) tool.Result {
	for again := false; ; again = true {
		s, failed := m.session(ctx, t)
		if s == nil {
			return failed
		}
		x := &exchange{target: t}
		r := work(s, x)
		if !x.sessionGone() || ctx.Err() != nil {
			return r
		}
		m.retire(s)
		if again {
			return r
		}
	}
}

// unsentBy is the result of a call that a user's hook stopped.
func unsentBy(err error) tool.Result {
	r := tool.Unsent(err)
	r.Status = failure(err).Status
	return r
}
