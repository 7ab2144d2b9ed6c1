package workflows

import (
	"errors"
	"fmt"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/send"
)

var errTooLate = errors.New("its time ran out before it could be queued")

// runTask is send.TaskWorkflow. It never retries: a foreign worker's death
// shows only as the timeout, by when the session has moved on.
func runTask(ctx workflow.Context, task send.Task) (tool.Result, error) {
	left := task.Deadline.Sub(workflow.Now(ctx))
	if left/2 <= 0 {
		return tool.Unsent(errTooLate), nil
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: task.TaskQueue, ActivityID: task.Key,
		// Shorter than the whole, so that "no one took it" arrives as an answer.
		ScheduleToStartTimeout: left / 2,
		ScheduleToCloseTimeout: left,
		HeartbeatTimeout:       task.Heartbeat,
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
	timeout, ok := err.(*temporal.TimeoutError) //nolint:errorlint // its causes are the activity's own
	if ok && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_SCHEDULE_TO_START {
		return tool.Unsent(fmt.Errorf("no worker took it from the task queue %s", task.TaskQueue))
	}
	if ok && timeout.TimeoutType() == enumspb.TIMEOUT_TYPE_HEARTBEAT {
		return tool.Unknown(attempt.ErrWorkerLost)
	}
	return send.TaskFailure(err)
}

// startWorkflow is send.StartWorkflow. What it starts has no timeout, and outlives it.
func startWorkflow(ctx workflow.Context, task send.Task) (tool.Result, error) {
	if !workflow.Now(ctx).Before(task.Deadline) {
		return tool.Unsent(errTooLate), nil
	}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: task.Key, TaskQueue: task.TaskQueue,
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		ParentClosePolicy:     enumspb.PARENT_CLOSE_POLICY_ABANDON,
	})
	err := workflow.ExecuteChildWorkflow(ctx, task.Activity, task.Argument).GetChildWorkflowExecution().Get(ctx, nil)
	if err != nil && !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return tool.Unknown(err), nil
	}
	return tool.Result{OK: true}, nil
}
