package worker_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	"go.temporal.io/api/enums/v1"
	temporal "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

const reminderPlaybook = `
journeys:
  reminder:
    checkpoints:
      - id: tell
        slots: {invoice: {type: int, from_host: true}}
        say_verbatim: "Invoice {{ slots.invoice }} is due."
        terminal: true
        outcome: reminded
`

// chaseInvoice is a workflow of your own that holds a call as its child.
func chaseInvoice(ctx workflow.Context, invoice int) (string, error) {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          fmt.Sprint("chase-", invoice),
		WorkflowTaskTimeout: wire.TaskTimeout,
		ParentClosePolicy:   enums.PARENT_CLOSE_POLICY_ABANDON,
	})
	start := wire.Start{Playbook: "reminder", Slots: wire.Values{"invoice": invoice}}
	var call wire.Result
	err := workflow.ExecuteChildWorkflow(ctx, wire.WorkflowType, start).Get(ctx, &call)
	return call.Outcome, err
}

// offstage can share a Temporal worker with your own workflows, which can start sessions as children.
func Example_sharedWorker() {
	c, err := temporal.Dial(temporal.Options{HostPort: testserver.ExampleAddress(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	own := sdkworker.New(c, "billing", worker.TemporalOptions(sdkworker.Options{}))
	own.RegisterWorkflow(chaseInvoice)

	w, err := worker.New(c, worker.Options{TaskQueue: "billing", On: own, Key: worker.NewKey()})
	if err != nil {
		log.Fatal(err)
	}
	p, diagnostics := playbook.Parse("reminder.yaml", []byte(reminderPlaybook))
	if err := diagnostics.Err(); err != nil {
		log.Fatal(err)
	}
	if err := w.Load("reminder", p); err != nil {
		log.Fatal(err)
	}
	if err := w.Start(); err != nil { // in place of own.Start
		log.Fatal(err)
	}
	defer w.Stop()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	run, err := c.ExecuteWorkflow(ctx, temporal.StartWorkflowOptions{TaskQueue: "billing"}, chaseInvoice, 7)
	if err != nil {
		log.Fatal(err)
	}
	var outcome string
	if err := run.Get(ctx, &outcome); err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
	// Output: reminded
}
