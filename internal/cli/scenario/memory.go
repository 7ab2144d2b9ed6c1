package scenario

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/engine"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/engine/version"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

var errNoModel = errors.New("the utterance has no verdict, and a scenario has no Director")

// Run plays the scenario in memory. An error means that it could not be played.
func (s *Scenario) Run(ctx context.Context) (*Report, error) {
	w := newWorld(s.file)
	defer w.close()
	m, err := s.runIn(ctx, w)
	if err != nil {
		return nil, err
	}
	report, err := s.check(w, m.engine.State(), m.events, m.turns)
	if err == nil {
		report.Differences, report.Judged, report.Agreed = append(m.differences, report.Differences...), m.judged, m.agreed
	}
	return report, err
}

// runIn returns the session as the scenario leaves it.
func (s *Scenario) runIn(ctx context.Context, w *world) (*memory, error) {
	env, err := activities.ExpandEnv(s.Playbook.Env, w.lookupEnv)
	if err != nil {
		return nil, fmt.Errorf(`%s: %w (or set it under "env")`, s.Path, err)
	}
	m := &memory{ctx: ctx, scenario: s, models: w.models, plugins: w.plugins(s.Playbook.Agents), now: cmp.Or(s.file.Now, time.Now()), claims: claims{}}
	m.runner, m.steps = w.runner(func(_ tool.Call, delay time.Duration) { m.delay = delay }), s.file.Steps
	if err := m.play(env); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	return m, nil
}

// memory is a session with no Temporal: a clock that jumps, and direct calls.
type memory struct {
	ctx      context.Context
	scenario *Scenario
	runner   *send.Runner
	models   send.Models
	plugins  *send.Plugins

	engine *engine.Session
	now    time.Time
	// closed means that the workflow would have closed by now.
	closed bool
	// sessions counts those that have started. The events of the latest begin at firstEvent.
	sessions, firstEvent int
	claims               claims
	events               []wire.Event
	turns                []replay.Turn
	judging

	// steps are those still to come, once it is until. applied holds the ids of this session's inputs.
	steps   []step
	until   time.Time
	applied map[string]bool
	inbox   []arrival
	// jobs have begun and not landed.
	jobs []*memoryJob
	// delay is that of the latest answer.
	delay time.Duration
}

// play does what the workflow's loop would, until the steps and the tools are done.
func (m *memory) play(env []playbook.EnvVar) error {
	defer func() {
		for _, j := range m.jobs {
			j.stop()
		}
	}()
	for m.start(env); m.ctx.Err() == nil; {
		switch due := m.engine.Due(m.now); {
		case m.work():
		case due == engine.Expiry:
			m.took(wire.Input{}, m.engine.Expire())
		case len(m.inbox) > 0:
			if err := m.handle(); err != nil {
				return err
			}
		case due == engine.Idle:
			m.took(wire.Input{}, m.engine.GiveUp(wire.OutcomeIdle))
		case len(m.jobs) > 0 || m.now.Before(m.until) || len(m.steps) > 0 && !m.steps[0].callAgain:
			var limit time.Time
			if m.closed = due == engine.Close && len(m.jobs) == 0; due == engine.Nothing {
				limit = m.engine.Next(m.now)
			}
			m.tick(limit)
		case len(m.steps) > 0:
			m.steps = m.steps[1:]
			m.start(env)
		default:
			return nil
		}
	}
	return m.ctx.Err()
}

func (m *memory) handle() error {
	next := m.inbox[0]
	if m.inbox = m.inbox[1:]; next.job != nil {
		m.jobs = slices.DeleteFunc(m.jobs, func(j *memoryJob) bool { return j.job == next.job })
		m.took(wire.Input{}, m.dialog().Land(next.job))
	} else {
		in := next.input
		if in.Name == waitingApproval {
			in = addressed(in, m.engine.State())
		}
		if m.again = next.again; next.behind != nil {
			in.FromVersion = max(1, m.engine.Journal().Version-*next.behind)
		}
		m.took(in, m.engine.Apply(m.withoutVerdict(in)))
	}
	if m.scenario.Rough && len(m.jobs) == 0 {
		return m.carry()
	}
	return nil
}

// start begins a session, in place of any that is under way.
func (m *memory) start(env []playbook.EnvVar) {
	m.sessions, m.firstEvent, m.closed, m.applied = m.sessions+1, len(m.events), false, map[string]bool{}
	m.engine = engine.Resume(m.scenario.Playbook, m, version.Current, engine.State{})
	m.took(wire.Input{ID: wire.OpeningID, Kind: wire.KindStart}, m.engine.Start(env, m.scenario.file.start("")))
}

func (m *memory) Now() time.Time             { return m.now }
func (m *memory) Sleep(d time.Duration)      { m.now = m.now.Add(d) }
func (m *memory) Revised(time.Duration) bool { return false }
func (m *memory) Playbook() string           { return m.scenario.Source }
func (m *memory) Point() wire.Point          { return wire.Point{} }

func (m *memory) Session() string { return sessionID(m.scenario.Path, m.sessions) }

func (m *memory) Ask(q plugin.Question, _ []string) (plugin.Answer, error) {
	return m.models.Ask(m.ctx, q, func(send.ModelTry) {})
}

func (m *memory) Resolve(r plugin.Resolving, _ []string) (map[string]string, error) {
	return m.plugins.Resolve(m.ctx, r)
}

func (m *memory) Allow(a plugin.Access) ([]string, error) { return m.plugins.Allow(m.ctx, a) }

func (m *memory) Fire(f plugin.Firing) (plugin.Changes, error) { return m.plugins.Changes(m.ctx, f) }

// took records a turn. in is zero if time alone brought it about.
func (m *memory) took(in wire.Input, turn wire.Turn) {
	j := m.engine.Journal()
	events := slices.Clone(j.Events[len(j.Events)-(m.firstEvent+j.Version-len(m.events)):])
	m.events = append(m.events, events...)
	m.turns, _ = replay.AppendMasked(m.turns, replay.Turn{Input: in, Turn: turn, Events: slices.Clone(events)}, m.engine.Secrets()) // it came from JSON
	m.engine.Took(in, m.now)
}

// carry takes the state through its JSON, as continue-as-new may between any two inputs.
func (m *memory) carry() error {
	var state engine.State
	data, err := json.Marshal(m.engine.Carry())
	if err == nil {
		err = json.Unmarshal(data, &state)
	}
	if err != nil {
		return fmt.Errorf("carry the session's state: %w", err)
	}
	m.engine = engine.Resume(m.scenario.Playbook, m, version.Current, state)
	return nil
}
