package workflows

import (
	"encoding/json"
	"errors"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
)

// turnQuery encodes its own answer, as the SDK would not send a nil Turn as JSON.
func (s *session) turnQuery(q wire.TurnQuery) (json.RawMessage, error) {
	return json.Marshal(s.turnOf(q.ID))
}

// turnOf returns an input's Turn once it has finished.
func (s *session) turnOf(id string) *wire.Turn {
	t, known := s.inbox.find(id)
	switch {
	case t != nil:
		return t.turn
	case !known:
		return nil
	}
	state := s.state()
	return &wire.Turn{
		ID: id, Forgotten: true, Say: []string{}, Tools: []wire.ToolUse{},
		Version: state.Version, Checkpoint: state.Checkpoint, Ended: state.Ended, Outcome: state.Outcome,
	}
}

func (s *session) state() wire.State {
	if s.engine == nil {
		state := wire.State{Playbook: s.name, Path: []string{}, Slots: map[string]wire.Slot{}, Results: map[string]wire.ToolResult{}}
		if state.Busy, state.Ended = s.cannotStart == nil, s.cannotStart != nil; state.Ended && !errors.Is(s.cannotStart, errDismissed) {
			state.Failures = []wire.Failure{{Message: s.cannotStart.Error(), Point: s.point}}
		}
		return state
	}
	state := s.engine.State()
	state.Playbook, state.Busy = s.name, s.busy()
	state.Failures, state.TakesOrders = s.failures(), s.version.RetracesAfterReset()
	return state
}

func (s *session) busy() bool {
	return s.expiring || s.hasOrders(s.runID) || len(s.inbox.waiting) > 0 || s.isRetracing()
}

func (s *session) speech() (wire.Speech, error) {
	view := wire.Speech{Messages: []wire.Message{}, Unsaid: []string{}, Phase: wire.PhaseWorking}
	switch {
	case s.cannotStart != nil:
		view.Phase, view.Ended, view.CannotStart = wire.PhaseIdle, true, s.cannotStart.Error()
	case s.engine != nil:
		view = s.engine.Speech(s.inbox.inputs())
		view.Outcome, _ = s.engine.Outcome()
		view.Recent, view.Partial = s.inbox.received(), s.engine.Mask(s.released)
	}
	view.Salt = s.Salt
	for i, r := range view.Recent {
		view.Recent[i].Text = s.engine.Mask(r.Text)
	}
	if view.Phase == "" {
		if view.Phase = wire.PhaseIdle; s.busy() {
			view.Phase = wire.PhaseJudging
		}
	}
	view.Busy, view.Working, view.Untold = view.Phase != wire.PhaseIdle, view.Phase == wire.PhaseWorking, view.Owes()
	return view, nil
}

func (s *session) events(after int) wire.Events {
	if s.engine == nil {
		return wire.Events{Events: []wire.Event{}}
	}
	page, whole := s.engine.Journal().Page(after)
	if !whole {
		page.EarlierRun = workflow.GetInfo(s.ctx).ContinuedExecutionRunID
	}
	// Words are recorded before the Director finds the secret in them.
	for i, event := range page.Events {
		page.Events[i].Text = s.engine.Mask(event.Text)
	}
	return page
}
