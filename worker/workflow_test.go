package worker_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// refunds runs the workflow Refund, which does as its argument "how" says. It sends each run's id to started.
func refunds(t *testing.T, runs *atomic.Int32, started chan<- string) (queue string) {
	queue = testserver.TaskQueue(t)
	w := sdkworker.New(testserver.Client(t), queue, sdkworker.Options{})
	w.RegisterWorkflowWithOptions(func(ctx workflow.Context, in struct{ Args struct{ How string } }) (string, error) {
		if !workflow.IsReplaying(ctx) {
			runs.Add(1)
			started <- workflow.GetInfo(ctx).WorkflowExecution.ID
		}
		switch in.Args.How {
		case "refuse":
			return "", temporal.NewApplicationError("too late", "http_409")
		case "wait":
			workflow.GetSignalChannel(ctx, "go on").Receive(ctx, nil)
		}
		return "refunded", nil
	}, workflow.RegisterOptions{Name: "Refund"})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return queue
}

func TestAWorkflowAsATool(t *testing.T) {
	t.Parallel()
	r, runs, started := newRig(t, nil), new(atomic.Int32), make(chan string, 10)
	r.options.StopTimeout = time.Nanosecond
	book := fmt.Sprintf(`
journeys: {j: {checkpoints: [{id: a, tools: [refund]}]}}
tools: [{id: refund, type: function, workflow: Refund, task_queue: %s}]`, refunds(t, runs, started))
	stop := r.run(r.worker(book))
	s, c := r.start(nil), testserver.Client(t)

	refused := only(t, s.call("refund", wire.Values{"how": "refuse"}))
	require.Equal(t, "too late", refused.Error)
	require.EqualValues(t, 409, refused.Status)
	<-started

	ended := make(chan error, 1)
	go func() { ended <- c.TerminateWorkflow(r.ctx, <-started, "", "by hand") }()
	require.True(t, only(t, s.call("refund", wire.Values{"how": "wait"})).Unknown)
	require.NoError(t, <-ended)

	// The workflow outlasts the worker that started it, and the next gets its answer.
	turn := make(chan wire.Turn, 1)
	go func() {
		answer, _ := s.Send(r.ctx, judged(wire.Verdict{Call: &wire.Call{Tool: "refund", Args: wire.Values{"how": "wait"}}}))
		turn <- answer
	}()
	id := <-started
	stop()
	r.run(r.worker(book))
	require.NoError(t, c.SignalWorkflow(r.ctx, id, "", "go on", nil))
	require.True(t, only(t, <-turn).OK)
	require.JSONEq(t, `"refunded"`, s.data("refund"))
	require.EqualValues(t, 3, runs.Load())
}

func TestARetryWaitsForTheSameWorkflow(t *testing.T) {
	t.Parallel()
	r, runs, started := newRig(t, nil), new(atomic.Int32), make(chan string, 10)
	r.run(r.worker(fmt.Sprintf(`
journeys: {j: {checkpoints: [{id: a, advance_when: [{when: asks, to: j.b}]}, {id: b, pipeline: p}]}}
pipelines: [{id: p, steps: [{tool: refund, on: {unknown: {retry: 10}}}]}]
tools: [{id: refund, type: function, workflow: Refund, task_queue: %s, args: {how: {}}, idempotent: true, timeout: 1, store_response_as: refund}]`,
		refunds(t, runs, started))))
	s := r.start(wire.Values{"how": "wait"})
	turn := make(chan wire.Turn, 1)
	go func() {
		answer, _ := s.Send(r.ctx, judged(wire.Verdict{Advance: "j.b"}))
		turn <- answer
	}()
	id := <-started
	require.Eventually(t, func() bool {
		state, _ := s.State(r.ctx)
		return state.Results["refund"].Error != nil
	}, time.Minute, 20*time.Millisecond)
	require.NoError(t, testserver.Client(t).SignalWorkflow(r.ctx, id, "", "go on", nil))
	tools := (<-turn).Tools
	require.True(t, tools[0].Unknown)
	require.True(t, tools[len(tools)-1].OK)
	require.EqualValues(t, 1, runs.Load())
}
