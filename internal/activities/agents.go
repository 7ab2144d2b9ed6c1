package activities

import (
	"context"
	"maps"
	"slices"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/secret/seal"
)

// The names of the activities of agent files, with what each is asked and answers.
const (
	NameModel     = "offstage.Model"       // plugin.Question, plugin.Answer
	NameResolvers = "offstage.Resolvers"   // plugin.Resolving, the values by id
	NameHooks     = "offstage.Hooks"       // plugin.Firing, plugin.Changes
	NameAccess    = "offstage.AccessCheck" // plugin.Access, the nodes allowed
)

// StepInput is the argument of each of those.
type StepInput[T any] struct {
	// About says, for people, whom it is for.
	About  string            `json:"about"`
	Sealed seal.Box[Step[T]] `json:"sealed"`
}

// Step is what is asked, with the session's secrets to mask in what is shown.
type Step[T any] struct {
	Asked   T        `json:"asked"`
	Secrets []string `json:"secrets,omitempty"`
}

// StepOutput is the result of each of those. A failure is an answer, since the session goes on.
type StepOutput[T any] struct {
	Fault
	// Shown is the part of the answer that people may read, with its secrets masked.
	Shown  seal.Box[lang.JSON] `json:"showable,omitempty"`
	Sealed seal.Box[T]         `json:"sealed,omitempty"`
}

func (a *Activities) registerAgents(r worker.ActivityRegistry) {
	registerStep(r, a.Keys, NameModel, a.askAgent, showAnswer)
	registerStep(r, a.Keys, NameResolvers, a.Plugins.Resolve, func(values map[string]string, _ *secret.Set) lang.Value {
		return lang.List(slices.Sorted(maps.Keys(values)))
	})
	registerStep(r, a.Keys, NameAccess, a.Plugins.Allow, func(nodes []string, _ *secret.Set) lang.Value { return lang.List(nodes) })
	registerStep(r, a.Keys, NameHooks, a.Plugins.Changes, func(plugin.Changes, *secret.Set) lang.Value { return nil })
}

func registerStep[In, Out any](r worker.ActivityRegistry, keys *seal.Keys, name string,
	do func(context.Context, In) (Out, error), show func(Out, *secret.Set) lang.Value,
) {
	r.RegisterActivityWithOptions(func(ctx context.Context, in StepInput[In]) (StepOutput[Out], error) {
		step, err := in.Sealed.Open(keys)
		if err != nil {
			return StepOutput[Out]{}, cannotOpen(ctx, err)
		}
		defer attempt.Heartbeat(ctx)()
		answer, err := do(context.WithValue(ctx, secretsKey{}, step.Secrets), step.Asked)
		if ctx.Err() != nil {
			return StepOutput[Out]{}, ctx.Err() // the worker is stopping; another will take over
		}
		secrets := secret.NewSet(step.Secrets...)
		shown := seal.Showable(keys, lang.JSON{Value: show(answer, secrets)}, seal.Label{Session: activity.GetInfo(ctx).WorkflowExecution.ID, Field: "shown"})
		return StepOutput[Out]{Fault: newFault(keys, err, secrets), Shown: shown, Sealed: seal.Seal(keys, answer)}, nil
	}, activity.RegisterOptions{Name: name})
}

// showAnswer gives a model's words and the names of its calls. Their arguments
// are shown by the activities that they lead to.
func showAnswer(a plugin.Answer, secrets *secret.Set) lang.Value {
	var calls []string
	for _, call := range a.Response.Calls {
		args, _ := lang.ParseJSON(call.Arguments) // what cannot be read is refused later
		secrets.Learn(args)
		calls = append(calls, tool.Clip(call.Name, 80))
	}
	return lang.NewDict().Set("model", a.Model).Set("text", tool.Clip(secrets.Text(a.Response.Text), 1<<10)).Set("calls", lang.List(calls)).
		Set("input_tokens", int64(a.Response.InputTokens)).Set("output_tokens", int64(a.Response.OutputTokens))
}
