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
	return s.TakesCues && workflow.GetSignalChannel(s.ctx, CueSignal).Len() > 0
}

func (s *session) takeCue() {
	var cue Cue
	workflow.GetSignalChannel(s.ctx, CueSignal).ReceiveAsync(&cue)
	s.alarm.skipped += cue.Skip
	s.alarm.at = s.alarm.at.Add(cue.Skip)
	s.cuedToContinue = s.cuedToContinue || cue.Continue
}
