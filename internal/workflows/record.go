package workflows

import (
	"errors"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/retrace"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
)

// recorder keeps what a run would tell the one that replaces it after a reset.
type recorder struct {
	turns []*retrace.Turn
	calls []*retrace.Call
	// rejoined are the tasks that a reset left scheduled, and whose answers this run has waited for.
	rejoined []*retrace.Call
	// current is the input being handled. revisions counts how often it has asked Revised.
	current   *retrace.Turn
	revisions int
	// void means that current is not applied.
	void bool
	// told sums up the lines said and the utterances taken so far, and lastLine is the last of those lines.
	told, lastLine string
}

// dialog returns the engine of a playbook's session, or nil.
func (s *session) dialog() (e *dialog.Engine) {
	if s.engine != nil {
		e, _ = s.engine.Engine.(*dialog.Engine)
	}
	return e
}

func (s *session) heard() string { return tool.Digest(append(s.dialog().Asking(), s.told)...) }

func (t *ticket) record() *retrace.Turn {
	if t.earlier != nil {
		return t.earlier
	}
	turn := &retrace.Turn{Input: t.input, Received: t.received, Lands: t.lands}
	if t.malformed != nil {
		turn.Malformed = t.malformed.Error()
	}
	return turn
}

func recordedTicket(turn *retrace.Turn) *ticket {
	t := &ticket{input: turn.Input, received: turn.Received, earlier: turn, lands: turn.Lands}
	if turn.Malformed != "" {
		t.malformed = errors.New(turn.Malformed)
	}
	return t
}

// takeUp records that work on an input begins. It reports whether the input still
// applies: words do not, if a reset has changed what the caller had heard by then.
func (s *session) takeUp(t *ticket) (applies bool) {
	s.current, s.revisions = t.record(), 0
	if s.book.Playbook.Agents != nil {
		return true
	}
	s.recorder.turns = append(s.recorder.turns, s.current)
	heard := ""
	if slices.Contains([]wire.Kind{wire.KindUtterance, wire.KindSpoke, wire.KindSilence}, t.input.Kind) {
		heard = s.heard()
	}
	if s.current.Began.IsZero() {
		s.current.Began, s.current.Heard = s.clock.Now(), heard
	} else {
		s.then = s.current.Began
	}
	if applies = heard == s.current.Heard; applies && t.input.Kind == wire.KindUtterance {
		s.told = tool.Digest(s.told, t.input.ID)
	}
	return applies
}

func (s *session) noteLines(lines []string) {
	for _, line := range lines {
		s.told, s.lastLine = tool.Digest(s.told, line), line
	}
}

// recordQuery answers activities.QueryRecord.
func (s *session) recordQuery() (seal.Box[retrace.Record], error) {
	r := retrace.Record{Previous: workflow.GetInfo(s.ctx).ContinuedExecutionRunID, At: workflow.Now(s.ctx), Unnamed: s.inbox.unnamed}
	if r.Agents = s.book != nil && s.book.Playbook.Agents != nil; r.Agents {
		return activities.SealRecord(s.Keys, r)
	}
	if s.recalling || s.version.RetracesAfterReset() && s.knownRun != s.runID() {
		return nil, nil
	}
	r.FirstMasking = s.book != nil && !s.book.Playbook.Masking.KnowsCallers() || s.again != nil && s.again.record.FirstMasking
	r.Turns, r.Calls, r.Tools = slices.Clone(s.recorder.turns), slices.Clone(s.calls), s.tally.Tools
	for _, t := range s.inbox.waiting {
		if t != s.inbox.opening && (s.current == nil || t != s.inbox.next()) && (!t.lands || t.earlier != nil) {
			r.Turns = append(r.Turns, t.record())
		}
	}
	for _, j := range s.jobs() {
		if !s.isRetracing() {
			r.Running = append(r.Running, j.TurnID())
		}
	}
	if s.engine != nil {
		r.Failures = s.failures()
		r.Ending = &retrace.Ending{Heard: s.heard(), LastLine: s.lastLine, GoneAt: s.engine.Deadline()}
		if outcome, ended := s.engine.Outcome(); ended {
			r.Ending.GoneAt, r.Ending.Outcome = s.engine.EndedAt, outcome
		}
	}
	if again := s.again; again != nil {
		r.Resets = again.resets
		if again.plan != nil {
			r.Calls = append(r.Calls, again.plan.Left(again.done)...)
		} else {
			r.Calls = again.record.Calls
		}
		if !again.done || again.orders.Dismiss {
			r.Failures = slices.Concat(again.record.Failures, r.Failures)
		}
		if !again.done {
			r.Running = again.record.Running
		}
		if again.gone || !again.done {
			r.Ending = again.record.Ending
		}
	}
	return activities.SealRecord(s.Keys, r)
}
