package send

import (
	"context"
	"errors"

	"go.temporal.io/sdk/temporal"

	"github.com/offstage/offstage/internal/engine/tool"
)

// StartWorkflow is the type of the workflow that starts a user's own, for one attempt at its tool.
// It takes a Task, whose Activity is the workflow's type, and answers ok once that has started.
const StartWorkflow = "OffstageStart"

// sendWorkflow waits for a user's workflow, whose id is the idempotency key. So a
// retry finds one that is running or has returned, and starts another only after a failure.
func (t *Tasks) sendWorkflow(ctx context.Context, dispatch, summary string, task Task) tool.Result {
	if started := t.run(ctx, StartWorkflow, dispatch, summary, task); !started.OK {
		return started
	}
	run := t.Client.GetWorkflow(ctx, task.Key, "")
	if err := run.Get(ctx, nil); err != nil {
		if ended, ok := errors.AsType[*temporal.WorkflowExecutionError](err); ok {
			return TaskFailure(ended.Unwrap())
		}
		return lost(ctx, err)
	}
	r := tool.Result{OK: true}
	if err := run.Get(ctx, &r.Data); err != nil {
		r.Data.Value, r.Truncated = nil, "its answer could not be read as JSON and was dropped"
	}
	return r
}
