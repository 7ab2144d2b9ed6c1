package devserver_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	taskqueuepb "go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/testkit/testserver"
)

// run starts fn on the shared server, with a worker of its own.
func run(t *testing.T, fn any) (client.Client, client.WorkflowRun) {
	t.Helper()
	c, queue := testserver.Client(t), testserver.TaskQueue(t)
	w := worker.New(c, queue, worker.Options{})
	w.RegisterWorkflow(fn)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	r, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: queue, TaskQueue: queue}, fn)
	require.NoError(t, err)
	return c, r
}

const pastFullInbox = 300

// gather answers no update until all of them are in flight.
func gather(ctx workflow.Context) error {
	var waiting int
	all := func() bool { return waiting == pastFullInbox }
	err := workflow.SetUpdateHandler(ctx, "wait", func(ctx workflow.Context) error {
		waiting++
		return workflow.Await(ctx, all)
	})
	if err != nil {
		return err
	}
	return workflow.Await(ctx, func() bool { return all() && workflow.AllHandlersFinished(ctx) })
}

func TestMoreUpdatesInFlightThanAnInboxHolds(t *testing.T) {
	t.Parallel()
	c, r := run(t, gather)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var wg sync.WaitGroup
	for range pastFullInbox {
		wg.Go(func() {
			_, err := c.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
				WorkflowID: r.GetID(), UpdateName: "wait", WaitForStage: client.WorkflowUpdateStageAccepted,
			})
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	require.NoError(t, r.Get(ctx, nil))
}

func TestEagerStartReturnsTheFirstTask(t *testing.T) {
	t.Parallel()
	queue := testserver.TaskQueue(t)
	resp, err := testserver.Client(t).WorkflowService().StartWorkflowExecution(t.Context(), &workflowservice.StartWorkflowExecutionRequest{
		Namespace:             "default",
		WorkflowId:            queue,
		WorkflowType:          &commonpb.WorkflowType{Name: "any"},
		TaskQueue:             &taskqueuepb.TaskQueue{Name: queue, Kind: enumspb.TASK_QUEUE_KIND_NORMAL},
		RequestEagerExecution: true,
	})
	require.NoError(t, err)
	require.NotEmpty(t, resp.GetEagerWorkflowTask().GetTaskToken())
}
