package send

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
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

// TaskArgument is what a task_queue tool's activity is given. A worker that has the key gets only Sealed.
type TaskArgument struct {
	Args    lang.JSON              `json:"args,omitzero"`
	Slots   *lang.Dict             `json:"slots,omitempty"`
	Results *lang.Dict             `json:"results,omitempty"`
	Sealed  seal.Box[TaskArgument] `json:"sealed,omitempty"`
}

// sealedAnswer is what such a worker seals and returns as "sealed": its data, or the type and words of its error.
type sealedAnswer struct {
	Data  lang.JSON `json:"data"`
	Error *struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	} `json:"error"`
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
	Keys      *seal.Keys

	queues sync.Map // name → queueKeys
}

// Send is a Sender. Given the same dispatch again, it waits for the task that
// the first time started.
func (t *Tasks) Send(ctx context.Context, a Attempt) tool.Result {
	deadline, _ := ctx.Deadline()
	task := Task{
		Activity: a.Tool.Name, TaskQueue: a.Tool.TaskQueue, Key: a.Key, Deadline: deadline,
		Argument: TaskArgument{Args: a.Request.Body, Slots: lang.NewDict(), Results: lang.NewDict()},
	}
	if a.View != nil {
		task.Argument.Slots, task.Argument.Results = a.View.Slots.Clone(), a.View.Results.Clone()
	}
	sealed := a.SealsValues && t.keyed(ctx, task.TaskQueue, time.Until(deadline)/4)
	if sealed {
		task.Argument = TaskArgument{Sealed: seal.Seal(t.Keys, task.Argument)}
	}
	var run client.WorkflowRun
	err := visibility.TryUnlisted(activity.GetInfo(ctx).Namespace, func(unlisted bool) (err error) {
		options := client.StartWorkflowOptions{
			ID: wire.TaskIDPrefix + a.Dispatch, TaskQueue: t.TaskQueue,
			StaticSummary:            tool.Clip(a.Tool.ID+" for "+a.Session, 150),
			WorkflowIDReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
			WorkflowExecutionTimeout: time.Until(deadline) + taskGrace,
			WorkflowTaskTimeout:      wire.TaskTimeout,
		}
		if unlisted {
			options.TypedSearchAttributes = temporal.NewSearchAttributes(temporal.NewSearchAttributeKeyKeyword(visibility.Division).ValueSet(TaskWorkflow))
		}
		run, err = t.Client.ExecuteWorkflow(ctx, options, TaskWorkflow, task)
		return err
	})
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
	return t.open(r)
}

// open opens an answer that is sealed. An earlier attempt may have started the task, so the answer itself says if it is.
func (t *Tasks) open(r tool.Result) tool.Result {
	var envelope struct {
		Sealed seal.Box[sealedAnswer] `json:"sealed"`
	}
	if json.Unmarshal(lang.AppendJSON(nil, r.Data.Value), &envelope) != nil || !seal.Is(envelope.Sealed) {
		return r
	}
	switch answer, err := envelope.Sealed.Open(t.Keys); {
	case err != nil:
		return tool.Unknown(fmt.Errorf("open the task's answer: %w", err))
	case answer.Error != nil:
		return TaskError(answer.Error.Type, answer.Error.Message)
	default:
		return tool.Result{OK: true, Data: answer.Data}
	}
}

// TaskError is the result that an activity's error of some type stands for.
func TaskError(kind, message string) tool.Result {
	switch kind {
	case "unsent":
		return tool.Unsent(errors.New(message))
	case "unknown", "WorkerShutdown": // the second is an SDK's, for an activity that it cut off
		return tool.Unknown(errors.New(message))
	}
	r := tool.Result{Error: cmp.Or(message, kind, "failed")}
	if digits, ok := strings.CutPrefix(kind, "http_"); ok && len(digits) == 3 {
		r.Status, _ = strconv.Atoi(digits) // any other type gives no status
	}
	return r
}
