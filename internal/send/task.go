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
	"github.com/offstage/offstage/internal/engine/plugin"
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
	// Heartbeat, if set, is how long the activity's worker may be silent.
	Heartbeat time.Duration `json:"heartbeat,omitempty"`
}

// TaskArgument is what a task_queue tool's activity is given. A worker that has the key gets only Sealed.
type TaskArgument struct {
	Args    lang.JSON              `json:"args,omitzero"`
	Slots   *lang.Dict             `json:"slots,omitempty"`
	Results *lang.Dict             `json:"results,omitempty"`
	Sealed  seal.Box[TaskArgument] `json:"sealed,omitempty"`

	// Only the Python worker is given these.
	State     *tool.State `json:"state,omitempty"`
	Run       *plugin.Run `json:"run,omitempty"`
	FromGraph bool        `json:"from_graph,omitempty"`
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

	queues sync.Map // queue → queueKeys
}

// Send is a Sender. Given the same dispatch again, it waits for the task that
// the first time started.
func (t *Tasks) Send(ctx context.Context, a Attempt) tool.Result {
	deadline, _ := ctx.Deadline()
	task := Task{
		Activity: cmp.Or(a.Tool.Workflow, a.Tool.Name), TaskQueue: a.Tool.TaskQueue, Key: a.Key, Deadline: deadline,
		Argument: TaskArgument{Args: a.Request.Body, Slots: lang.NewDict(), Results: lang.NewDict()},
	}
	if a.View != nil {
		task.Argument.Slots, task.Argument.Results = a.View.Slots.Clone(), a.View.Results.Clone()
	}
	if a.Tool.Python {
		task.Heartbeat, task.Argument.FromGraph = pythonHeartbeat, a.Tool.FromGraph
		if a.View != nil {
			task.Argument.State = a.View.State
		}
		if a.Caller != nil {
			task.Argument.Run = &a.Caller.Run
		}
	}
	if a.Tool.Python || a.SealsValues && t.keyed(ctx, queueOf(a.Tool), time.Until(deadline)/4) {
		task.Argument = TaskArgument{Sealed: seal.Seal(t.Keys, task.Argument)}
	}
	summary := a.Tool.ID + " for " + a.Session
	switch {
	case a.Tool.Workflow != "":
		return t.open(t.sendWorkflow(ctx, a.Dispatch, summary, task))
	case a.Tool.Python:
		return t.openPython(t.run(ctx, TaskWorkflow, a.Dispatch, summary, task))
	}
	return t.open(t.run(ctx, TaskWorkflow, a.Dispatch, summary, task))
}

// run starts a workflow of that type for task, unless this id has had one, and waits for its result.
func (t *Tasks) run(ctx context.Context, workflow, id, summary string, task Task) tool.Result {
	var run client.WorkflowRun
	err := visibility.TryUnlisted(namespace(ctx), func(unlisted bool) (err error) {
		options := client.StartWorkflowOptions{
			ID: wire.TaskIDPrefix + id, TaskQueue: t.TaskQueue,
			StaticSummary:            tool.Clip(summary, 150),
			WorkflowIDReusePolicy:    enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
			WorkflowExecutionTimeout: time.Until(task.Deadline) + taskGrace,
			WorkflowTaskTimeout:      wire.TaskTimeout,
		}
		if unlisted {
			options.TypedSearchAttributes = temporal.NewSearchAttributes(temporal.NewSearchAttributeKeyKeyword(visibility.Division).ValueSet(TaskWorkflow))
		}
		run, err = t.Client.ExecuteWorkflow(ctx, options, workflow, task)
		return err
	})
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused {
		return tool.Unsent(fmt.Errorf("start the task: %w", err))
	}
	var r tool.Result
	if err == nil {
		err = run.Get(ctx, &r)
	}
	if err != nil {
		return lost(ctx, err)
	}
	return r
}

// namespace is empty outside an activity, as when a worker lists an MCP server's tools for itself.
func namespace(ctx context.Context) string {
	if !activity.IsActivity(ctx) {
		return ""
	}
	return activity.GetInfo(ctx).Namespace
}

// lost is the result of a wait that Temporal ended with err.
func lost(ctx context.Context, err error) tool.Result {
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		<-ctx.Done() // gRPC can notice the deadline first
	}
	return tool.Unknown(Cause(ctx, err))
}

func sealedIn(r tool.Result) (seal.Box[sealedAnswer], bool) {
	var envelope struct {
		Sealed seal.Box[sealedAnswer] `json:"sealed"`
	}
	err := json.Unmarshal(lang.AppendJSON(nil, r.Data.Value), &envelope)
	return envelope.Sealed, err == nil && seal.Is(envelope.Sealed)
}

// open opens an answer that is sealed. An earlier attempt may have started the task, so the answer itself says if it is.
func (t *Tasks) open(r tool.Result) tool.Result {
	box, sealed := sealedIn(r)
	if !sealed {
		return r
	}
	switch answer, err := box.Open(t.Keys); {
	case err != nil:
		return tool.Unknown(fmt.Errorf("open the task's answer: %w", err))
	case answer.Error != nil:
		return taskError(answer.Error.Type, answer.Error.Message)
	default:
		return tool.Result{OK: true, Data: answer.Data}
	}
}

// TaskFailure is the result that the cause of an activity's or a workflow's failure stands for.
func TaskFailure(cause error) tool.Result {
	// Only the outermost error is Temporal's word; its causes are the user's own.
	switch err := cause.(type) { //nolint:errorlint // see above
	case *temporal.ApplicationError:
		return taskError(err.Type(), err.Message())
	case *temporal.PanicError:
		return tool.Result{Error: "panic: " + err.Error()}
	}
	return tool.Unknown(cause)
}

// taskError is the result that an error of some type stands for.
func taskError(kind, message string) tool.Result {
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
