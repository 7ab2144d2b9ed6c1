package workflows

import (
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

// runTask is send.TaskWorkflow. It never retries: a foreign worker's death
// shows only as the timeout, by when the session has moved on.
func runTask(ctx workflow.Context, task send.Task) (tool.Result, error) {
	left := task.Deadline.Sub(workflow.Now(ctx))
	if left/2 <= 0 {
		return tool.Unsent(errors.New("its time ran out before it could be queued")), nil
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: task.TaskQueue, ActivityID: task.Key,
		// Shorter than the whole, so that "no one took it" arrives as an answer.
		ScheduleToStartTimeout: left / 2,
		ScheduleToCloseTimeout: left,
		RetryPolicy:            &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	future := workflow.ExecuteActivity(ctx, task.Activity, task.Argument)
	if err := future.Get(ctx, nil); err != nil {
		return taskFailure(task, err), nil
	}
	r := tool.Result{OK: true}
	if future.Get(ctx, &r.Data) != nil {
		r.Data.Value, r.Truncated = nil, "its answer is not JSON and was dropped"
	}
	return r, nil
}

func taskFailure(task send.Task, err error) tool.Result {
	if failed, ok := errors.AsType[*temporal.ActivityError](err); ok {
		err = failed.Unwrap()
	}
	// Only the outermost error is Temporal's word; its causes are the activity's own.
	switch err := err.(type) { //nolint:errorlint // see above
	case *temporal.TimeoutError:
		if err.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START {
			return tool.Unsent(fmt.Errorf("no worker took it from the task queue %s", task.TaskQueue))
		}
	case *temporal.ApplicationError:
		return send.TaskError(err.Type(), err.Message())
	case *temporal.PanicError:
		return tool.Result{Error: "panic: " + err.Error()}
	}
	return tool.Unknown(err)
}
