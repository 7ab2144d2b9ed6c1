// Package dialog runs a playbook: it takes one input at a time and changes the
// session's state.
package dialog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Effects is everything a dialog needs from outside. While one of its methods
// blocks, the Engine may be read but not given another input.
type Effects interface {
	Now() time.Time
	// Session returns the session's id.
	Session() string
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
	// Playbook is the name that the session was started with.
	Playbook() string
}

const maxIgnored = 10

// Engine is one session of a playbook.
type Engine struct {
	book    *playbook.Playbook
	fx      Effects
	version version.Version
	s       *State

	zone      *time.Location
	secretEnv func(name string) bool
	memory    *secret.Memory
	wary      *wary
	// decisiveSlots is nil until it is needed.
	decisiveSlots map[string]bool

	// turn gathers what the current input leads to.
	turn wire.Turn
	// verdict is the first that the latest turn went by.
	verdict *wire.Verdict
	// event is what a running handler's tools read as "event".
	event *lang.Dict
	// heard is true once the current utterance is in the transcript.
	heard bool
	// calling is true while a tool's call is out.
	calling bool
	// out is the step whose call is out, or whose retry is waited for.
	out step
	// job is set in the engine that works on one.
	job *Job
	// relays is the Relays of a job that starts now.
	relays int
	// session is what templates read by that name. It is nil until it is needed, and after a change.
	session *lang.Dict
	// lastNow is State.Now as it was before this turn.
	lastNow time.Time
	// judgedAt is the version at which the last turn was judged, while nothing has
	// happened since that its verdict did not say. Otherwise it is 0.
	judgedAt int
	// expiring is true while an on_expire handler runs.
	expiring bool
}

// Resume returns an engine that goes on from a State that Carry gave, or, given
// nil, one that has yet to Start.
func Resume(book *playbook.Playbook, fx Effects, v version.Version, s *State) *Engine {
	s = cmp.Or(s, newState())
	e := &Engine{book: book, fx: fx, version: v, s: s, secretEnv: tool.SecretEnv(book)}
	e.memory = secret.NewMemory(book.Masking, &s.Secrets, e.heldSecrets)
	e.findZone()
	return e
}

// Start opens the call. env is the playbook's, with ${VAR} expanded.
func (e *Engine) Start(env []playbook.EnvVar, arg wire.Start) wire.Turn {
	return e.run(wire.OpeningID, func() {
		e.s.StartedAt = e.fx.Now().UTC()
		e.learnSession(arg.Session)
		e.record(wire.Event{
			Type:      wire.EventSessionStart,
			StartedAt: e.now().Format(time.RFC3339),
			Timezone:  e.zone.String(),
		})
		for _, v := range env {
			// The starting env is never listed, secret or not.
			e.writeEnv(v.Name, v.Value, secret.Mask)
		}
		e.writeHostSlots(arg.Slots, wire.Confirmed)
		e.move(e.book.Initial, "init", byPolicy)
		e.moveOn()
	})
}

// Reject records that an input could not be understood.
func (e *Engine) Reject(id string, cause error) wire.Turn {
	return e.run(id, func() { e.degrade("input", cause.Error()) })
}

// End ends the session, unless it has ended.
func (e *Engine) End(outcome wire.Outcome) {
	e.tick()
	e.end(outcome)
	e.startEndHandler()
}

// Outcome reports whether the call is over, and how it ended.
func (e *Engine) Outcome() (outcome wire.Outcome, ended bool) { return e.s.Outcome, e.s.Ended }

// IdleTimeout is how long the session waits for its next input.
func (e *Engine) IdleTimeout() time.Duration { return e.book.Policies.IdleTimeout.Duration() }

// Verdict returns the first that the latest turn went by, wherever it came from, or nil.
func (e *Engine) Verdict() *wire.Verdict { return e.verdict }

// Journal returns the session's events.
func (e *Engine) Journal() *journal.Journal { return &e.s.Journal }

func (e *Engine) run(id string, work func()) wire.Turn {
	e.turn = wire.Turn{ID: id, Say: []string{}, Tools: []wire.ToolUse{}}
	entryID := e.s.Entry.ID
	e.verdict = nil
	e.tick()
	e.judgedAt = 0
	work()
	if len(e.turn.Tools) > 0 {
		e.judgedAt = 0
	}
	e.stopAwaiting()
	e.noteNews(entryID)
	if e.s.Entry.ID != entryID {
		e.owe()
	}
	e.startEndHandler()
	turn := e.turn
	turn.Version, turn.Checkpoint = e.s.Journal.Version, string(e.s.Entry.At)
	turn.Ended, turn.Outcome, turn.Action = e.s.Ended, e.s.Outcome, e.s.Action
	e.turn, e.heard = wire.Turn{}, false
	return turn
}

func (e *Engine) end(outcome wire.Outcome) {
	if e.s.Ended {
		return
	}
	e.s.Ended, e.s.Outcome, e.session = true, outcome, nil
	e.record(wire.Event{Type: wire.EventSessionEnd, Outcome: outcome})
}

func (e *Engine) record(event wire.Event) { e.s.Journal.Add(event) }

func (e *Engine) degrade(component, detail string) {
	e.judgedAt = 0
	e.record(wire.Event{Type: wire.EventDegraded, Component: component, Detail: e.secrets().Text(detail)})
}

// ignore tells the host of something that had no effect. It is no event, since
// a Director does such things all the time.
func (e *Engine) ignore(format string, args ...any) {
	e.judgedAt = 0
	if len(e.turn.Ignored) < maxIgnored {
		e.turn.Ignored = append(e.turn.Ignored, tool.Clip(e.Mask(fmt.Sprintf(format, args...)), 200))
	}
}

func (e *Engine) checkpoint() *playbook.Checkpoint { return e.book.Checkpoint(e.s.Entry.At) }
