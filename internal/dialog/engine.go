// Package dialog runs a playbook: it takes one input at a time and changes the
// session's state. It is pure. Time, tools and the Director come through
// Effects, so the same inputs and answers always give the same events.
//
// Running sessions are replayed through this code, so a change to what it asks
// of Effects, or in which order, needs a new engine version in the workflow.
package dialog

import (
	"fmt"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/journal"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/playbook"
)

// Effects is everything a dialog needs from outside. While one of its methods
// blocks, the Engine may be read but not given another input.
type Effects interface {
	Now() time.Time
	Sleep(time.Duration)
	// CallTool makes one attempt. A failure is reported in the Result.
	CallTool(tool.Call) tool.Result
	// Judge asks the Director. named is the playbook's choice of model, or empty.
	Judge(named string, prompt model.Request) (*wire.Verdict, error)
	// Revised reports whether a later utterance replaces the one being handled,
	// waiting for one until that utterance is hold old.
	Revised(hold time.Duration) bool
	// Point says where work on the current input began.
	Point() wire.Point
}

const maxIgnored = 10

// Engine is one session of a playbook.
type Engine struct {
	book *playbook.Playbook
	fx   Effects
	s    *State

	zone      *time.Location
	secretEnv func(name string) bool
	memory    *secret.Memory

	// turn gathers what the current input leads to.
	turn wire.Turn
	// event is what a running handler's tools read as "event".
	event *lang.Dict
	// heard is true once the current utterance is in the transcript.
	heard bool
	// expiring is true while an on_expire handler runs.
	expiring bool
}

// New returns an engine for a session that has yet to Start.
func New(book *playbook.Playbook, fx Effects) *Engine { return Resume(book, fx, newState()) }

// Resume returns an engine that goes on from a State that Carry gave.
func Resume(book *playbook.Playbook, fx Effects, s *State) *Engine {
	zone, err := time.LoadLocation(book.Guidelines.Timezone)
	if err != nil {
		zone = time.UTC
	}
	e := &Engine{book: book, fx: fx, s: s, zone: zone, secretEnv: tool.SecretEnv(book)}
	e.memory = secret.NewMemory(&s.Secrets, e.heldSecrets)
	return e
}

// Start opens the call. env is the playbook's, with ${VAR} expanded.
func (e *Engine) Start(env []playbook.EnvVar, slots wire.Values) wire.Turn {
	return e.run(wire.OpeningID, func() {
		e.s.StartedAt = e.fx.Now().UTC()
		e.record(wire.Event{
			Type:      wire.EventSessionStart,
			StartedAt: e.now().Format(time.RFC3339),
			Timezone:  e.zone.String(),
		})
		for _, v := range env {
			// The starting env is never listed, secret or not.
			e.writeEnv(v.Name, v.Value, secret.Mask)
		}
		e.writeHostSlots(slots, wire.Confirmed)
		e.move(e.book.Initial, "init", byPolicy)
		e.settle()
	})
}

// Apply handles one valid input to completion.
func (e *Engine) Apply(in wire.Input) wire.Turn {
	return e.run(in.ID, func() {
		switch in.Kind {
		case wire.KindUtterance:
			e.callerTurn(in)
		case wire.KindSlots:
			status := wire.Confirmed
			if in.Provisional {
				status = wire.Provisional
			}
			e.writeHostSlots(in.Slots, status)
			e.settle()
		case wire.KindSilence:
			e.silence(in.Name)
		case wire.KindWebhook, wire.KindTimer:
			e.external(in)
		case wire.KindSpoke:
			e.spoke(in)
		case wire.KindNote:
			e.utter(wire.Event{Role: wire.RoleSystem, Text: in.Text})
		case wire.KindSummary:
			e.s.Summary = in.Text
			e.record(wire.Event{Type: wire.EventSummary, Text: e.secrets().Text(in.Text)})
		case wire.KindApproval:
			e.degrade("input", "an approval is for agent files; this session runs a playbook")
		case wire.KindEnd:
			e.s.Reports = false
			e.end(wire.OutcomeHangup)
		case wire.KindStart:
		}
	})
}

// Reject records that an input could not be understood.
func (e *Engine) Reject(id string, cause error) wire.Turn {
	return e.run(id, func() { e.degrade("input", cause.Error()) })
}

// End ends the session, unless it has ended.
func (e *Engine) End(outcome wire.Outcome) { e.end(outcome) }

// Outcome reports whether the call is over, and how it ended.
func (e *Engine) Outcome() (outcome wire.Outcome, ended bool) { return e.s.Outcome, e.s.Ended }

// IdleTimeout is how long the session waits for its next input.
func (e *Engine) IdleTimeout() time.Duration { return e.book.Policies.IdleTimeout.Duration() }

// Journal returns the session's events.
func (e *Engine) Journal() *journal.Journal { return &e.s.Journal }

func (e *Engine) run(id string, work func()) wire.Turn {
	e.turn = wire.Turn{ID: id, Say: []string{}, Tools: []wire.ToolUse{}}
	site := e.s.Entry.Site
	work()
	e.noteNews(site)
	turn := e.turn
	turn.Version, turn.Checkpoint = e.s.Journal.Version, string(e.s.Entry.At)
	turn.Ended, turn.Outcome = e.s.Ended, e.s.Outcome
	e.turn, e.heard = wire.Turn{}, false
	return turn
}

func (e *Engine) end(outcome wire.Outcome) {
	if e.s.Ended {
		return
	}
	e.s.Ended, e.s.Outcome = true, outcome
	e.record(wire.Event{Type: wire.EventSessionEnd, Outcome: outcome})
}

func (e *Engine) record(event wire.Event) { e.s.Journal.Add(event) }

func (e *Engine) degrade(component, detail string) {
	e.record(wire.Event{Type: wire.EventDegraded, Component: component, Detail: e.secrets().Text(detail)})
}

// ignore tells the host of something that had no effect. It is no event, since
// a Director does such things all the time.
func (e *Engine) ignore(format string, args ...any) {
	if len(e.turn.Ignored) < maxIgnored {
		e.turn.Ignored = append(e.turn.Ignored, tool.Clip(e.Mask(fmt.Sprintf(format, args...)), 200))
	}
}

// now is fixed for the whole session.
func (e *Engine) now() time.Time { return e.s.StartedAt.In(e.zone) }

func (e *Engine) checkpoint() *playbook.Checkpoint { return e.book.Checkpoint(e.s.Entry.At) }
