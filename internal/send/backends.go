package send

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/offstage/offstage/playbook"
)

// DefaultBackendLimit is how many calls a worker has under way to one backend.
const DefaultBackendLimit = 512

// A call is slow once it has waited slowAfter, and slow calls may take one part in slowShare of the limit.
const (
	slowAfter = 2 * time.Second
	slowShare = 8
)

// backends bounds the calls under way to each backend. Every call that waits reports to
// Temporal each second, so a backend that hangs would slow the sessions of all others.
type backends struct {
	mu sync.Mutex
	// calls holds each backend's, oldest first.
	calls map[string][]*underWay
}

type underWay struct {
	tool  string
	since time.Time
}

// backendOf names what serves a. It is empty for a task, which an earlier attempt
// may have queued, and so cannot be said to be unsent.
func backendOf(a Attempt) string {
	switch t := a.Tool; {
	case a.Rejoins():
		return ""
	case t.Type == playbook.Function:
		return "function " + t.Name
	case t.Type == playbook.MCP:
		return "mcp " + t.Server
	}
	u, err := url.Parse(a.Request.URL)
	if err != nil {
		return ""
	}
	return originOf(u).address
}

// admit counts a call until done, or says why its backend has no room for it.
func (b *backends) admit(a Attempt, limit int) (done func(), err error) {
	name, limit := backendOf(a), cmp.Or(limit, DefaultBackendLimit)
	if name == "" {
		return func() {}, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	calls, call := b.calls[name], &underWay{a.Tool.ID, time.Now()}
	slow := calls
	if i := slices.IndexFunc(calls, func(c *underWay) bool { return call.since.Sub(c.since) < slowAfter }); i >= 0 {
		slow = calls[:i]
	}
	switch {
	case len(calls) >= limit:
		return nil, fmt.Errorf("its backend is overloaded: this worker has %d calls waiting for it", len(calls))
	// One endpoint that hangs leaves the backend's other tools alone.
	case len(slow)*slowShare >= limit && slices.ContainsFunc(slow, func(c *underWay) bool { return c.tool == call.tool }):
		return nil, fmt.Errorf("its backend is overloaded: this worker has %d calls that have waited over %v for it", len(slow), slowAfter)
	}
	if b.calls == nil {
		b.calls = map[string][]*underWay{}
	}
	b.calls[name] = append(calls, call)
	return func() { b.release(name, call) }, nil
}

func (b *backends) release(name string, call *underWay) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls[name] = slices.DeleteFunc(b.calls[name], func(c *underWay) bool { return c == call }); len(b.calls[name]) == 0 {
		delete(b.calls, name)
	}
}
