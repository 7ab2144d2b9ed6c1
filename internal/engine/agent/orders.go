package agent

import "github.com/offstage/offstage/client/wire"

// Obey records who reset the session and why, and forgets the failures that they have settled.
func (e *Engine) Obey(o wire.Orders, note string) {
	e.degrade("reset", "%s", note)
	e.s.Failures.Forget(func(f wire.Failure) bool { return o.Dismiss || f.Claim != "" && f.Tool == o.WentThrough })
}
