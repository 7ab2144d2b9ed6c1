package agent

import (
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
)

// Obey records who reset the session and why, and forgets the failures that they have settled.
func (e *Engine) Obey(o wire.Orders, note string) {
	e.degrade("reset", "%s", note)
	if o.WentThrough != "" {
		e.s.Ledger = journal.AppendRecent(e.s.Ledger, "an operator has found that "+callable(o.WentThrough)+" did succeed", maxLedger)
	}
	e.s.Failures.Forget(func(f wire.Failure) bool { return o.Dismiss || f.Claim != "" && f.Tool == o.WentThrough })
}
