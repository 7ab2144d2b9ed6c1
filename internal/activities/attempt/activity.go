package attempt

import (
	"context"
	"errors"
	"log/slog"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/pause"
)

// held is the detail of every heartbeat for a write. One with none would erase the last.
const held = "held"

// requestTime gives one request CallTimeout, since the SDK gives it half of its context's time.
const requestTime = 2 * CallTimeout

// Activity is a call's ordinary activity, whichever attempt it is at. It need not exist yet.
type Activity struct {
	Client client.Client
	Logger *slog.Logger

	Namespace, Session, Run, ID string
	// A payload codec may depend on these.
	WorkflowType, TaskQueue string
}

// Of returns the activity that ctx belongs to.
func Of(ctx context.Context, c client.Client, logger *slog.Logger) Activity {
	info := activity.GetInfo(ctx)
	return Activity{
		Client: c, Logger: logger, Namespace: info.Namespace, Session: info.WorkflowExecution.ID, Run: info.WorkflowExecution.RunID,
		ID: info.ActivityID, WorkflowType: info.WorkflowType.Name, TaskQueue: info.TaskQueue,
	}
}

// Stage is how far an activity has got.
type Stage int

const (
	// Unseen means that Temporal did not say.
	Unseen Stage = iota
	// Awaited means that it does not exist, but the session has a workflow task that may schedule it.
	Awaited
	// Absent is the same with no such task.
	Absent
	// Scheduled also covers the time between two attempts.
	Scheduled
	Started
	RunOver
)

// Gone reports whether an activity that once existed has ended.
func (s Stage) Gone() bool { return s == Awaited || s == Absent || s == RunOver }

// Find asks after the activity. Any other request about one that does not exist makes
// the server drop its copy of the session, and an update in progress with it.
func (a Activity) Find(ctx context.Context) Stage {
	stage, _ := a.describe(ctx)
	return stage
}

// Look is Find for an activity that is likely to exist, and may be about to time out.
func (a Activity) Look(ctx context.Context) Stage {
	brief, cancel := context.WithTimeout(ctx, HeartbeatInterval/2)
	defer cancel()
	stage := a.Find(brief)
	if stage == Unseen && a.Beat(ctx) { // a busy cluster refuses the look first
		return Started
	}
	return stage
}

func (a Activity) describe(ctx context.Context) (Stage, *workflowpb.PendingActivityInfo) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	run, err := a.Client.DescribeWorkflowExecution(ctx, a.Session, a.Run)
	switch {
	case NotFound(err), run.GetWorkflowExecutionInfo().GetCloseTime() != nil:
		return RunOver, nil
	case err != nil:
		return Unseen, nil
	}
	for _, pending := range run.GetPendingActivities() {
		switch {
		case pending.GetActivityId() != a.ID:
		case pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_STARTED:
			return Started, pending
		default:
			return Scheduled, pending
		}
	}
	if run.GetPendingWorkflowTask() != nil {
		return Awaited, nil
	}
	return Absent, nil
}

// Beat reports whether the activity took a heartbeat.
func (a Activity) Beat(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	return a.Client.RecordActivityHeartbeatByID(ctx, a.Namespace, a.Session, a.Run, a.ID, held) == nil
}

// beatAttempt fails if Temporal has gone on to another attempt.
func beatAttempt(ctx context.Context, c client.Client, info activity.Info) error {
	return c.RecordActivityHeartbeatWithOptions(ctx, client.RecordActivityHeartbeatOptions{
		TaskToken: info.TaskToken, Namespace: info.Namespace, WorkflowID: info.WorkflowExecution.ID, Details: []any{held},
	})
}

// Hold heartbeats for an activity that has started, from after a first wait until stop is called.
func (a Activity) Hold(ctx context.Context, wait time.Duration) (stop func()) {
	ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		for stage := Started; !stage.Gone() && pause.For(ctx, wait); {
			if stage != Started {
				stage = a.Look(ctx)
			}
			asked := time.Now()
			switch {
			case stage != Started:
				wait = soon
			case a.Beat(ctx):
				wait = HeartbeatInterval - time.Since(asked)
			default:
				stage, wait = Unseen, soon // it may be between attempts, or gone
			}
		}
	}()
	return stop
}

// Complete ends the activity, and reports whether Temporal is known to have taken
// that. An error means that nothing was sent. Any but ErrLapsed starts another attempt.
func (a Activity) Complete(ctx context.Context, call tool.Call, out tool.Output, err error) bool {
	if errors.Is(err, ErrLapsed) {
		// The result counts only if the session does not try again.
		result := tool.Unknown // another attempt may have sent the call
		if call.Unrepeatable() {
			result = tool.Unsent
		}
		out, err = tool.Output{Lapsed: true, Result: result(err)}, nil
	}
	if out.Result.Unknown {
		out.Awaits = a.key()
	}
	ctx = context.WithoutCancel(ctx)
	failed := Persist(ctx, Patience, func(ctx context.Context) error {
		return a.Client.CompleteActivityByIDWithOptions(ctx, client.CompleteActivityByIDOptions{
			Namespace: a.Namespace, WorkflowID: a.Session, RunID: a.Run, ActivityID: a.ID, Result: out, Err: err,
			ActivityType: call.Tool.ID, WorkflowType: a.WorkflowType, TaskQueue: a.TaskQueue,
		})
	})
	if failed != nil && err == nil {
		a.Late(ctx, call, out.Result)
	}
	return failed == nil
}

func (a Activity) key() string { return tool.Digest(a.Run, a.ID) }

// Late reports an answer that the activity did not take. A session ignores it
// unless it has given that activity's call up as unknown.
func (a Activity) Late(ctx context.Context, call tool.Call, r tool.Result) {
	// Another attempt may have sent a run_once call that this one did not.
	if call.Safe() || r.Unknown || r.Recorded || r.Unsent && !call.Unrepeatable() {
		return
	}
	a.Logger.Warn("A call ended after its session may have given it up",
		"session", a.Session, "tool", call.Tool.ID, "outcome", r.Outcome(), "status", r.Status, "error", r.Brief())
	// If the session has closed, the log and a run_once call's claim have the answer.
	_ = Persist(ctx, Patience, func(ctx context.Context) error {
		return a.Client.SignalWorkflow(ctx, a.Session, "", tool.SignalLate, tool.Late{Activity: a.key(), Answer: r.Late()})
	})
}
