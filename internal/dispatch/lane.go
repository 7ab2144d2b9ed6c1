package dispatch

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
)

const (
	// nameCommit is an activity that never runs: scheduling and cancelling it ends a workflow task.
	nameCommit = "offstage.Commit"
	// storesAnswer is how the Temporal UI describes a commit that follows a call.
	storesAnswer = "stores the last call's answer"
	// laneBudget is how long calls may, together, keep the session from answering a
	// query. Histories depend on its value.
	laneBudget = 20 * time.Millisecond
)

// lane is the state of the short lane in one workflow task.
type lane struct {
	task    int
	started time.Time
	spent   time.Duration
	// used means that the task holds an answer, and unsafe that its call is not safe.
	used, unsafe bool
	// permit is that call's.
	permit tool.Permit
}

func (s *Session) laneNow() *lane {
	if task := workflow.GetInfo(s.ctx).GetCurrentHistoryLength(); s.lane.task != task {
		if p := s.lane.permit; p.ID != "" && s.worker != nil {
			//workflowcheck:ignore replay compares none of this
			s.worker.stored(flightKey{p.Run, p.ID})
		}
		s.lane = lane{task: task, started: workflow.Now(s.ctx)}
	}
	return &s.lane
}

// BeforeResetPoint stores an unsafe call's answer, which a reset to this task would otherwise undo.
func (s *Session) BeforeResetPoint() {
	if s.laneNow().unsafe {
		s.commit(storesAnswer)
	}
}

// BeforeClosing stores the answers that the task holds, and reports whether there were
// any. A signal that races with closing makes Temporal run the task again, calls and all.
func (s *Session) BeforeClosing() (stored bool) {
	if stored = s.laneNow().used; stored {
		s.commit(storesAnswer)
	}
	return stored
}

// shortLane answers Pending if the call is for an ordinary activity to make or finish.
func (s *Session) shortLane(call tool.Call, summary string, in tool.Input) tool.Output {
	l := s.laneNow()
	in.Wait = laneBudget - l.spent // taken now, as a commit would be wasted if it used up the budget
	// A listing comes from the worker's cache. A task outlives the worker that starts it.
	quick := call.Tool.ID == tool.ListID || slices.Contains(s.Quick, call.Tool.ID)
	if !quick || in.Wait <= 0 || call.Rejoins() {
		return tool.Output{Pending: true, Permit: in.Permit}
	}
	// Before a call leaves, history must hold the permit that keeps it from being
	// repeated, and the answer of any earlier call that cannot be. Before a write
	// does, it must hold all that the write was built from, or a second try could differ.
	switch {
	case in.Permit.ID != "":
	case !call.Safe():
		call.FirstRun = in.FirstRun
		in.Permit = s.issuePermit(call)
		s.commit("stores the permit for " + call.Tool.ID)
	case l.unsafe:
		s.commit(storesAnswer)
	case !call.ReadOnly() && s.version.StoresBeforeEveryWrite():
		s.commit("stores what " + call.Tool.ID + " was built from")
	}

	in.Task = tool.Task{Started: s.laneNow().started, Timeout: workflow.GetInfo(s.ctx).WorkflowTaskTimeout}
	var out tool.Output
	if err := s.local(call.Tool.ID, summary, in).Get(s.ctx, &out); err != nil {
		return tool.Output{Pending: true, Permit: in.Permit}
	}
	l = s.laneNow()
	l.spent, l.used, l.unsafe = l.spent+out.Waited, true, !call.Safe()
	if l.unsafe && !out.Pending {
		l.permit = in.Permit
	}
	return out
}

// local makes one attempt at a local activity.
func (s *Session) local(name, summary string, in tool.Input) workflow.Future {
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(s.ctx, workflow.LocalActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}), name, in)
}

func (s *Session) issuePermit(call tool.Call) (p tool.Permit) {
	err := workflow.SideEffectWithOptions(s.ctx, workflow.SideEffectOptions{Summary: "permit for " + call.Tool.ID}, func(workflow.Context) any {
		info := workflow.GetInfo(s.ctx)
		//workflowcheck:ignore this is a side effect
		return s.worker.permitInLane(attempt.Activity{
			Namespace: info.Namespace, Session: info.WorkflowExecution.ID, Run: info.WorkflowExecution.RunID,
			WorkflowType: info.WorkflowType.Name, TaskQueue: info.TaskQueueName,
		}, call)
	}).Get(&p)
	if err != nil {
		panic(err) // the task fails, and waits for a worker whose codec can read it
	}
	return p
}

// commit stores the current workflow task and goes on in the next, for one write.
func (s *Session) commit(summary string) {
	spent, began := s.laneNow().spent, workflow.Now(s.ctx)
	ctx, cancel := workflow.WithCancel(workflow.WithActivityOptions(s.ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: time.Minute, WaitForCancellation: true,
	}))
	never := workflow.ExecuteActivity(ctx, nameCommit)
	cancel()
	_ = never.Get(s.ctx, nil) // it is cancelled
	// Queries wait through both tasks, so the two share a budget.
	s.laneNow().spent = max(spent, workflow.Now(s.ctx).Sub(began))
}
