package send

import (
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
)

// TaskWorkflow is the type of the workflow that runs one attempt at a
// task_queue tool. It takes a Task and answers with a raw tool.Result.
const TaskWorkflow = "OffstageTask"

// taskGrace is how long a task outlives its deadline when no worker runs it.
const taskGrace = time.Hour

// Task is an activity to run on another task queue.
type Task struct {
	Activity  string `json:"activity"`
	TaskQueue string `json:"task_queue"`
	// Key is the idempotency key, which the activity gets as its id.
	Key      string       `json:"key"`
	Deadline time.Time    `json:"deadline"`
	Argument TaskArgument `json:"argument"`
}

// TaskArgument is what a task_queue tool's activity is given.
type TaskArgument struct {
	Args    lang.JSON  `json:"args"`
	Slots   *lang.Dict `json:"slots"`
	Results *lang.Dict `json:"results"`
}

// Tasks sends task_queue tools.
//
// A session does not schedule such an activity itself: a reset could dispatch it
// again, and a foreign worker checks no claim. Each attempt is a workflow of its
// own, whose id Temporal accepts once.
type Tasks struct {
	Client client.Client
	// TaskQueue is this worker's own, which runs the workflow.
	TaskQueue string
}

// Send is a Sender. Given the same dispatch again, it waits for the task that
// the first time started.
func (t Tasks) Send(ctx context.Context, a Attempt) tool.Result {
	deadline, _ := ctx.Deadline()
	task := Task{
		Activity: a.Tool.Name, TaskQueue: a.Tool.TaskQueue, Key: a.Key, Deadline: deadline,
		Argument: TaskArgument{Args: a.Request.Body, Slots: lang.NewDict(), Results: lang.NewDict()},
	}
	if a.View != nil {
		task.Argument.Slots, task.Argument.Results = a.View.Slots.Clone(), a.View.Results.Clone()
	}
	run, err := t.Client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: wire.TaskIDPrefix + a.Dispatch, TaskQueue: t.TaskQueue,
		StaticSummary:            tool.Clip(a.Tool.ID+" for "+a.Session, 150),
		WorkflowIDReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		WorkflowExecutionTimeout: time.Until(deadline) + taskGrace,
		WorkflowTaskTimeout:      wire.TaskTimeout,
	}, TaskWorkflow, task)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused {
		return tool.Unsent(fmt.Errorf("start the task: %w", err))
	}
	var r tool.Result
	if err == nil {
		err = run.Get(ctx, &r)
	}
	if err != nil && !time.Now().Before(deadline) {
		<-ctx.Done() // gRPC can notice the deadline first
	}
	if err != nil {
		return tool.Unknown(Cause(ctx, err))
	}
	return r
}
