package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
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
	maxRedirects  = 3
)

var errStopping = errors.New("the worker is stopping")

// session is a connection to one server with one set of headers.
type session struct {
	// target is that of the attempt that opened it.
	target *target
	// ctx bounds all of its requests and its process.
	ctx    context.Context
	cancel context.CancelCauseFunc

	// Once ready has ended, either client or failed is set.
	ready  context.Context
	client *sdk.ClientSession
	failed tool.Result

	// changes counts the reasons to list the tools again.
	changes atomic.Int64
	// listed is one more than changes was when the tools were last listed on it.
	listed atomic.Int64
	// redirect is where the handshake has been sent on to.
	redirect atomic.Pointer[url.URL]
	retired  chan struct{}
	// keepUntil is guarded by Servers.mu.
	keepUntil time.Time
}

// opened reports whether the handshake is over.
func (s *session) opened() bool { return s.ready.Err() != nil }

// session returns t's session, opening it if need be, or else an unsent result.
func (m *Servers) session(ctx context.Context, t *target) (*session, tool.Result) {
	s := m.find(t)
	if s == nil {
		return nil, tool.Unsent(errStopping)
	}
	select {
	case <-s.ready.Done():
	case <-ctx.Done():
		return nil, tool.Unsent(fmt.Errorf("connecting to MCP server %s: %w", t.server.ID, context.Cause(ctx)))
	}
	if s.client == nil {
		return nil, s.failed
	}
	return s, tool.Result{}
}

func (m *Servers) find(t *target) *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.ctx.Err() != nil {
		return nil
	}
	s := m.sessions[t.key]
	if s == nil {
		if len(m.sessions) >= maxSessions { // the one that is nearest to idle makes room
			m.retireLocked(slices.MinFunc(slices.Collect(maps.Values(m.sessions)), func(a, b *session) int { return a.keepUntil.Compare(b.keepUntil) }))
		}
		ready, open := context.WithCancel(context.Background())
		s = &session{target: t, ready: ready, retired: make(chan struct{})}
		s.ctx, s.cancel = context.WithCancelCause(context.Background())
		m.sessions[t.key] = s
		m.running.Go(func() { m.run(s, open) })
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

// retire gives s no more calls. Those in flight finish before it closes.
func (m *Servers) retire(s *session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.retireLocked(s)
}

func (m *Servers) retireLocked(s *session) {
	if m.sessions[s.target.key] == s {
		delete(m.sessions, s.target.key)
		s.changes.Add(1)
		close(s.retired)
	}
}

// run is a session's life, from its handshake to its close. open ends s.ready.
func (m *Servers) run(s *session, open func()) {
	defer s.cancel(send.ErrConnectionLost)
	defer context.AfterFunc(m.ctx, func() {
		m.retire(s)
		if s.opened() {
			time.AfterFunc(closeGrace, func() { s.cancel(errStopping) })
		} else {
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
		open()
		return
	}
	open()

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
func (s *session) connect(transport sdk.Transport) (*sdk.ClientSession, tool.Result) {
	x := &rpc{target: s.target, handshake: true}
	client, err := sdk.NewClient(&sdk.Implementation{Name: "offstage", Version: "1"}, &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{},
		// Left on, this sends tools/call again for a server that asks for input.
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.changes.Add(1) },
	}).Connect(x.in(s.ctx), transport, nil)
	if err != nil {
		return nil, x.handshakeFailure(s.ctx, err)
	}
	return client, tool.Result{}
}

// connectHTTP follows the redirects of a handshake, so that calls go straight to the
// final address and none is ever sent a second time.
func (m *Servers) connectHTTP(s *session) (*sdk.ClientSession, tool.Result) {
	for endpoint, hops := s.target.url, 0; ; hops++ {
		client, failed := m.connectAt(s, endpoint.String())
		if endpoint = s.redirect.Swap(nil); client != nil || endpoint == nil || hops == maxRedirects {
			return client, failed
		}
	}
}

// noteRedirect keeps a redirect to the same scheme, host and port. No other may have the session's headers.
func (s *session) noteRedirect(req *http.Request, resp *http.Response) {
	location := resp.Header.Get("Location")
	to, err := req.URL.Parse(location)
	if resp.StatusCode/100 == 3 && location != "" && err == nil && sameOrigin(to, req.URL) {
		to.User, to.RawQuery = nil, cmp.Or(to.RawQuery, req.URL.RawQuery)
		s.redirect.Store(to)
	}
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

// connectAt tries Streamable HTTP, and the older SSE transport if the server
// answers as one that has only that would.
func (m *Servers) connectAt(s *session, endpoint string) (*sdk.ClientSession, tool.Result) {
	through := func(sse bool) *http.Client {
		return &http.Client{
			Transport:     &transport{m: m, session: s, sse: sse},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	client, failed := s.connect(&sdk.StreamableClientTransport{Endpoint: endpoint, HTTPClient: through(false), MaxRetries: streamRetries})
	switch failed.Status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed:
		older, olderFailed := s.connect(recording{Transport: &sdk.SSEClientTransport{Endpoint: endpoint, HTTPClient: through(true)}})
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
