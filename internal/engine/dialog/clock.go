package dialog

import (
	"cmp"
	"time"

	"github.com/offstage/offstage/internal/lang/zone"
)

// now is the time of this turn, in the call's zone.
func (e *Engine) now() time.Time { return cmp.Or(e.s.Now, e.s.StartedAt).In(e.zone) }

// tick begins a turn.
func (e *Engine) tick() {
	if e.version.ClockMoves() {
		e.lastNow, e.s.Now, e.session = e.s.Now, e.fx.Now().UTC(), nil
	}
}

// untick takes tick back, for an input that only reports on the last turn.
func (e *Engine) untick() { e.s.Now, e.session = e.lastNow, nil }

func (e *Engine) findZone() {
	found, _ := zone.Find(cmp.Or(e.s.Session.Timezone, e.book.Guidelines.Timezone))
	e.zone = cmp.Or(found, time.UTC)
}

func (e *Engine) stamp(t time.Time) string { return t.In(e.zone).Format(time.RFC3339) }
