// Package mcp sends the tools of MCP servers, and keeps their sessions and listings.
package mcp

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/send"
)

// maxSessions bounds the open sessions, and the listings that are not the worker's own.
const maxSessions = 256

// metaIdempotencyKey is the key in a call's _meta, which stdio servers see too.
const metaIdempotencyKey = "offstage/idempotency-key"

// Options configures Servers.
type Options struct {
	HTTP      *send.HTTP
	LookupEnv tool.LookupEnv
	Logger    *slog.Logger
	// Hooks returns the hooks that apply to a call. For the worker's own discovery
	// it gets the Call that was given to Discover, which has no Session.
	Hooks func(tool.Call) Hooks
}

// Servers sends the tools of MCP servers. Calls share a session only if they go to
// the same server with the same headers, so no one borrows another's credentials.
type Servers struct {
	Options
	// ctx ends at Close, and running counts what Close then waits for.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	sessions map[string]*session
	// watches holds the worker's own listings, by target.source.
	watches map[string]*watch
	// catalogs holds those made with a caller's credentials, by target.key.
	catalogs *lru.Cache[string, *catalog]
	// down holds the addresses that did not answer when last tried.
	down *lru.Cache[string, bool]
}

// New returns Servers that have connected to nothing.
func New(o Options) *Servers {
	m := &Servers{Options: o, sessions: map[string]*session{}, watches: map[string]*watch{}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.catalogs, _ = lru.New[string, *catalog](maxSessions) // fails only for a size below 1
	m.down, _ = lru.New[string, bool](maxSessions)
	return m
}

// Close ends every session, and returns once the stdio servers have exited.
func (m *Servers) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.running.Wait()
}

// Send is a Sender. It answers a tool.Lister from the worker's listings.
func (m *Servers) Send(ctx context.Context, a send.Attempt) tool.Result {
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
	return m.use(ctx, t, func(s *session, x *rpc) tool.Result {
		s.learnHeaders(ctx, t)
		if err := send.PassGate(ctx); err != nil {
			return tool.Unsent(err)
		}
		x.key, x.risk = a.Key, send.RiskOf(a.Call)
		// The SDK's reading of the answer loses the order of keys and the digits of
		// long ids, so the rpc keeps the bytes.
		_, err := s.client.CallTool(x.in(ctx), &sdk.CallToolParams{Name: a.Tool.Name, Arguments: args, Meta: sdk.Meta{metaIdempotencyKey: a.Key}})
		if answer := x.answer(); answer != nil {
			return callResult(answer, a.Tool.FromGraph)
		}
		return x.failure(ctx, err)
	})
}

// use does work on t's session. If the server provably did not take the
// request, because the session had closed, was forgotten or had an old listing, the
// work is done once more on a new one.
func (m *Servers) use(ctx context.Context, t *target, work func(*session, *rpc) tool.Result) tool.Result {
	for again := false; ; again = true {
		s, failed := m.session(ctx, t)
		if s == nil {
			return failed
		}
		x := &rpc{target: t}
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
	r.Status = send.Failure(err).Status
	return r
}
