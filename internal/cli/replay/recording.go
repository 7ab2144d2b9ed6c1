package replay

import (
	"errors"
	"slices"
	"time"

	historypb "go.temporal.io/api/history/v1"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/workflows"
	"github.com/offstage/offstage/playbook"
)

// Recording is all that a call's engine was given, from which the call can be played again.
// But for the Turn in each step, it holds real secrets.
type Recording struct {
	ID string
	workflows.Opening
	Steps []Step
	// Tools and Models are in the order that they were asked.
	Tools  []*ToolAnswer
	Models []ModelAnswer
	// Resolved is by "NODE/ID", and Allowed names protected nodes.
	Resolved map[string]string
	Allowed  []string
	// Secrets are those that the session knew at any time.
	Secrets *secret.Set
}

// Step is a Turn, and what went into it.
type Step struct {
	Turn
	Given
}

// Given is what went into a turn.
type Given struct {
	// Real is the input, with the verdict that the session went by. Again are those that followed it in the same turn.
	Real  wire.Input
	Again []*wire.Verdict
	// At is when the input came or, for a turn that had none, when it was over.
	At time.Time
	// Lands marks the end of a background pipeline, and Void an input that was malformed or did not outlast a reset.
	Lands, Void bool
}

// ToolAnswer is one attempt at a tool. Result is nil if the history ends first.
type ToolAnswer struct {
	Tool   *playbook.Tool
	Result *tool.Result
	Took   time.Duration
	// Differs means that the result is another session's, of a request that was not the same.
	Differs bool
}

// ModelAnswer is one answer to an agent's question, or why there was none.
type ModelAnswer struct {
	Node     string
	Model    *playbook.Model
	Response model.Response
	Err      error
}

// Record is Run for a call that is to be played again.
func Record(keys *seal.Keys, runs ...*historypb.History) (*Recording, error) {
	w := &witness{Recording: Recording{ID: started(runs[0]).GetWorkflowId(), Resolved: map[string]string{}}, seen: map[string]bool{}}
	call, err := run(keys, w, runs)
	switch {
	case err != nil:
		return nil, err
	case call.Partial:
		return nil, errors.New("the call began in an earlier run, which is not in this history or has been removed by retention")
	case len(call.Turns) == 0:
		return nil, errors.New("the call has not finished its opening turn")
	}
	for _, turn := range call.Turns {
		w.Steps = append(w.Steps, Step{turn, turn.given})
	}
	w.Secrets = secret.NewSet(w.secrets...).Under(w.Playbook.Masking)
	return &w.Recording, nil
}

// witness makes a Recording while a history is replayed.
type witness struct {
	Recording
	// earlierTools and earlierModels count the answers of the runs before this one.
	earlierTools, earlierModels int
	// again are the verdicts of the turn under way, after its first.
	again   []*wire.Verdict
	secrets []string
	seen    map[string]bool
}

func (w *witness) nextRun() { w.earlierTools, w.earlierModels = len(w.Tools), len(w.Models) }

// Opened implements workflows.Witness.
func (w *witness) Opened(o workflows.Opening) {
	w.Tools, w.Models, w.again = w.Tools[:w.earlierTools], w.Models[:w.earlierModels], nil
	if o.Start != nil {
		w.Opening = o
	}
}

// Watch implements workflows.Witness.
func (w *witness) Watch(fx engine.Effects) engine.Effects { return watched{fx, w} }

// took returns what went into a turn that has finished.
func (w *witness) took(f workflows.Finished) Given {
	given := Given{Real: f.Input, Again: w.again, At: f.At, Void: f.Void, Lands: f.Lands}
	if w.again = nil; f.Verdict != nil && f.Input.Kind == wire.KindUtterance {
		given.Real.Verdict = f.Verdict
	}
	for _, value := range f.Secrets().Values() {
		if !w.seen[value] {
			w.seen[value], w.secrets = true, append(w.secrets, value)
		}
	}
	return given
}

type watched struct {
	engine.Effects
	w *witness
}

func (fx watched) Judge(named string, prompt model.Request) (*wire.Verdict, error) {
	verdict, err := fx.Effects.Judge(named, prompt)
	if err == nil && dialog.JudgedBefore(prompt) > 0 {
		fx.w.again = append(fx.w.again, verdict)
	}
	return verdict, err
}

func (fx watched) CallTool(call tool.Call) tool.Result {
	answer, began := &ToolAnswer{Tool: call.Tool}, fx.Now()
	fx.w.Tools = append(fx.w.Tools, answer)
	r := fx.Effects.CallTool(call)
	answer.Result, answer.Took = new(r), fx.Now().Sub(began)
	answer.Differs = r.Elsewhere && r.Fingerprint != "" && r.Fingerprint != call.Fingerprint
	return r
}

func (fx watched) Ask(q plugin.Question, secrets []string) (plugin.Answer, error) {
	answer, err := fx.Effects.Ask(q, secrets)
	fx.w.Models = append(fx.w.Models, ModelAnswer{Node: q.Node, Model: q.Model, Response: answer.Response, Err: err})
	return answer, err
}

func (fx watched) Resolve(r plugin.Resolving, secrets []string) (map[string]string, error) {
	values, err := fx.Effects.Resolve(r, secrets)
	for id, value := range values {
		fx.w.Resolved[r.Entry.Node+"/"+id] = value
	}
	return values, err
}

func (fx watched) Allow(a plugin.Access) ([]string, error) {
	nodes, err := fx.Effects.Allow(a)
	fx.w.Allowed = slices.Compact(slices.Sorted(slices.Values(slices.Concat(fx.w.Allowed, nodes))))
	return nodes, err
}
