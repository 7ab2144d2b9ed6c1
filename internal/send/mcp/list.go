package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

const (
	// listLife is how long a listing lasts on a server that announces no changes.
	listLife = 5 * time.Minute
	// listPatience is how long a turn waits for a listing when it has an older one,
	// or when the server was down.
	listPatience = 250 * time.Millisecond
	maxListPages = 100
)

// catalog is a server's tools as one set of credentials sees them.
type catalog struct {
	mu sync.Mutex
	// result is the last good listing, or why there is none.
	result listing
	// A listing is current until it expires, or its session's changes pass seen.
	expires time.Time
	// fetching is closed when the try that began at tried ends.
	fetching chan struct{}
	tried    time.Time
}

// listing is one try's outcome.
type listing struct {
	tool.Result
	session *session
	seen    int64
}

// list answers a tool.Lister. The worker's own listing serves every session. If
// it has none, for want of credentials, each caller's make one of their own.
func (m *Servers) list(ctx context.Context, a send.Attempt, t *target) tool.Result {
	m.mu.Lock()
	w := m.watches[t.source]
	m.mu.Unlock()
	if w != nil && !w.shutOut.Load() {
		if r := m.current(ctx, &w.catalog, t.address, w.fetch); r.OK || !w.shutOut.Load() {
			return r
		}
	}
	if err := m.authorize(ctx, a, t); err != nil {
		return unsentBy(err)
	}
	m.catalogs.ContainsOrAdd(t.key, new(catalog))
	c, ok := m.catalogs.Get(t.key)
	if !ok {
		c = new(catalog)
	}
	return m.current(ctx, c, t.address, func(ctx context.Context) listing { return m.fetch(ctx, t) })
}

// current returns c's listing, after a brief wait for a new one if it is out of date.
func (m *Servers) current(ctx context.Context, c *catalog, address string, fetch func(context.Context) listing) tool.Result {
	fetching, tried := m.refresh(c, address, fetch)
	if fetching == nil {
		return c.last()
	}
	var impatient <-chan time.Time
	if c.last().OK || m.down.Contains(address) {
		impatient = time.After(time.Until(tried.Add(listPatience)))
	}
	select {
	case <-fetching:
	case <-impatient:
	case <-ctx.Done():
		m.down.Add(address, true)
	}
	return c.last()
}

// refresh starts a try, unless one is running, and returns nil if none is needed.
func (m *Servers) refresh(c *catalog, address string, fetch func(context.Context) listing) (done <-chan struct{}, tried time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fetching != nil || c.result.OK && time.Now().Before(c.expires) && c.result.session.changes.Load() == c.result.seen {
		return c.fetching, c.tried
	}
	c.fetching, c.tried = make(chan struct{}), time.Now()
	go func() {
		ctx, cancel := context.WithTimeoutCause(m.ctx, handshakeTimeout, fmt.Errorf("no listing within %v", handshakeTimeout))
		defer cancel()
		l := fetch(ctx)
		if l.OK || l.Status != 0 {
			m.down.Remove(address)
		} else {
			m.down.Add(address, true)
		}
		c.take(l)
	}()
	return c.fetching, c.tried
}

func (c *catalog) take(l listing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// An outage does not take away the tools that are known, but a refusal does.
	if l.OK || !c.result.OK || refused(l.Result) {
		c.result, c.expires = l, time.Now().Add(listLife)
	}
	close(c.fetching)
	c.fetching = nil
}

func (c *catalog) last() tool.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.result.OK && c.result.Error == "" {
		return tool.Result{Unsent: true, Error: "it has not answered yet"}
	}
	return c.result.Result
}

// fetch lists the tools that the file allows.
func (m *Servers) fetch(ctx context.Context, t *target) (l listing) {
	l.Result = m.use(ctx, t, func(s *session, x *rpc) tool.Result {
		l.session, l.seen = s, s.changes.Load()
		listed, size := []tool.Listed{}, 0
		for found, err := range s.tools(ctx, x) {
			switch {
			case errors.Is(err, errTooManyPages):
				return tool.Result{Error: err.Error()}
			case err != nil:
				return x.failure(ctx, err)
			// A tool's activity has its name, and those with this prefix are the worker's own.
			case found.Name == "", strings.HasPrefix(found.Name, "offstage."), !t.server.Allows(found.Name):
				continue
			}
			entry := tool.Listed{Name: found.Name, Description: found.Description, ReadOnly: found.Annotations != nil && found.Annotations.ReadOnlyHint}
			if found.InputSchema != nil {
				entry.Schema, _ = json.Marshal(found.InputSchema) // it came from JSON
			}
			if listed, size = append(listed, entry), size+len(entry.Name)+len(entry.Description)+len(entry.Schema); size > tool.MaxDataBytes {
				return tool.Result{Error: fmt.Sprintf("its tools take over %d KiB to describe; narrow them with allowed_tools or tool_tags", tool.MaxDataBytes>>10)}
			}
		}
		data, _ := json.Marshal(listed)
		r := tool.Result{OK: true}
		send.ReadData(&r, data, "text")
		return r
	})
	l.Unknown = false // a listing changes nothing
	return l
}

var errTooManyPages = fmt.Errorf("its list of tools runs past %d pages", maxListPages)

// tools walks the pages of tools/list. An error is the last thing that it yields.
func (s *session) tools(ctx context.Context, x *rpc) iter.Seq2[*sdk.Tool, error] {
	return func(yield func(*sdk.Tool, error) bool) {
		params, changes := &sdk.ListToolsParams{}, s.changes.Load()
		for range maxListPages {
			page, err := s.client.ListTools(x.in(ctx), params)
			if err != nil {
				yield(nil, err)
				return
			}
			x.note(func(p *progressSoFar) { p.tried = true }) // the SDK may have had the page already
			for _, found := range page.Tools {
				if !yield(found, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				s.listed.Store(changes + 1)
				return
			}
			params = &sdk.ListToolsParams{Cursor: page.NextCursor}
		}
		yield(nil, errTooManyPages)
	}
}

const (
	// headersSince is the protocol version from which a tool may want arguments repeated as headers.
	headersSince = "2026-07-28"
	// headersPatience is how long a call waits to learn which.
	headersPatience = 2 * time.Second
)

// learnHeaders lists the tools on a session that has not since they changed, as the SDK
// takes x-mcp-header only from its own listing. If that fails, the call may need none.
func (s *session) learnHeaders(ctx context.Context, t *target) {
	changes := s.changes.Load()
	if t.url == nil || s.client.InitializeResult().ProtocolVersion < headersSince || s.listed.Load() > changes {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, headersPatience)
	defer cancel()
	for _, err := range s.tools(ctx, &rpc{target: t}) {
		if err != nil {
			s.listed.Store(changes + 1) // so that no later call waits for it
		}
	}
}
