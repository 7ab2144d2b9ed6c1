package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
)

func (a *Activities) callAnyTool(ctx context.Context, args converter.EncodedValues) (tool.Output, error) {
	var in tool.Input
	if err := args.Get(&in); err != nil || len(in.Sealed) == 0 {
		return tool.Output{}, errors.Join(fmt.Errorf("this worker has no activity %s, and its input is not a tool's call", activity.GetInfo(ctx).ActivityType.Name), err)
	}
	return a.callTool(ctx, in)
}

// callTool is the activity of every tool. Temporal repeats an activity whose
// worker dies, so only the first attempt knows that the request has not left.
func (a *Activities) callTool(ctx context.Context, in tool.Input) (tool.Output, error) {
	info := activity.GetInfo(ctx)
	call, err := in.Open(a.Keys, info.WorkflowExecution.ID)
	if err != nil {
		return tool.Output{}, cannotOpen(ctx, err)
	}
	if !in.Plain {
		return a.Dispatch.Serve(ctx, in, call)
	}
	defer attempt.Heartbeat(ctx)()
	// Once a request may have left, nothing but its own timeout stops it: hanging
	// up would only lose the answer.
	r, err := a.Send(context.WithoutCancel(ctx), call, info.Attempt > 1)
	return tool.NewOutput(a.Keys, r), err
}

// Send makes a call, unless that could be a second time. inDoubt means that
// another worker may have sent it. An error means that nothing was sent.
func (a *Activities) Send(ctx context.Context, call tool.Call, inDoubt bool) (r tool.Result, err error) {
	switch {
	case call.Once != nil:
		if r, err = a.sendOnce(ctx, call); err != nil {
			return r, err
		}
	case inDoubt && !call.Safe() && !call.Rejoins():
		r = tool.Unknown(attempt.ErrWorkerLost)
	default:
		r = a.Runner.Run(ctx, call, call.FirstRun)
	}
	// A call that was sent ahead has the context of the activity before its own.
	tags := map[string]string{"activity_type": call.Tool.ID, "tool": call.Tool.ID, "outcome": r.Outcome()}
	metrics := activity.GetMetricsHandler(ctx).WithTags(tags)
	metrics.Counter("offstage_tool_calls").Inc(1)
	metrics.Timer("offstage_tool_latency").Record(time.Duration(r.MS) * time.Millisecond)
	return r, nil
}
