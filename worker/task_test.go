package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// foreign runs fn as the activity "score" on a worker that knows nothing of
// offstage, and returns a playbook that offers it.
func foreign(t *testing.T, keys string, fn func(context.Context, json.RawMessage) (any, error)) string {
	queue := testserver.TaskQueue(t)
	if fn != nil {
		w := sdkworker.New(testserver.Client(t), queue, sdkworker.Options{DisableWorkflowWorker: true})
		w.RegisterActivityWithOptions(fn, activity.RegisterOptions{Name: "score"})
		require.NoError(t, w.Start())
		t.Cleanup(w.Stop)
	}
	return fmt.Sprintf(`
journeys: {j: {checkpoints: [{id: a, tools: [score]}]}}
tools: [{id: score, type: function, task_queue: %s, %s}]`, queue, keys)
}

func TestTaskQueueTool(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	arguments := make(chan string, 10)
	r.run(r.worker(foreign(t, "timeout: 3", func(ctx context.Context, raw json.RawMessage) (any, error) {
		arguments <- string(raw)
		var in struct{ Args struct{ How string } }
		if err := json.Unmarshal(raw, &in); err != nil {
			return nil, err
		}
		switch in.Args.How {
		case "error":
			return nil, errors.New("no such lead")
		case "status":
			return nil, temporal.NewApplicationError("expired", "http_401")
		case "proxy":
			return nil, temporal.NewApplicationError("upstream", "http_504")
		case "bytes":
			return []byte{0xff}, nil
		case "slow":
			<-t.Context().Done()
		}
		return map[string]int{"key_length": len(activity.GetInfo(ctx).ActivityID)}, nil
	})))
	s := r.start(wire.Values{"name": "Ada", "card_number": "4111111111111111"})

	require.True(t, only(t, s.call("score", wire.Values{"how": "well"})).OK)
	require.JSONEq(t, `{"args": {"how": "well"}, "slots": {"name": "Ada", "card_number": "***"}, "results": {}}`, <-arguments)
	require.JSONEq(t, `{"key_length": 32}`, s.data("score"))

	for how, want := range map[string]wire.ToolUse{
		"error":  {Error: "no such lead"},
		"status": {Error: "expired", Status: 401},
		"proxy":  {Error: "outcome unknown: upstream", Status: 504, Unknown: true},
		"bytes":  {OK: true},
		"slow":   {Error: "outcome unknown: no answer within 3s", Unknown: true},
	} {
		got := only(t, s.call("score", wire.Values{"how": how}))
		want.Name, want.Provider, want.MS = "score", wire.ProviderLocal, got.MS
		require.Equal(t, want, got, how)
	}
	require.Len(t, arguments, 5, "nothing was retried")
}

func TestTaskThatNoWorkerTakesIsUnsent(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.run(r.worker(foreign(t, "timeout: 4", nil)))
	require.Contains(t, only(t, r.start(nil).call("score", nil)).Error, "not sent: no worker took it from the task queue")
}

func TestOwnTaskQueueIsRefused(t *testing.T) {
	r := newRig(t, nil)
	err := r.worker(quoting).Load("loop", r.parse(`
journeys: {j: {checkpoints: [{id: a, tools: [score]}]}}
tools: [{id: score, type: function, task_queue: `+r.options.TaskQueue+`}]`))
	require.ErrorContains(t, err, "this worker's own")
}

func TestTaskInFlightRunsOnce(t *testing.T) {
	for _, event := range []string{"restart", "reset"} {
		for _, keys := range []string{"run_once: false", "run_once: true"} {
			t.Run(event+" "+keys, func(t *testing.T) {
				var runs atomic.Int32
				began, release := make(chan struct{}, 2), make(chan struct{})
				book := foreign(t, keys, func(context.Context, json.RawMessage) (any, error) {
					began <- struct{}{}
					select {
					case <-release:
					case <-t.Context().Done():
					}
					return runs.Add(1), nil
				})
				r := newRig(t, nil)
				stop := r.run(r.worker(book))
				s := r.start(nil)
				id, err := s.Signal(r.ctx, judged(wire.Verdict{Call: &wire.Call{Tool: "score"}}))
				require.NoError(t, err)
				<-began

				if event == "restart" {
					stop()
					sdkworker.PurgeStickyWorkflowCache()
					r.run(r.worker(book))
				} else {
					s.resetToNow()
				}
				close(release)
				turn, err := s.Await(r.ctx, id)
				require.NoError(t, err)
				require.True(t, only(t, turn).OK, turn.ToolsUsed())
				require.Equal(t, "1", s.data("score"))
				require.Empty(t, began)
			})
		}
	}
}

// resetToNow resets to a new workflow task, so that what is in flight stays scheduled.
func (s session) resetToNow() {
	c, before := testserver.Client(s.r), len(s.history().Events)
	_, err := s.Signal(s.r.ctx, wire.Input{Kind: wire.KindNote, Text: "still here"})
	require.NoError(s.r, err)
	for {
		events := s.history().Events
		if last := events[len(events)-1]; len(events) > before && last.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			_, err := c.ResetWorkflowExecution(s.r.ctx, &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: "default", WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: s.ID()},
				WorkflowTaskFinishEventId: last.GetEventId(), RequestId: uuid.NewString(),
			})
			require.NoError(s.r, err)
			return
		}
	}
}
