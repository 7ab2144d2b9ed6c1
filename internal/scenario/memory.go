package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/agent"
	"github.com/offstage/offstage/internal/dialog"
	"github.com/offstage/offstage/internal/replay"
	"github.com/offstage/offstage/internal/tool"
	"github.com/offstage/offstage/workflows"
)

var errNoModel = errors.New("the utterance has no verdict, and a scenario has no Director")

// Run plays the scenario in memory. An error means that it could not be played.
func (s *Scenario) Run(ctx context.Context) (*Report, error) {
	w := newWorld(s.file)
	defer w.close()
	env, err := activities.ExpandEnv(s.Playbook.Env, w.lookupEnv)
	if err != nil {
		return nil, fmt.Errorf(`%s: %w (or set it under "env")`, s.Path, err)
	}
	m := &memory{ctx: ctx, scenario: s, runner: w.runner(), models: w.models, plugins: w.plugins(s.Playbook.Agents), now: time.Now()}
	if s.Playbook.Agents != nil {
		m.engine = agent.New(s.Playbook, m)
	} else {
		m.engine = dialog.New(s.Playbook, m)
	}
	m.took(wire.Input{ID: wire.OpeningID, Kind: wire.KindStart}, m.engine.Start(env, s.file.Slots))

	applied := map[string]bool{}
	for _, step := range s.file.Steps {
		if m.pass(step.wait); step.wait > 0 || applied[step.input.ID] || m.closed() {
			continue
		}
		if s.Rough {
			if err := m.carry(); err != nil {
				return nil, err
			}
		}
		applied[step.input.ID] = true
		in := step.input
		if in.Name == waitingApproval {
			in = addressed(in, m.engine.State())
		}
		m.took(in, m.engine.Apply(in))
	}
	m.pass(0)
	return s.check(w, m.engine.State(), m.events, m.turns)
}

// memory is a session with no Temporal: a clock that jumps, and direct calls.
type memory struct {
	ctx      context.Context
	scenario *Scenario
	runner   *activities.Runner
	models   activities.Models
	plugins  *activities.Plugins
	engine   workflows.Engine

	now time.Time
	// since is when the last input came or, once the call is over, when it ended.
	since  time.Time
	ended  bool
	events []wire.Event
	turns  []replay.Turn
}

func (m *memory) Now() time.Time             { return m.now }
func (m *memory) Sleep(d time.Duration)      { m.now = m.now.Add(d) }
func (m *memory) Revised(time.Duration) bool { return false }
func (m *memory) Point() wire.Point          { return wire.Point{} }

func (m *memory) Judge(string, model.Request) (*wire.Verdict, error) { return nil, errNoModel }

func (m *memory) CallTool(call tool.Call) tool.Result {
	return m.runner.Run(m.ctx, call, m.scenario.Path)
}

// took records a turn. in is zero if time alone brought it about.
func (m *memory) took(in wire.Input, turn wire.Turn) {
	j := m.engine.Journal()
	events := slices.Clone(j.Events[len(j.Events)-(j.Version-len(m.events)):])
	m.events, m.turns = append(m.events, events...), append(m.turns, replay.Turn{Input: in, Turn: turn, Events: events})
	if !m.ended && (in.Kind != "" || turn.Ended) {
		m.since, m.ended = m.now, turn.Ended
	}
}

// pass lets time go by, through any expiry and the idle timeout.
func (m *memory) pass(d time.Duration) {
	until := m.now.Add(d)
	for {
		expiry, expiring := m.engine.NextExpiry()
		idle := m.since.Add(m.engine.IdleTimeout())
		switch {
		case !m.ended && !idle.After(until) && (!expiring || expiry.After(idle)):
			m.now = idle
			m.engine.End(wire.OutcomeIdle)
			m.took(wire.Input{}, wire.Turn{Ended: true, Outcome: wire.OutcomeIdle})
		case expiring && !expiry.After(until):
			m.now = expiry
			m.took(wire.Input{}, m.engine.Expire())
		default:
			m.now = until
			return
		}
	}
}

// closed reports whether the workflow would have closed by now.
func (m *memory) closed() bool {
	_, expiring := m.engine.NextExpiry()
	return m.ended && !expiring && !m.now.Before(m.since.Add(m.scenario.Playbook.Policies.Linger.Duration()))
}

// carry takes the state through its JSON, as continue-as-new may between any two inputs.
func (m *memory) carry() error {
	var err error
	switch e := m.engine.(type) {
	case *dialog.Engine:
		var state dialog.State
		err = throughJSON(e.Carry(), &state)
		m.engine = dialog.Resume(m.scenario.Playbook, m, &state)
	case *agent.Engine:
		var state agent.State
		err = throughJSON(e.Carry(), &state)
		m.engine = agent.Resume(m.scenario.Playbook, m, &state)
	}
	return err
}

func throughJSON[T any](from, to *T) error {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, to)
	}
	if err != nil {
		return fmt.Errorf("carry the session's state: %w", err)
	}
	return nil
}
