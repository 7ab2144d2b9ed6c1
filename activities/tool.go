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

// callTool is the activity of every tool. Temporal repeats an activity whose
// worker dies, and this decides whether the request is repeated with it.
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
	// A reset makes a new run, in which the old one's tickets are void.
	ticketed := in.Ticket.Run == key.run
	f, held := a.Flights.find(key)

	switch {
	case held:
		f.placed()
	case info.IsLocalActivity && (ticketed || !call.Repeatable()):
		return ToolOutput{Pending: true, Ticket: in.Ticket}, nil
	case ticketed && info.Attempt == 1:
		// The ticket's holder completes this activity, or else falls silent and it is retried.
		return ToolOutput{}, activity.ErrResultPending
	default:
		f = a.Flights.join(key, func() {})
	}
	a.send(ctx, f, call, in.FirstRun, !held && info.Attempt > 1)

	if info.IsLocalActivity {
		return a.waitBriefly(ctx, f, in), nil
	}
	if f.noteStarted(); ticketed {
		a.dispatchCourier(ctx, f)
		return ToolOutput{}, activity.ErrResultPending
	}
	return a.wait(ctx, f, call)
}

func (a *Activities) open(ctx context.Context, in ToolInput) (tool.Call, error) {
	call, err := in.Sealed.Open(a.Keys)
	call.Shown, call.Session, call.Dispatch = in.Request, activity.GetInfo(ctx).WorkflowExecution.ID, in.dispatch()
	return call, err
}

// send starts a flight. inDoubt means that another worker may have sent its call.
func (a *Activities) send(ctx context.Context, f *flight, call tool.Call, firstRun string, inDoubt bool) {
	// Once a request may have left, nothing but its own timeout stops it: hanging
	// up would only lose the answer.
	ctx = context.WithoutCancel(ctx)
	f.start(func() (r tool.Result, err error) {
		switch {
		case call.Once != nil:
			r, err = a.sendOnce(ctx, call, firstRun)
		case inDoubt && !call.Repeatable() && !rejoins(call):
			r = tool.Unknown(errWorkerLost)
		default:
			r = a.Runner.Run(ctx, call, firstRun)
			a.pace.note(call.Tool, time.Duration(r.MS)*time.Millisecond)
		}
		if err == nil {
			countCall(ctx, call, r)
		}
		return r, err
	})
}

// wait serves a regular activity whose call has no ticket.
func (a *Activities) wait(ctx context.Context, f *flight, call tool.Call) (ToolOutput, error) {
	// A task needs a running worker to finish, so a stopping one hands it over.
	var stopping <-chan struct{}
	if rejoins(call) {
		stopping = activity.GetWorkerStopChannel(ctx)
	}
	defer heartbeat(ctx)()
	select {
	case <-f.done:
	case <-stopping:
		return ToolOutput{}, errWorkerLost
	}
	if a.Flights.foreseen(f) {
		a.deliver(context.WithoutCancel(ctx), f, activity.GetInfo(ctx).ActivityID)
		return ToolOutput{}, activity.ErrResultPending
	}
	// This answer may never reach Temporal, as when the server restarts. That of a
	// call which cannot be repeated is kept for the next attempt to collect.
	if f.err != nil || ctx.Err() == nil && call.Repeatable() {
		a.Flights.drop(f)
	}
	return sealResult(a.Keys, f.result), f.err
}

// waitBriefly serves a local activity, during which the session cannot answer
// queries. A call that outlasts the wait goes on, under a ticket.
func (a *Activities) waitBriefly(ctx context.Context, f *flight, in ToolInput) ToolOutput {
	out, began := ToolOutput{Pending: true, Ticket: in.Ticket}, time.Now()
	select {
	case <-f.done:
		// If this workflow task fails, a call with a ticket is collected again.
		if f.recallCourier(); in.Ticket.Run != f.run {
			a.Flights.drop(f)
		}
		out = sealResult(a.Keys, f.result)
		out.Request = in.Request
	case <-time.After(in.Wait):
		out.Ticket = Ticket{ID: f.dispatch, Tool: activity.GetInfo(ctx).ActivityType.Name, Run: f.run, Issued: time.Now().UTC()}
		a.dispatchCourier(ctx, f)
	}
	out.Waited = time.Since(began)
	return out
}

func countCall(ctx context.Context, call tool.Call, r tool.Result) {
	// A call that was sent ahead has the context of the activity before its own.
	tags := map[string]string{"activity_type": call.Tool.ID, "tool": call.Tool.ID, "outcome": r.Outcome()}
	metrics := activity.GetMetricsHandler(ctx).WithTags(tags)
	metrics.Counter("offstage_tool_calls").Inc(1)
	metrics.Timer("offstage_tool_latency").Record(time.Duration(r.MS) * time.Millisecond)
}
