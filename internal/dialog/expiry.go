package dialog

import (
	"slices"
	"strings"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/playbook"
)

// expiry is when a tool's ok result stops being true.
type expiry struct {
	Tool string    `json:"tool"`
	At   time.Time `json:"at"`
}

// startExpiry starts or restarts a tool's timer. Expiries stay sorted.
func (e *Engine) startExpiry(t *playbook.Tool, from time.Time) {
	if t.TTL <= 0 {
		return
	}
	e.cancelExpiry(t.ID)
	e.s.Expiries = append(e.s.Expiries, expiry{Tool: t.ID, At: from.Add(t.TTL.Duration())})
	slices.SortStableFunc(e.s.Expiries, func(a, b expiry) int { return a.At.Compare(b.At) })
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
	t := e.book.Tool(e.s.Expiries[0].Tool)
	return e.run("expiry:"+t.ID, func() {
		e.cancelExpiry(t.ID)
		if once, ok := e.s.Once[t.ID]; ok {
			once.Expired = true
			e.s.Once[t.ID] = once
		}
		name := t.ID + "_expired"
		h := e.handler(func(h *playbook.Handler) bool { return h.ID == t.OnExpire })
		if h != nil {
			_, name, _ = strings.Cut(h.On, ".")
		}
		e.recordExternal(wire.KindTimer, name, nil)
		var route playbook.Ref
		if h != nil {
			route = e.runHandler(h, name, nil)
		}
		renewed := slices.ContainsFunc(e.s.Expiries, func(x expiry) bool { return x.Tool == t.ID })
		if t.StoreAs != "" && !renewed {
			e.removeResult(t.StoreAs)
		}
		if renewed && e.s.Ended {
			// With the caller gone, a handler that renews would do so for ever.
			e.cancelExpiry(t.ID)
		}
		e.follow(route)
	})
}
