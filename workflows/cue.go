package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// CueSignal carries a Cue. A session ignores it unless Workflows.TakesCues is set.
const CueSignal = "offstage.cue"

// Cue lets a scenario bring about what would otherwise take hours or hundreds of turns.
type Cue struct {
	// Skip puts the session's clock forward.
	Skip time.Duration `json:"skip,omitempty"`
	// Continue makes the session continue as new.
	Continue bool `json:"continue,omitempty"`
}

func (s *session) cued() bool {
	return s.alarm.toSkip > 0 || s.TakesCues && workflow.GetSignalChannel(s.ctx, CueSignal).Len() > 0
}

// takeCue stops the clock at each expiry on its way, as a handler may renew one.
func (s *session) takeCue() {
	a := &s.alarm
	if a.toSkip <= 0 {
		var cue Cue
		workflow.GetSignalChannel(s.ctx, CueSignal).ReceiveAsync(&cue)
		a.toSkip, s.cuedToContinue = cue.Skip, s.cuedToContinue || cue.Continue
	}
	skip := a.toSkip
	if at, ok := s.engine.NextExpiry(); ok && at.After(s.now()) {
		skip = min(skip, at.Sub(s.now()))
	}
	a.toSkip, a.skipped, a.at = a.toSkip-skip, a.skipped+skip, a.at.Add(skip)
}
