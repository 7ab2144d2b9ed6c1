package mcp

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// A watch looks at its listing every watchInterval, and tries a server that
// fails less and less often, down to once in maxWatchInterval.
const (
	watchInterval    = time.Second
	maxWatchInterval = 30 * time.Second
)

// watch keeps the worker's own listing of one server current.
type watch struct {
	catalog
	m    *Servers
	call tool.Call
	// shutOut means that the server or a hook wants credentials that the worker lacks.
	shutOut atomic.Bool
	// failing means that the last try failed.
	failing atomic.Bool
	// users is guarded by Servers.mu.
	users int
	stop  context.CancelFunc
}

// Discover connects to a server with the worker's own credentials and lists its
// tools, waiting until ctx ends at most. The listing is then kept current, and a
// server that is down is tried again, until release is called. call is a
// tool.Lister's, with no Session.
//
// An error means that the server's declaration cannot be used. One that does not
// answer is logged, and has no tools.
func (m *Servers) Discover(ctx context.Context, call tool.Call) (tools []*playbook.Tool, release func(), err error) {
	_, t, err := m.prepare(call)
	if err != nil {
		return nil, nil, err
	}
	m.mu.Lock()
	w := m.watches[t.source]
	if w == nil {
		watching, stop := context.WithCancel(m.ctx)
		w = &watch{m: m, call: call, stop: stop}
		m.watches[t.source] = w
		go w.run(watching, t.address)
	}
	w.users++
	m.mu.Unlock()

	r := m.current(ctx, &w.catalog, t.address, w.fetch)
	if !r.OK && ctx.Err() != nil {
		m.Logger.Warn("An MCP server has not answered yet; its tools will be offered when it does", "server", call.Server.ID)
	}
	tools, _ = tool.ParseListing(call.Server.ID, r, false) // run reports a failure
	return tools, sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if w.users--; w.users == 0 {
			delete(m.watches, t.source)
			w.stop()
		}
	}), nil
}

func (m *Servers) prepare(call tool.Call) (a send.Attempt, t *target, err error) {
	a = send.Attempt{Call: call, Secrets: secret.NewSet()}
	if a.Request, err = call.Build(m.LookupEnv, a.Secrets); err == nil {
		t, err = m.target(a)
	}
	return a, t, err
}

// fetch asks the hooks afresh, since the worker's own token may have changed.
// It logs the server's going and coming.
func (w *watch) fetch(ctx context.Context) (l listing) {
	a, t, err := w.m.prepare(w.call)
	if err == nil {
		err = w.m.authorize(ctx, a, t)
	}
	if err == nil {
		l = w.m.fetch(ctx, t)
	} else {
		l.Result = unsentBy(err)
	}
	// Every session sees this failure, and none knows the worker's secrets.
	if l.Error = a.Secrets.Text(l.Error); !l.OK {
		l.Data.Value = nil
	}
	shutOut := err != nil || refused(l.Result)
	w.shutOut.Store(shutOut)

	log := w.m.Logger.With("server", w.call.Server.ID)
	switch wasFailing := w.failing.Swap(!l.OK); {
	case w.m.ctx.Err() != nil:
	case l.OK && wasFailing:
		log.Info("An MCP server is back")
	case l.OK, wasFailing:
	case shutOut:
		log.Warn("An MCP server will not list its tools for the worker; each session will ask with its own credentials", "error", l.Error)
	default:
		log.Warn("An MCP server cannot list its tools; everything else works, and it will be tried again", "error", l.Error)
	}
	return l
}

func (w *watch) run(ctx context.Context, address string) {
	for wait := watchInterval; pause.For(ctx, wait); {
		if fetching, _ := w.m.refresh(&w.catalog, address, w.fetch); fetching != nil {
			<-fetching
		}
		switch {
		case w.shutOut.Load():
			wait = min(2*wait, listLife)
		case w.failing.Load():
			wait = min(2*wait, maxWatchInterval)
		default:
			wait = watchInterval
		}
	}
}
