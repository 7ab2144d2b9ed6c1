package send

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/plugin"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

// pythonError is a plugin's failure, in words that hold no values.
type pythonError string

func (e pythonError) Error() string { return string(e) }

func (py *Python) resolver(node, id string) Resolver {
	name := "offstage.Resolver " + node + " " + id
	if !py.has(name) {
		return nil
	}
	return func(ctx context.Context, entry plugin.Entry) (value string, err error) {
		err = py.ask(ctx, name, entry, &value)
		return value, err
	}
}

func (py *Python) accessCheck() AccessCheck {
	const name = "offstage.AccessCheck"
	if !py.has(name) {
		return nil
	}
	return func(ctx context.Context, run plugin.Run, node string) (allowed bool, err error) {
		err = py.ask(ctx, name, plugin.Entry{Run: run, Node: node}, &allowed)
		return allowed, err
	}
}

// pythonEvent adds the fields that a session's history leaves out.
type pythonEvent struct {
	plugin.Event
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	Status  int               `json:"status"`
}

func (py *Python) hook(hook string) Hook {
	name := "offstage.Hook " + hook
	if !py.has(name) {
		return nil
	}
	return func(ctx context.Context, e *plugin.Event) error {
		if e.Point == playbook.OnEngineStart || e.Point == playbook.OnEngineStop {
			return nil // they set up their own process, so the Python worker runs them as it starts and stops
		}
		var left pythonEvent
		err := py.ask(ctx, name, pythonEvent{*e, e.URL, e.Headers, e.Status}, &left)
		e.Run, e.Result, e.Headers = left.Run, left.Result, left.Headers
		return err
	}
}

// Headers returns the provider of an MCP server's headers, or nil.
func (py *Python) Headers(server string) func(context.Context, plugin.Run) (map[string]string, error) {
	name := "offstage.Headers " + server
	if !py.has(name) {
		return nil
	}
	return func(ctx context.Context, run plugin.Run) (headers map[string]string, err error) {
		ctx, cancel := context.WithTimeout(ctx, PluginTimeout)
		defer cancel()
		err = py.ask(ctx, name, plugin.Entry{Run: run}, &headers)
		return headers, err
	}
}

// ask runs a plugin until ctx's deadline, and decodes its answer into out.
func (py *Python) ask(ctx context.Context, name string, question, out any) error {
	t, id := py.Tasks, uuid.NewString()
	deadline, _ := ctx.Deadline()
	data, _ := json.Marshal(question) // plain values
	args, err := lang.ParseJSON(data)
	if err != nil {
		return err
	}
	r := t.run(ctx, TaskWorkflow, id, name, Task{
		Activity: name, TaskQueue: PythonQueue(t.TaskQueue), Key: id, Deadline: deadline, Heartbeat: pythonHeartbeat,
		Argument: TaskArgument{Sealed: seal.Seal(t.Keys, TaskArgument{Args: lang.JSON{Value: args}})},
	})
	if activity.IsActivity(ctx) {
		go t.forget(context.WithoutCancel(ctx), id)
	}
	switch r = t.openPython(r); {
	case r.Unsent || r.Unknown:
		return pythonError("the Python worker did not answer: " + r.Error)
	case !r.OK:
		return pythonError("it raised " + tool.Clip(r.Error, 80))
	}
	return json.Unmarshal(lang.AppendJSON(nil, r.Data.Value), out)
}

// openPython is open for a worker that always seals. In the clear it says only that it has not begun.
func (t *Tasks) openPython(r tool.Result) tool.Result {
	switch _, sealed := sealedIn(r); {
	case sealed || r.Unsent || r.Unknown:
		return t.open(r)
	case r.OK:
		return tool.Unknown(errors.New("the Python worker's answer is not sealed"))
	}
	return tool.Unknown(fmt.Errorf("the Python worker failed: %s", r.Error))
}

// forget deletes the task of a session's plugin, which its history does not lead to, and so `session erase` could not find.
func (t *Tasks) forget(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// If Temporal refuses, the task stays sealed until the namespace's retention ends.
	_, _ = t.Client.WorkflowService().DeleteWorkflowExecution(ctx, &workflowservice.DeleteWorkflowExecutionRequest{
		Namespace: namespace(ctx), WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: wire.TaskIDPrefix + id},
	})
}
