package workflows

import (
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine"
	"github.com/offstage/offstage/playbook"
)

// Witness sees all that a replayed session's engine is given, secrets included. No worker has one.
type Witness interface {
	// Opened is called when a run makes its engine, and again if a reset takes the run back there.
	Opened(Opening)
	// Watch returns fx, or Effects that pass each request on to it.
	Watch(fx engine.Effects) engine.Effects
}

// Opening is what an engine begins with. A run that continues another has no Env and no Start.
type Opening struct {
	Playbook *playbook.Playbook
	Env      []playbook.EnvVar
	Start    *wire.Start
}

// resumeEngine makes the run's engine, once its playbook is open.
func (s *session) resumeEngine(state engine.State, env []playbook.EnvVar, start *wire.Start) {
	if s.Witness != nil {
		s.Witness.Opened(Opening{Playbook: s.book.Playbook, Env: env, Start: start})
	}
	s.engine = engine.Resume(s.book.Playbook, s.watched(s.effects()), s.version, state)
}

func (s *session) watched(fx effects) engine.Effects {
	if s.Witness == nil {
		return fx
	}
	return s.Witness.Watch(fx)
}

func (s *session) verdict() *wire.Verdict {
	if e := s.dialog(); e != nil {
		return e.Verdict()
	}
	return nil
}
