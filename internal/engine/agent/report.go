package agent

import (
	"slices"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/transcript"
	"github.com/offstage/offstage/internal/lang"
)

// place is the path of the node at work, which is the root between runs.
func (e *Engine) place() string {
	if r := e.s.Run; r != nil && len(r.Stack) > 0 {
		return r.top().Path
	}
	return e.agents.Graph.Node
}

// State describes the session with its secrets masked. The caller fills in
// Playbook and Busy. It changes nothing.
func (e *Engine) State() wire.State {
	state := wire.State{
		Agents: true, Version: e.s.Journal.Version, Checkpoint: e.place(), Path: e.s.Path, Approval: e.approval(),
		Slots: map[string]wire.Slot{}, Results: map[string]wire.ToolResult{}, RunOnce: map[string]wire.OnceCall{},
		Ended: e.s.Ended, Outcome: e.s.Outcome, Failures: e.Failures(),
	}
	for name, value := range e.s.Slots.All() {
		state.Slots[name] = wire.Slot{Value: e.shown(name, value), Status: wire.Confirmed}
	}
	for _, c := range e.s.Claimed {
		state.RunOnce[c.Name] = wire.OnceCall{Point: c.Point, Stands: c.Stands}
	}
	return state
}

// Result sums up the session.
func (e *Engine) Result() wire.Result {
	result := wire.Result{Outcome: string(e.s.Outcome), Checkpoint: e.place(), Slots: map[string]any{}, Turns: e.s.Turns, Failures: e.Failures()}
	for name, value := range e.s.Slots.All() {
		result.Slots[name] = e.shown(name, value)
	}
	return result
}

func (e *Engine) shown(name string, value lang.Value) lang.JSON {
	return lang.JSON{Value: e.secrets().Named(name, value)}
}

// Speech returns the conversation, the answers yet to be said and any approval.
// waiting holds the inputs that have not finished, the one being handled first.
// It changes nothing.
func (e *Engine) Speech(waiting []wire.Input) wire.Speech {
	view := wire.Speech{Agents: true, Version: e.s.Journal.Version, Approval: e.approval(), Ended: e.s.Ended, Hard: true}
	said := transcript.Transcript{Messages: slices.Clone(e.s.Messages), Unsaid: e.s.Unsaid}
	for _, in := range e.s.Held {
		said.Add(wire.RoleUser, in.Text)
	}
	view.Messages, view.Unsaid, _ = said.WithWaiting(waiting, e.heard, e.s.Ended, e.version)
	if len(view.Unsaid) > 0 {
		view.Owed, view.News = wire.OwedLines, e.s.Unsaid[len(e.s.Unsaid)-1].Version
	}
	view.Messages = transcript.Fitting(view.Messages, transcript.Budget)
	for i, m := range view.Messages {
		view.Messages[i].Content = e.Mask(m.Content)
	}
	return e.withLines(view)
}

// Failures lists what has let the caller down and not been mended, oldest first.
func (e *Engine) Failures() []wire.Failure { return e.s.Failures.List() }

// Uncalled lists the claims that were up for approval but that this history did
// not send. After a reset, they may show that another history did.
func (e *Engine) Uncalled() []string { return slices.Clone(e.s.Unsent) }
