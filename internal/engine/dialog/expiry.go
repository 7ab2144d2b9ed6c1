package dialog

import (
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

// expiry is when a tool's ok result stops being true.
type expiry struct {
	Tool string    `json:"tool"`
	At   time.Time `json:"at"`
	// Key is where the result is stored, if it is.
	Key string `json:"key"`
}

// startExpiry starts or restarts a tool's timer. Expiries stay sorted.
func (e *Engine) startExpiry(t *playbook.Tool, from time.Time) {
	// With the caller gone, handlers that renew would do so for ever.
	if t.TTL <= 0 || e.s.Ended && e.expiring {
		return
	}
	e.cancelExpiry(t.ID)
	e.s.Expiries = append(e.s.Expiries, expiry{Tool: t.ID, Key: t.StoreAs, At: from.Add(t.TTL.Duration())})
	slices.SortStableFunc(e.s.Expiries, func(a, b expiry) int { return a.At.Compare(b.At) })
}

// outlived reports whether a result's time is up.
func (e *Engine) outlived(t *playbook.Tool, r tool.Result) bool {
	return t.TTL > 0 && !e.fx.Now().Before(r.SentAt.Add(t.TTL.Duration()))
}

func (e *Engine) cancelExpiry(id string) {
	e.s.Expiries = slices.DeleteFunc(e.s.Expiries, func(x expiry) bool { return x.Tool == id })
}

// NextExpiry returns when Expire is next due, if it is.
func (e *Engine) NextExpiry() (time.Time, bool) {
	if len(e.s.Expiries) == 0 {
		return time.Time{}, false
	}
	return e.s.Expiries[0].At, true
}

// Expire fires the timer that NextExpiry reported: the tool's on_expire handler
// runs, and then its result is removed.
func (e *Engine) Expire() wire.Turn {
	t, key := e.book.Tool(e.s.Expiries[0].Tool), e.s.Expiries[0].Key
	return e.run("expiry:"+t.ID, func() {
		e.cancelExpiry(t.ID)
		name := t.ID + "_expired"
		h := e.handler(func(h *playbook.Handler) bool { return h.ID == t.OnExpire })
		if h != nil {
			_, name, _ = strings.Cut(h.On, ".")
		}
		e.recordExternal(wire.KindTimer, name, nil)
		var route playbook.Ref
		if h != nil {
			e.expiring = true
			route = e.runHandler(h, name, nil)
			e.expiring = false
		}
		renewed := slices.ContainsFunc(e.s.Expiries, func(x expiry) bool { return x.Tool == t.ID })
		if key != "" && !renewed {
			e.removeResult(key)
		}
		e.follow(route)
	})
}
