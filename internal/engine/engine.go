// Package engine chooses the state machine behind a session, and says what time
// alone does to it. It and the packages under it are pure: time, tools and models
// come through Effects, so the same inputs and answers always give the same events.
//
// Running sessions are replayed through this code. See package version before
// changing what it asks of Effects, or in which order.
package engine

import (
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/agent"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/playbook"
)

// Engine runs a playbook or an agent file. Its methods that return a Turn may
// block on effects; the rest do not.
type Engine interface {
	UseSalt(string)
	Start(env []playbook.EnvVar, arg wire.Start) wire.Turn
	Apply(wire.Input) wire.Turn
	Reject(id string, cause error) wire.Turn
	End(wire.Outcome)
	IdleTimeout() time.Duration
	Linger() time.Duration
	NextExpiry() (time.Time, bool)
	Expire() wire.Turn
	Shed(bytes int) bool

	Outcome() (outcome wire.Outcome, ended bool)
	Failures() []wire.Failure
	Uncalled() []string
	Result() wire.Result
	State() wire.State
	Speech(waiting []wire.Input) wire.Speech
	Journal() *journal.Journal
	Mask(text string) string
	Secrets() *secret.Set
}

// Effects is what either engine needs from outside.
type Effects interface {
	dialog.Effects
	agent.Effects
}

// State is what a Session carries to its next run. Its JSON names are permanent.
type State struct {
	Dialog *dialog.State `json:"dialog,omitempty"`
	Agents *agent.State  `json:"agents,omitempty"`
	times
}

// Resume returns a Session that goes on from state, or, given the zero State,
// one that has yet to Start.
func Resume(book *playbook.Playbook, fx Effects, v version.Version, state State) *Session {
	s := &Session{times: state.times}
	if s.LastInput.IsZero() {
		s.LastInput = fx.Now()
	}
	if book.Agents != nil {
		s.Engine = agent.Resume(book, fx, v, state.Agents)
	} else {
		s.Engine = dialog.Resume(book, fx, v, state.Dialog)
	}
	return s
}

// Carry returns the state for the next run. It shares memory with the Session.
func (s *Session) Carry() State {
	state := State{times: s.times}
	switch e := s.Engine.(type) {
	case *dialog.Engine:
		state.Dialog = e.Carry()
	case *agent.Engine:
		state.Agents = e.Carry()
	}
	return state
}

// Caller is the caller's number, if the session was given one.
func (s *Session) Caller() string {
	if e, ok := s.Engine.(*dialog.Engine); ok {
		return e.Caller()
	}
	return ""
}
