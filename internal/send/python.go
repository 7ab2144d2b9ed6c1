package send

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
)

// pythonHeartbeat is how long a Python worker may be silent before it is taken for dead.
const pythonHeartbeat = 5 * time.Second

// PythonQueue is the task queue of the Python worker that serves the workers of queue.
func PythonQueue(queue string) string { return queue + ":python" }

// Catalog is what a Python worker has.
type Catalog struct {
	Tools map[string]PythonTool `json:"tools"`
	// Plugins names the activity of each resolver, hook, access check and header provider.
	Plugins []string `json:"plugins"`
}

// PythonTool is what a Python function says of itself. Either field may be empty.
type PythonTool struct {
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"`
}

// Python is the worker of `offstage-tools`. It leaves its Catalog in Temporal, as the input of a
// workflow that never runs, so either worker may start while the other is down.
// A nil Python has nothing.
type Python struct {
	Tasks *Tasks

	catalog atomic.Pointer[Catalog]
	// run is the one that catalog was read from.
	run string
}

// Seen reports whether a Python worker has ever said what it has.
func (py *Python) Seen() bool { return py != nil && py.catalog.Load() != nil }

// Tool returns the function of that name.
func (py *Python) Tool(name string) (t PythonTool, ok bool) {
	if py.Seen() {
		t, ok = py.catalog.Load().Tools[name]
	}
	return t, ok
}

func (py *Python) has(plugin string) bool {
	return py.Seen() && slices.Contains(py.catalog.Load().Plugins, plugin)
}

// Refresh reads the latest Catalog, and keeps the last if there is none. Only one may run at a time.
func (py *Python) Refresh(ctx context.Context) (changed bool, err error) {
	c, id := py.Tasks.Client, wire.TaskIDPrefix+PythonQueue(py.Tasks.TaskQueue)
	described, err := c.DescribeWorkflowExecution(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return false, nil
	}
	run := described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	if err != nil || run == py.run {
		return false, err
	}
	history := c.GetWorkflowHistory(ctx, id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	if !history.HasNext() {
		return false, fmt.Errorf("%s has no history", id)
	}
	first, err := history.Next()
	if err != nil {
		return false, err
	}
	var input struct {
		Sealed seal.Box[*Catalog] `json:"sealed"`
	}
	if err := converter.GetDefaultDataConverter().FromPayloads(first.GetWorkflowExecutionStartedEventAttributes().GetInput(), &input); err != nil {
		return false, err
	}
	catalog, err := input.Sealed.Open(py.Tasks.Keys)
	if err != nil {
		return false, err
	}
	py.run = run
	return !reflect.DeepEqual(py.catalog.Swap(catalog), catalog), nil
}
