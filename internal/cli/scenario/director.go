package scenario

import (
	"fmt"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/send"
)

// judging sets a real Director's verdicts beside a scenario's own.
type judging struct {
	// scripted is the utterance being handled, with the verdict that the engine has yet to ask for.
	scripted wire.Input
	// again are the verdicts that are to follow it.
	again []*wire.Verdict
	// judged counts the verdicts that were compared, and agreed those that did the same.
	judged, agreed int
	differences    []string
}

// withoutVerdict keeps an input's verdict back if there is a Director, so that the engine asks.
func (m *memory) withoutVerdict(in wire.Input) wire.Input {
	if m.scripted = in; m.scenario.Director != nil {
		in.Verdict = nil
	}
	return in
}

// Judge asks the Director and answers with the scenario's verdict, so that one disagreement
// does not spoil the rest of the call. Where the scenario has none, the Director's stands.
func (m *memory) Judge(_ string, prompt model.Request) (got *wire.Verdict, err error) {
	if n := dialog.JudgedBefore(prompt); n > 0 && n <= len(m.again) && m.again[n-1] != nil {
		return m.again[n-1], nil
	}
	if m.scenario.Director == nil {
		return nil, errNoModel
	}
	answer, try := send.Generate(m.ctx, wire.DirectorTimeout, func() (model.Model, error) { return m.scenario.Director, nil }, prompt)
	if err = try.Err; err == nil {
		got, err = wire.ParseVerdict(answer.Text)
	}
	e, want := m.engine.Engine.(*dialog.Engine), m.scripted.Verdict
	m.scripted.Verdict = nil
	var differences []string
	if err != nil {
		differences = []string{"no verdict: " + e.Mask(err.Error())}
	} else if want != nil {
		differences = e.Disagreements(*want, *got)
	}
	for _, difference := range differences {
		m.differences = append(m.differences, fmt.Sprintf("the Director on %s, at %s: %s", m.scripted.ID, e.State().Checkpoint, difference))
	}
	if want == nil {
		return got, err
	}
	if m.judged++; differences == nil {
		m.agreed++
	}
	return want, nil
}
