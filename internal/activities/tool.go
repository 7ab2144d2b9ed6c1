package activities

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

func (a *Activities) callAnyTool(ctx context.Context, args converter.EncodedValues) (tool.Output, error) {
	var in tool.Input
	if err := args.Get(&in); err != nil || len(in.Sealed) == 0 {
		return tool.Output{}, errors.Join(fmt.Errorf("this worker has no activity %s, and its input is not a tool's call", activity.GetInfo(ctx).ActivityType.Name), err)
	}
	return a.callTool(ctx, in)
}

// callTool is the activity of every tool. Temporal repeats an activity whose worker
// falls silent, and package attempt says what each attempt may then do.
func (a *Activities) callTool(ctx context.Context, in tool.Input) (tool.Output, error) {
	session := activity.GetInfo(ctx).WorkflowExecution
	if in.Void(session.RunID) {
		return tool.Output{Result: tool.Unsent(errors.New("the session was reset"))}, nil
	}
	call, err := in.Open(a.Keys, session.ID)
	if err != nil {
		return tool.Output{}, cannotOpen(ctx, err)
	}
	if !in.Plain {
		return a.Dispatch.Serve(ctx, in, call)
	}
	act := attempt.Of(ctx, a.Client, a.Logger)
	grant, stop, err := act.Begin(ctx, call, false)
	if err != nil {
		return tool.Output{}, err
	}
	// Once a request may have left, nothing but its own timeout stops it: hanging
	// up would only lose the answer.
	r, err := func() (tool.Result, error) {
		defer stop()
		return a.Send(context.WithoutCancel(ctx), call, grant)
	}()
	return act.End(ctx, call, call.Output(a.Keys, r), err)
}

// Send makes a call, unless that could be a second time or is too late. An error
// means that nothing was sent.
func (a *Activities) Send(ctx context.Context, call tool.Call, g attempt.Grant) (r tool.Result, err error) {
	call, answer, err := a.complete(ctx, call)
	switch {
	case err != nil && g.InDoubt && !call.Safe():
		r, err = tool.Unknown(fmt.Errorf("%w, and then: %w", attempt.ErrWorkerLost, err)), nil
	case err != nil:
		r, err = tool.Unsent(err), nil
	case answer != nil:
		return *answer, nil
	case call.Once != nil:
		if r, err = a.sendOnce(ctx, call, g); errors.Is(err, claim.ErrNotAClaim) {
			r, err = tool.Unsent(err), nil
		}
	case call.ReadOnly():
		r = a.Runner.Run(ctx, call, call.FirstRun)
	case g.InDoubt && call.Unrepeatable():
		r = tool.Unknown(attempt.ErrWorkerLost)
		r.Sent = call.Sent(call.FirstRun, time.Time{})
	default:
		r, err = a.write(ctx, call, call.FirstRun, g.Lease.Check)
	}
	if err != nil {
		return r, err
	}
	a.observeTool(ctx, call, r)
	return r, nil
}

// complete gives a call what only a worker has: its session's webhook token, its playbook's
// salt, and the shared tokens. If that settles the call, it returns its answer too.
func (a *Activities) complete(ctx context.Context, call tool.Call) (_ tool.Call, answer *tool.Result, err error) {
	if call.Webhook {
		call.WebhookToken, err = a.webhookToken(ctx, call)
	}
	if err == nil && call.Once != nil && call.Once.Per != "" {
		call.Once, err = a.salted(ctx, call.Once)
	}
	if call.Shared == nil || err != nil {
		return call, nil, err
	}
	return a.share(ctx, call)
}

// write runs a call whose request must pass gate. If it does not, the result
// is unsent and comes with attempt.ErrLapsed.
func (a *Activities) write(ctx context.Context, call tool.Call, keyed string, gate send.Gate) (tool.Result, error) {
	var lapsed atomic.Bool
	r := a.Runner.Run(send.WithGate(ctx, func(ctx context.Context) error {
		err := gate(ctx)
		lapsed.Store(err != nil)
		return err
	}), call, keyed)
	if r.Unsent && lapsed.Load() {
		return r, attempt.ErrLapsed
	}
	return r, nil
}
