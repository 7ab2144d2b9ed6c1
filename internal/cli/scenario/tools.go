package scenario

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// serverKey names an MCP tool as "SERVER/TOOL", and a server's list of tools as "SERVER/*".
func serverKey(t *playbook.Tool) string {
	if t.ID == tool.ListID {
		return t.Server + "/*"
	}
	return t.Server + "/" + t.Name
}

// keyOf is where a tool's answers are under "tools".
func (f file) keyOf(t *playbook.Tool) string {
	if len(f.Tools[serverKey(t)]) > 0 {
		return serverKey(t)
	}
	return t.ID
}

// sendHTTP takes a tool that is answered by its id to the mock, whatever its URL names.
func (w *world) sendHTTP(ctx context.Context, a send.Attempt) tool.Result {
	answering := ""
	if u, err := url.Parse(a.Request.URL); err == nil && send.OnTheWeb(u) && len(w.file.Tools[a.Tool.ID]) > 0 {
		u.Scheme, u.Host = "http", w.server.Listener.Addr().String()
		a.Request.URL, answering = u.String(), a.Tool.ID
	}
	w.mu.Lock()
	w.answering = answering
	w.mu.Unlock()
	return w.http.Send(ctx, a)
}

type withheldKey struct{}

// withhold takes a call's answer now if it is one that no backend gives. A request
// that cannot be built is unsent too, and so uses such an answer up. w.mu is held.
func (w *world) withhold(ctx context.Context, call tool.Call) context.Context {
	key := w.file.keyOf(call.Tool)
	answers := w.file.Tools[key]
	if len(answers) == 0 {
		return ctx
	}
	a := answers[min(w.served[key], len(answers)-1)]
	if !a.Unsent && !a.Repeat {
		return ctx
	}
	w.served[key]++
	return context.WithValue(ctx, withheldKey{}, a)
}

// withheld gives the answer that withhold took, if it took one.
func (w *world) withheld(ctx context.Context, attempt send.Attempt) (r tool.Result, ok bool) {
	a, ok := ctx.Value(withheldKey{}).(answer)
	if !ok {
		return r, false
	}
	if w.lastDelay.Store(int64(a.Delay)); a.Unsent {
		return tool.Unsent(errors.New(cmp.Or(a.Error, "the backend cannot be reached"))), true
	}
	r = w.result(a)
	r.Recorded, r.Elsewhere, r.Final, r.Fingerprint = true, true, true, attempt.Fingerprint
	r.SentAt = cmp.Or(w.file.Now, time.Now())
	return r, true
}
