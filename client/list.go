package client

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/visibility"
)

// Status is the state of a session's workflow, in the Temporal UI's word for it.
type Status string

// The usual statuses. An operator can also leave a session "Terminated" or "Canceled".
const (
	Running   Status = "Running"
	Completed Status = "Completed"
	Failed    Status = "Failed"

	continuedAsNew Status = "ContinuedAsNew"
)

// Info is what Temporal knows of a session's run without asking a worker.
// The fields from Playbook to Checkpoint are empty in a namespace without the search attributes.
type Info struct {
	ID         string    `json:"id"`
	RunID      string    `json:"run_id"`
	FirstRunID string    `json:"first_run_id,omitempty"`
	TaskQueue  string    `json:"task_queue"`
	Status     Status    `json:"status"`
	Started    time.Time `json:"started"`
	Closed     time.Time `json:"closed,omitzero"`
	Playbook   string    `json:"playbook"`
	Outcome    string    `json:"outcome"`
	FailedTool string    `json:"failed_tool"`
	// Version is the playbook's, and Checkpoint is where the call ended or failed.
	Version    string `json:"version,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
	// Tally is nil until the call has failed or ended, and for one of the first release.
	Tally *wire.Tally `json:"-"`
}

// Describe returns the Info of the session's latest run. A workflow of another
// type gives ErrOtherWorkflow.
func (s *Session) Describe(ctx context.Context) (Info, error) {
	var info Info
	err := retry(ctx, func() error {
		described, err := s.c.temporal.DescribeWorkflowExecution(ctx, s.id, "")
		if err != nil {
			return err
		}
		if described.GetWorkflowExecutionInfo().GetType().GetName() != wire.WorkflowType {
			return ErrOtherWorkflow
		}
		info = newInfo(described.GetWorkflowExecutionInfo())
		return nil
	})
	return info, s.explain(err)
}

// List yields the namespace's sessions, newest first. filter is a Temporal list
// filter, such as "ExecutionStatus = 'Failed'", or empty.
func (c *Client) List(ctx context.Context, filter string) iter.Seq2[Info, error] {
	query := fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus != '%s'", wire.WorkflowType, enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW)
	if filter != "" {
		query += " AND (" + filter + ")"
	}
	return func(yield func(Info, error) bool) {
		for run, err := range visibility.List(ctx, c.temporal, query) {
			if err != nil {
				err = fmt.Errorf("list sessions: %w", err)
			}
			if !yield(newInfo(run), err) {
				return
			}
		}
	}
}

func newInfo(run *workflowpb.WorkflowExecutionInfo) Info {
	attribute := func(name string) (value string) {
		if payload, ok := run.GetSearchAttributes().GetIndexedFields()[name]; ok {
			_ = converter.GetDefaultDataConverter().FromPayload(payload, &value) // one of another type reads as empty
		}
		return value
	}
	info := Info{
		ID: run.GetExecution().GetWorkflowId(), RunID: run.GetExecution().GetRunId(), FirstRunID: run.GetFirstRunId(),
		Status: Status(run.GetStatus().String()), Started: run.GetStartTime().AsTime(), TaskQueue: run.GetTaskQueue(),
		Playbook: attribute(wire.AttrPlaybook), Outcome: attribute(wire.AttrOutcome), FailedTool: attribute(wire.AttrFailedTool),
		Version: attribute(wire.AttrPlaybookVersion), Checkpoint: attribute(wire.AttrCheckpoint),
	}
	if run.GetCloseTime() != nil {
		info.Closed = run.GetCloseTime().AsTime()
	}
	if memo, ok := run.GetMemo().GetFields()[wire.MemoTally]; ok && converter.GetDefaultDataConverter().FromPayload(memo, &info.Tally) != nil {
		info.Tally = nil // it is under a codec that this client lacks
	}
	if info.Tally != nil {
		info.Started = cmp.Or(info.Tally.Began, info.Started)
	}
	return info
}
