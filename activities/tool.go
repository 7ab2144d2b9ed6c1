package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/internal/tool"
)

var errWorkerLost = errors.New("the worker stopped during the call")

// outgoing is a flight together with what it is to send.
type outgoing struct {
	*flight
	call     tool.Call
	firstRun string
	// inDoubt means that another worker may have sent the call.
	inDoubt bool
}

// callTool is the activity of every tool. Temporal repeats an activity whose
// worker dies, and this decides whether the request is repeated with it: only
// the holder of a call's permit, or else a regular activity's first attempt,
// knows that it has not left.
func (a *Activities) callTool(ctx context.Context, args converter.EncodedValues) (ToolOutput, error) {
	var in ToolInput
	if err := args.Get(&in); err != nil {
		return ToolOutput{}, fmt.Errorf("decode the tool's input: %w", err)
	}
	call, err := a.open(ctx, in)
	if err != nil {
		return ToolOutput{}, cannotOpen(ctx, err)
	}
	info := activity.GetInfo(ctx)
	key := flightKey{info.WorkflowExecution.RunID, call.Dispatch}
	// A reset makes a new run, in which the old one's permits are void.
	hasPermit := in.Permit.Run == key.run

	f, here := a.Flights.find(key)
	switch {
	case here:
		f.placed()
	case info.IsLocalActivity && (hasPermit || !call.Repeatable()):
		return ToolOutput{Pending: true, Permit: in.Permit}, nil
	case hasPermit && info.Attempt == 1:
		// The holder completes this activity, or else falls silent and it is retried.
		return ToolOutput{}, activity.ErrResultPending
	default:
		f = a.Flights.join(&flight{flightKey: key, placed: func() {}})
	}
	o := outgoing{flight: f, call: call, firstRun: in.FirstRun, inDoubt: !f.issued && info.Attempt > 1}
	a.send(ctx, o)
	if info.IsLocalActivity {
		return a.waitBriefly(ctx, o, in), nil
	}
	f.noteStarted()
	if hasPermit {
		a.dispatchCourier(ctx, o)
		return ToolOutput{}, activity.ErrResultPending
	}
	return a.wait(ctx, o)
}

func (a *Activities) open(ctx context.Context, in ToolInput) (tool.Call, error) {
	call, err := in.Sealed.Open(a.Keys)
	call.Shown, call.Session, call.Dispatch = in.Request, activity.GetInfo(ctx).WorkflowExecution.ID, in.dispatch()
	return call, err
}

// send starts a flight, unless it has been started.
func (a *Activities) send(ctx context.Context, o outgoing) {
	// Once a request may have left, nothing but its own timeout stops it: hanging
	// up would only lose the answer.
	ctx, call := context.WithoutCancel(ctx), o.call
	o.start(func() (r tool.Result, err error) {
		switch began := time.Now(); {
		case call.Once != nil:
			if r, err = a.sendOnce(ctx, call, o.firstRun); !r.Recorded {
				a.pace.note(call.Tool, time.Since(began))
			}
		case o.inDoubt && !call.Repeatable() && !rejoins(call):
			r = tool.Unknown(errWorkerLost)
		default:
			r = a.Runner.Run(ctx, call, o.firstRun)
			a.pace.note(call.Tool, time.Since(began))
		}
		if err == nil {
			countCall(ctx, call, r)
		}
		return r, err
	})
}

// wait serves a regular activity whose call has no permit.
func (a *Activities) wait(ctx context.Context, o outgoing) (ToolOutput, error) {
	// A task needs a running worker to finish, so a stopping one hands it over.
	var stopping <-chan struct{}
	if rejoins(o.call) {
		stopping = activity.GetWorkerStopChannel(ctx)
	}
	defer heartbeat(ctx)()
	select {
	case <-o.done:
	case <-stopping:
		return ToolOutput{}, errWorkerLost
	}
	if a.Flights.foreseen(o.flight) {
		a.deliver(context.WithoutCancel(ctx), o, activity.GetInfo(ctx).ActivityID)
		return ToolOutput{}, activity.ErrResultPending
	}
	// This answer may never reach Temporal, as when the server restarts. That of a
	// call which cannot be repeated is kept for the next attempt to collect.
	if o.err != nil || ctx.Err() == nil && o.call.Repeatable() {
		a.Flights.drop(o.flight)
	}
	return sealResult(a.Keys, o.result), o.err
}

// waitBriefly serves a local activity, during which the session cannot answer
// queries. A call that outlasts the wait goes on, under a permit.
func (a *Activities) waitBriefly(ctx context.Context, o outgoing, in ToolInput) ToolOutput {
	began := time.Now()
	select {
	case <-o.done:
		if o.err != nil {
			break // only a regular activity is retried
		}
		o.recallCourier()
		// If this workflow task fails, a call with a permit is collected again.
		if !o.issued {
			a.Flights.drop(o.flight)
		}
		out := sealResult(a.Keys, o.result)
		out.Request, out.Waited = in.Request, time.Since(began)
		return out
	case <-time.After(in.Wait):
	}
	a.dispatchCourier(ctx, o)
	return ToolOutput{Pending: true, Permit: o.permit(o.call), Waited: time.Since(began)}
}

func countCall(ctx context.Context, call tool.Call, r tool.Result) {
	// A call that was sent ahead has the context of the activity before its own.
	tags := map[string]string{"activity_type": call.Tool.ID, "tool": call.Tool.ID, "outcome": r.Outcome()}
	metrics := activity.GetMetricsHandler(ctx).WithTags(tags)
	metrics.Counter("offstage_tool_calls").Inc(1)
	metrics.Timer("offstage_tool_latency").Record(time.Duration(r.MS) * time.Millisecond)
}
