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
	call, err := in.Sealed.Open(a.Keys)
	if err != nil {
		return ToolOutput{}, cannotOpen(ctx, err)
	}
	info := activity.GetInfo(ctx)
	// Sealing draws a nonce, so these bytes belong to one dispatch of one call.
	dispatch := tool.Digest(string(in.Sealed))
	call.Shown, call.Session, call.Dispatch = in.Request, info.WorkflowExecution.ID, dispatch

	// Once a request may have left, nothing but its own timeout stops it: hanging
	// up would only lose the answer.
	detached := context.WithoutCancel(ctx)
	f := a.flights.join(info.WorkflowExecution.RunID+dispatch, func() (tool.Result, error) {
		var r tool.Result
		var err error
		switch {
		case call.Once != nil:
			r, err = a.sendOnce(detached, call, in.FirstRun, dispatch)
		case info.Attempt > 1 && !call.Repeatable() && !rejoins(call):
			r = tool.Unknown(errWorkerLost)
		default:
			r = a.Runner.Run(detached, call, in.FirstRun)
			a.pace.note(call.Tool, time.Duration(r.MS)*time.Millisecond)
		}
		if err == nil {
			countCall(detached, call, r)
		}
		return r, err
	})
	if info.IsLocalActivity {
		return a.waitBriefly(f, in), nil
	}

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
	// This answer may never reach Temporal, as when the server restarts. That of a
	// call which cannot be repeated is kept for the next attempt to collect.
	if f.err != nil || ctx.Err() == nil && call.Repeatable() {
		a.flights.drop(f)
	}
	return sealResult(a.Keys, f.result), f.err
}

// waitBriefly serves a local activity, during which the session cannot answer
// queries. A call that outlasts the wait goes on, and a regular activity joins it.
func (a *Activities) waitBriefly(f *flight, in ToolInput) ToolOutput {
	out, began := ToolOutput{Pending: true}, time.Now()
	select {
	case <-f.done:
		a.flights.drop(f)
		out = sealResult(a.Keys, f.result)
		out.Request = in.Request
	case <-time.After(in.Wait):
	}
	out.Waited = time.Since(began)
	return out
}

func countCall(ctx context.Context, call tool.Call, r tool.Result) {
	metrics := activity.GetMetricsHandler(ctx).WithTags(map[string]string{"tool": call.Tool.ID, "outcome": r.Outcome()})
	metrics.Counter("offstage_tool_calls").Inc(1)
	metrics.Timer("offstage_tool_latency").Record(time.Duration(r.MS) * time.Millisecond)
}
