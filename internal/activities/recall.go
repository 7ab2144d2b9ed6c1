package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/retrace"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
)

// NameRecall is the activity by which a reset run learns what the abandoned run did.
const NameRecall = "offstage.ReadAbandonedRun"

// NameOrders is the activity by which a reset run of an agent file learns its wire.Orders.
const NameOrders = "offstage.ReadOrders"

// QueryRecord is answered with a run's sealed retrace.Record, or with nothing
// by a run that was reset and has yet to learn its own.
const QueryRecord = "offstage.Record"

// Recalled is the result of NameRecall.
type Recalled struct {
	Orders wire.Orders              `json:"orders"`
	Record seal.Box[retrace.Record] `json:"record"`
}

// SealRecord makes a record small enough to store, if that can be done.
func SealRecord(keys *seal.Keys, r retrace.Record) (seal.Box[retrace.Record], error) {
	sealed := seal.Seal(keys, r)
	if len(sealed) > tool.MaxPayloadBytes {
		r.DropReads()
		sealed = seal.Seal(keys, r)
	}
	if len(sealed) > tool.MaxPayloadBytes {
		return nil, fmt.Errorf("its inputs and the answers of its writes are over %d KiB compressed", tool.MaxPayloadBytes>>10)
	}
	return sealed, nil
}

// recall is NameRecall. previous is the run that the asking one continues.
func (a *Activities) recall(ctx context.Context, previous string) (out Recalled, _ error) {
	defer attempt.Heartbeat(ctx)()
	session := activity.GetInfo(ctx).WorkflowExecution
	reset, err := a.takeUpReset(ctx)
	if err != nil {
		return out, err
	}
	// An operator may reset an old run again, though a later one has done more.
	runs, err := a.lastRuns(ctx, session.ID)
	if err != nil {
		return out, err
	}
	var latest *retrace.Record
	for _, run := range slices.Compact(slices.Sorted(slices.Values(append(runs, reset.GetBaseRunId())))) {
		if run == session.RunID {
			continue
		}
		r, err := a.record(ctx, session.ID, run)
		if err != nil {
			return out, err
		}
		if r != nil && (latest == nil || r.At.After(latest.At)) {
			latest = r
		}
	}
	for latest != nil && !latest.Agents && latest.Previous != previous {
		earlier, err := a.record(ctx, session.ID, latest.Previous)
		if earlier == nil {
			return out, errors.Join(fmt.Errorf("run %q is gone", latest.Previous), err)
		}
		latest.Prepend(*earlier)
	}
	if latest == nil {
		return out, errors.New("no earlier run is left")
	}
	out.Orders = wire.ParseOrders(reset.GetFailure().GetMessage())
	out.Record, err = SealRecord(a.Keys, *latest)
	return out, err
}

// orders is NameOrders.
func (a *Activities) orders(ctx context.Context) (wire.Orders, error) {
	defer attempt.Heartbeat(ctx)()
	reset, err := a.takeUpReset(ctx)
	return wire.ParseOrders(reset.GetFailure().GetMessage()), err
}

// takeUpReset returns the reset that made the asking run, and takes its session off the failed list.
func (a *Activities) takeUpReset(ctx context.Context) (reset *historypb.WorkflowTaskFailedEventAttributes, _ error) {
	session := activity.GetInfo(ctx).WorkflowExecution
	id, run := session.ID, session.RunID
	for history := a.Client.GetWorkflowHistory(ctx, id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
		event, err := history.Next()
		if err != nil {
			return nil, fmt.Errorf("read the run's history: %w", err)
		}
		if failed := event.GetWorkflowTaskFailedEventAttributes(); failed.GetCause() == enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW && failed.GetNewRunId() == run {
			reset = failed
		}
	}
	return reset, a.unlistFailed(ctx, id)
}

// lastRuns lists a session's runs that no other continues.
func (a *Activities) lastRuns(ctx context.Context, id string) (runs []string, _ error) {
	for run, err := range visibility.List(ctx, a.Client, "WorkflowId = "+visibility.Quote(id)+" AND ExecutionStatus != 'ContinuedAsNew'") {
		if err != nil {
			return nil, fmt.Errorf("list the session's runs: %w", err)
		}
		runs = append(runs, run.GetExecution().GetRunId())
	}
	return runs, nil
}

// record returns nil for a run that is gone, or has no record.
func (a *Activities) record(ctx context.Context, id, run string) (*retrace.Record, error) {
	var sealed seal.Box[*retrace.Record]
	answer, err := a.Client.QueryWorkflow(ctx, id, run, QueryRecord)
	if err == nil {
		err = answer.Get(&sealed)
	}
	if _, neverRan := errors.AsType[*serviceerror.WorkflowNotReady](err); err != nil && !neverRan && !attempt.NotFound(err) {
		return nil, fmt.Errorf("ask run %s what it did: %w", run, err)
	}
	return sealed.Open(a.Keys)
}
