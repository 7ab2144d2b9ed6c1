package worker

import (
	"errors"
	"fmt"
	"slices"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/playbook"
)

// ErrNoDirector is why a turn is degraded on a worker that has no model to judge it.
var ErrNoDirector = errors.New("the utterance has no verdict and there is no Director: send one, or give the worker a model")

func (w *Worker) director(named string) (model.Model, error) {
	switch {
	case w.options.Director != nil:
		return w.options.Director, nil
	case named == "":
		return nil, ErrNoDirector
	}
	choice, err := model.ParseChoice(named)
	if err != nil {
		return nil, err
	}
	return choice.Open(w.options.OpenModel)
}

func (w *Worker) directorName(named string) string {
	m, _ := w.director(named)
	choice, _ := model.ChoiceOf(m)
	return choice.String()
}

// MissingModel says why the named playbook or agent file would find no model when it
// needs one: none is named, or the one that is cannot be opened. It calls no model.
//
// That does not stop a worker, since a playbook's host may send its own verdicts.
func (w *Worker) MissingModel(name string) error {
	w.mu.Lock()
	p := w.loaded[name].Playbook
	w.mu.Unlock()
	switch {
	case p == nil:
		return nil
	case p.Agents != nil:
		return w.missingAgentModel(p.Agents)
	case !slices.ContainsFunc(p.Checkpoints, judged) && len(p.Interrupts) == 0:
		return nil
	}
	named := p.Guidelines.DirectorModel
	_, err := w.director(named)
	if choice, _ := model.ParseChoice(named); err == nil && w.options.Director == nil && len(choice) > 1 {
		return choice.Check(w.options.OpenModel)
	}
	if errors.Is(err, ErrNoDirector) {
		return errors.New("no Director is named, so only an utterance that brings its own verdict can move a call")
	}
	if err != nil {
		return fmt.Errorf("%w; until then only an utterance that brings its own verdict can move a call", err)
	}
	return nil
}

// judged reports whether a verdict could change anything at c.
func judged(c *playbook.Checkpoint) bool {
	return !c.Terminal && (len(c.Slots)+len(c.Tools)+len(c.MCPs) > 0 ||
		!c.Auto && slices.ContainsFunc(c.Rules, func(r *playbook.Rule) bool { return r.Expr == nil }))
}

// missingAgentModel gives the first that cannot be opened, a fallback included.
func (w *Worker) missingAgentModel(a *playbook.Agents) error {
	for _, n := range a.Nodes {
		for m := n.Model; m != nil; m = m.Fallback {
			if _, err := w.agentModel(n.ID, m.Spec()); err != nil {
				return fmt.Errorf("%s: %w", n.ID, err)
			}
		}
	}
	return nil
}
