package activities

import (
	"context"
	"fmt"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
)

// ModelChooser returns the model to use, given the "PROVIDER/NAME" that a
// playbook asks for, which may be empty.
type ModelChooser func(named string) (model.Model, error)

// judge is NameDirector. A failure is an answer, since the call goes on without a verdict.
func (a *Activities) judge(ctx context.Context, in DirectorInput) (DirectorOutput, error) {
	prompt, err := in.Sealed.Open(a.Keys)
	if err != nil {
		return DirectorOutput{}, cannotOpen(ctx, err)
	}
	defer attempt.Heartbeat(ctx)()
	verdict, err := a.ask(ctx, in.Model, prompt)
	if ctx.Err() != nil {
		return DirectorOutput{}, ctx.Err() // the worker is stopping; another will ask
	}
	if err != nil {
		return DirectorOutput{Fault: newFault(a.Keys, err, new(secret.Set))}, nil
	}
	return DirectorOutput{Sealed: seal.Showable(a.Keys, verdict, seal.Label{Session: activity.GetInfo(ctx).WorkflowExecution.ID, Field: "verdict"})}, nil
}

func (a *Activities) ask(ctx context.Context, named string, prompt model.Request) (verdict *wire.Verdict, _ error) {
	prompt.Effort = model.EffortNone
	answer, try := send.Generate(ctx, wire.DirectorTimeout, func() (model.Model, error) { return a.Director(named) }, prompt)
	if try.Err != nil {
		try.Err = fmt.Errorf("no verdict: %w", try.Err)
	} else {
		verdict, try.Err = wire.ParseVerdict(answer.Text)
	}
	a.observeModel(ctx, "director", try)
	return verdict, try.Err
}
