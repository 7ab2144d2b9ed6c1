// Package agent runs an agent file: orchestrators that delegate, and agents that
// call tools when their model asks.
//
// A run is a state machine that lives wholly in State, so it can stop for an
// approval and go on days later in another process.
package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Effects is everything a session of agents needs from outside. While one of its
// methods blocks, the Engine may be read but not given another input. Errors are
// stored and shown, so secrets are the session's, to be masked in them.
type Effects interface {
	Now() time.Time
	// Session returns the session's id.
	Session() string
	// CallTool makes one attempt. A failure is reported in the Result.
	CallTool(tool.Call) tool.Result
	// Ask asks a node's model, and then its fallback.
	Ask(q plugin.Question, secrets []string) (plugin.Answer, error)
	Resolve(r plugin.Resolving, secrets []string) (values map[string]string, err error)
	// Allow returns the nodes that the access check says yes to.
	Allow(plugin.Access) (nodes []string, err error)
	// Fire fails only for a hook whose policy is to fail.
	Fire(plugin.Firing) (plugin.Changes, error)
	// Revised reports whether a later utterance replaces the one being handled,
	// waiting for one until that utterance is hold old.
	Revised(hold time.Duration) bool
	// Point says where a reset should go back to, to repeat the current work.
	Point() wire.Point
}

// Engine is one session of an agent file.
type Engine struct {
	book    *playbook.Playbook
	agents  *playbook.Agents
	fx      Effects
	version version.Version
	s       *State

	memory *secret.Memory

	// turn gathers what the current input leads to.
	turn wire.Turn
	// heard is true once the current utterance is in the State.
	heard bool
	// revisable is true while nothing has been done that a revision could not take
	// back, and settle is how long to wait for one before doing so.
	revisable bool
	settle    time.Duration
}

// Resume returns an engine that goes on from a State that Carry gave, or, given
// nil, one that has yet to Start.
func Resume(book *playbook.Playbook, fx Effects, v version.Version, s *State) *Engine {
	s = cmp.Or(s, newState())
	memory := secret.NewMemory(book.Masking, &s.Secrets, func(into *secret.Set) { into.Hear(s.Slots) })
	return &Engine{book: book, agents: book.Agents, fx: fx, version: v, s: s, memory: memory}
}

// Start opens the session. Agents say nothing until they are spoken to.
func (e *Engine) Start(_ []playbook.EnvVar, arg wire.Start) wire.Turn {
	return e.take(wire.OpeningID, func() {
		e.record(wire.Event{Type: wire.EventSessionStart, StartedAt: e.fx.Now().UTC().Format(time.RFC3339), Timezone: "UTC"})
		e.learnSession(arg.Session)
		e.writeSlots(arg.Slots)
	})
}

// Apply handles one valid input, until it has an answer or needs an approval.
func (e *Engine) Apply(in wire.Input) wire.Turn {
	return e.take(in.ID, func() {
		switch in.Kind {
		case wire.KindUtterance:
			e.hear(in)
		case wire.KindApproval:
			e.decide(in.Name, in.Text)
		case wire.KindSlots:
			e.writeSlots(in.Slots)
		case wire.KindSpoke:
			e.s.Spoke(in, e.version)
			e.recordUtterance(wire.Event{Role: wire.RoleAssistant, Text: in.Text, SpokeFromVersion: in.FromVersion})
		case wire.KindNote:
			e.s.Add(wire.RoleSystem, in.Text)
			e.recordUtterance(wire.Event{Role: wire.RoleSystem, Text: in.Text})
		case wire.KindSummary:
			e.s.Summary = in.Text
			e.record(wire.Event{Type: wire.EventSummary, Text: e.Mask(in.Text)})
		case wire.KindSilence:
			e.record(wire.Event{Type: wire.EventExternal, Kind: string(in.Kind), Name: in.Name})
		case wire.KindWebhook, wire.KindTimer:
			e.ignore("input", "a %s is for playbooks; this session runs an agent file", in.Kind)
		case wire.KindEnd:
			e.End(wire.OutcomeHangup)
		case wire.KindStart:
			e.laterSession(in)
			e.writeSlots(e.missingSlots(in.Slots))
		}
	})
}

// missingSlots returns those of a later start that the session lacks, and reports the rest.
func (e *Engine) missingSlots(slots wire.Values) wire.Values {
	missing := wire.Values{}
	//workflowcheck:ignore sorted
	for _, name := range slices.Sorted(maps.Keys(slots)) {
		if _, set := e.s.Slots.Get(name); set {
			e.turn.Ignored = append(e.turn.Ignored, "slot "+name+": the session has it already; send a slots input to change it")
		} else {
			missing[name] = slots[name]
		}
	}
	return missing
}

// Reject records that an input could not be understood.
func (e *Engine) Reject(id string, cause error) wire.Turn {
	return e.take(id, func() { e.degrade("input", "%v", cause) })
}

// End ends the session, unless it has ended. A call that waits for approval is never made.
func (e *Engine) End(outcome wire.Outcome) {
	if !e.s.Ended {
		e.s.Ended, e.s.Outcome, e.s.Run, e.s.Held = true, outcome, nil, nil
		e.record(wire.Event{Type: wire.EventSessionEnd, Outcome: outcome})
	}
}

// Outcome reports whether the session is over, and how it ended.
func (e *Engine) Outcome() (outcome wire.Outcome, ended bool) { return e.s.Outcome, e.s.Ended }

// IdleTimeout is how long the session waits for its next input.
func (e *Engine) IdleTimeout() time.Duration {
	if e.approval() != nil {
		return e.agents.Limits.ApprovalTimeout.Duration()
	}
	return e.book.Policies.IdleTimeout.Duration()
}

// Linger is how long the session stays open once it has ended.
func (e *Engine) Linger() time.Duration { return e.book.Policies.Linger.Duration() }

// NextExpiry reports that there is none: an agent's results do not expire.
func (e *Engine) NextExpiry() (time.Time, bool) { return time.Time{}, false }

// Expire does nothing.
func (e *Engine) Expire() wire.Turn { return e.take("", func() {}) }

// Journal returns the session's events.
func (e *Engine) Journal() *journal.Journal { return &e.s.Journal }

func (e *Engine) take(id string, work func()) wire.Turn {
	e.turn = wire.Turn{ID: id, Say: []string{}, Tools: []wire.ToolUse{}}
	work()
	turn := e.turn
	turn.Version, turn.Checkpoint, turn.Approval = e.s.Journal.Version, e.place(), e.approval()
	turn.Ended, turn.Outcome = e.s.Ended, e.s.Outcome
	e.turn, e.heard, e.revisable = wire.Turn{}, false, false
	return turn
}

func (e *Engine) record(event wire.Event) { e.s.Journal.Add(event) }

func (e *Engine) recordUtterance(event wire.Event) {
	event.Type, event.Text = wire.EventUtterance, e.Mask(event.Text)
	e.record(event)
}

func (e *Engine) degrade(component, format string, args ...any) {
	e.record(wire.Event{Type: wire.EventDegraded, Component: component, Detail: e.Mask(fmt.Sprintf(format, args...))})
}

// ignore is degrade for an input that was not taken as it was meant. Its sender is told.
func (e *Engine) ignore(component, format string, args ...any) {
	e.degrade(component, format, args...)
	e.turn.Ignored = append(e.turn.Ignored, e.Mask(fmt.Sprintf(format, args...)))
}
