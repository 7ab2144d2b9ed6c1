package activities

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/tool"
)

const (
	// handshakeTimeout leaves a stdio server time to install itself. A call waits
	// only for as long as its own timeout.
	handshakeTimeout = time.Minute
	// sessionIdle is how long an unused session stays open.
	sessionIdle = 10 * time.Minute
	// closeGrace is how long a stopping worker lets a session end politely.
	closeGrace = time.Second
	// streamRetries is how often the SDK reopens a stream before it closes the
	// session under its calls. Its backoff overflows past 55.
	streamRetries = 50
)

var errStopping = errors.New("the worker is stopping")

// mcpSession is a connection to one server with one set of headers.
type mcpSession struct {
	// target is that of the attempt that opened it.
	target *mcpTarget
	// ctx bounds all of its requests and its process.
	ctx    context.Context
	cancel context.CancelCauseFunc

	// Once ready is closed, either client or failed is set.
	ready  chan struct{}
	client *mcp.ClientSession
	failed tool.Result

	// changes counts the reasons to list the tools again.
	changes atomic.Int64
	retired chan struct{}
	// keepUntil is guarded by MCP.mu.
	keepUntil time.Time
}

// opened reports whether the handshake is over.
func (s *mcpSession) opened() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

// session returns t's session, opening it if need be, or else an unsent result.
func (m *MCP) session(ctx context.Context, t *mcpTarget) (*mcpSession, tool.Result) {
	s := m.find(t)
	if s == nil {
		return nil, tool.Unsent(errStopping)
	}
	select {
	case <-s.ready:
	case <-ctx.Done():
		return nil, tool.Unsent(fmt.Errorf("connecting to MCP server %s: %w", t.server.ID, context.Cause(ctx)))
	}
	if s.client == nil {
		return nil, s.failed
	}
	return s, tool.Result{}
}

func (m *MCP) find(t *mcpTarget) *mcpSession {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return nil
	}
	s := m.sessions[t.key]
	if s == nil {
		m.makeRoom()
		s = &mcpSession{target: t, ready: make(chan struct{}), retired: make(chan struct{})}
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
		m.sessions[t.key] = s
		m.running.Go(func() { m.run(s) })
	}
	keep := sessionIdle
	if t.session == "" {
		keep *= 2 // the worker's own are the last to make room
	}
	if until := time.Now().Add(keep); until.After(s.keepUntil) {
		s.keepUntil = until
	}
	return s
}

// makeRoom retires the session that is nearest to idle, if there are too many. m.mu is held.
func (m *MCP) makeRoom() {
	if len(m.sessions) < maxMCPSessions {
		return
	}
	var oldest *mcpSession
	for _, s := range m.sessions {
		if oldest == nil || s.keepUntil.Before(oldest.keepUntil) {
			oldest = s
		}
	}
	m.retireLocked(oldest)
}

// retire gives s no more calls. Those in flight finish before it closes.
func (m *MCP) retire(s *mcpSession) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.retireLocked(s)
}

func (m *MCP) retireLocked(s *mcpSession) {
	if m.sessions[s.target.key] == s {
		delete(m.sessions, s.target.key)
		s.changes.Add(1)
		close(s.retired)
	}
}

// run is a session's life, from its handshake to its close.
func (m *MCP) run(s *mcpSession) {
	defer s.cancel(errConnectionLost)
	defer context.AfterFunc(m.ctx, func() {
		m.retire(s)
		select {
		case <-s.ready:
			time.AfterFunc(closeGrace, func() { s.cancel(errStopping) })
		default:
			s.cancel(errStopping)
		}
	})()

	slow := time.AfterFunc(handshakeTimeout, func() { s.cancel(fmt.Errorf("no handshake within %v", handshakeTimeout)) })
	if s.target.url == nil {
		s.client, s.failed = m.connectStdio(s)
	} else {
		s.client, s.failed = m.connectHTTP(s)
	}
	slow.Stop()
	if s.client == nil {
		m.retire(s)
	}
	close(s.ready)
	if s.client == nil {
		return
	}

	go func() {
		_ = s.client.Wait() // the calls in flight report why
		m.retire(s)
	}()
	for {
		select {
		case <-s.retired:
			_ = s.client.Close() // the server may be gone
			return
		case now := <-time.After(time.Minute):
			m.mu.Lock()
			if now.After(s.keepUntil) {
				m.retireLocked(s)
			}
			m.mu.Unlock()
		}
	}
}

// connect makes the handshake. Nothing of a call has been sent if it fails.
func (s *mcpSession) connect(transport mcp.Transport) (*mcp.ClientSession, tool.Result) {
	x := &exchange{target: s.target, handshake: true}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "offstage", Version: "1"}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{},
		// Left on, this sends tools/call again for a server that asks for input.
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { s.changes.Add(1) },
	}).Connect(x.in(s.ctx), transport, nil)
	if err != nil {
		return nil, x.handshakeFailure(s.ctx, err)
	}
	return client, tool.Result{}
}

// connectHTTP tries Streamable HTTP, and the older SSE transport if the server
// answers as one that has only that would.
func (m *MCP) connectHTTP(s *mcpSession) (*mcp.ClientSession, tool.Result) {
	endpoint := s.target.url.String()
	through := func(sse bool) *http.Client {
		return &http.Client{
			Transport:     &mcpTransport{m: m, session: s, sse: sse},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	client, failed := s.connect(&mcp.StreamableClientTransport{Endpoint: endpoint, HTTPClient: through(false), MaxRetries: streamRetries})
	switch failed.Status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed:
		older, olderFailed := s.connect(recording{Transport: &mcp.SSEClientTransport{Endpoint: endpoint, HTTPClient: through(true)}})
		if older != nil || refused(olderFailed) {
			return older, olderFailed
		}
	}
	return client, failed
}

// refused reports whether a server turned down the credentials.
func refused(r tool.Result) bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
}
