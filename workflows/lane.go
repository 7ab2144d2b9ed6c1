package workflows

import (
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/internal/tool"
)

// laneBudget is how long calls may, together, keep the session from answering a query.
const laneBudget = activities.Quick

// storesAnswer is how the Temporal UI describes a commit that follows a call.
const storesAnswer = "stores the last call's answer"

// lane is the state of the short lane, where a call is a local activity. That
// costs no write, but holds up queries, and is lost if its workflow task is.
type lane struct {
	// quick lists the tools that may take it: those whose last call was quick, in
	// this session or else on the worker that started it.
	quick []string
	// The rest is about one workflow task.
	task  int64
	spent time.Duration
	// used means that the task holds an answer, and irreplaceable that the call
	// must not be sent again.
	used, irreplaceable bool
}

func (l *lane) note(call tool.Call, r tool.Result) {
	if r.Unsent || call.Once != nil { // whose time leaves out the claim
		return
	}
	l.quick = slices.DeleteFunc(l.quick, func(id string) bool { return id == call.Tool.ID })
	if time.Duration(r.MS)*time.Millisecond < activities.Quick && !r.Unknown {
		l.quick = append(l.quick, call.Tool.ID)
	}
}

// laneNow returns the lane as it is in the current workflow task.
func (s *session) laneNow() *lane {
	if s.lane.task != s.task() {
		s.lane = lane{quick: s.lane.quick, task: s.task()}
	}
	return &s.lane
}

// shortLane answers Pending if the call is for a regular activity to make or finish.
func (s *session) shortLane(call tool.Call, summary string, in activities.ToolInput) activities.ToolOutput {
	l := s.laneNow()
	in.Wait = laneBudget - l.spent // taken now, as a commit would be wasted if it used up the budget
	// A listing comes from the worker's cache. A task outlives the worker that starts it.
	quick := call.Tool.ID == tool.ListID || slices.Contains(l.quick, call.Tool.ID)
	if !quick || in.Wait <= 0 || call.Tool.TaskQueue != "" {
		return activities.ToolOutput{Pending: true, Permit: in.Permit}
	}
	// Before a call leaves, history must hold the permit that keeps it from being
	// repeated, and the answer of any earlier call that cannot be.
	switch {
	case in.Permit.ID != "":
	case !call.Repeatable():
		in.Permit = s.issuePermit(call)
		s.commit("stores the permit for " + call.Tool.ID)
	case l.irreplaceable:
		s.commit(storesAnswer)
	}

	var out activities.ToolOutput
	if err := s.local(call.Tool.ID, summary, localArgs{in}).Get(s.ctx, &out); err != nil {
		return activities.ToolOutput{Pending: true, Permit: in.Permit}
	}
	l = s.laneNow()
	l.spent, l.used, l.irreplaceable = l.spent+out.Waited, true, !call.Repeatable()
	return out
}

// local makes one attempt at a local activity.
func (s *session) local(name, summary string, in any) workflow.Future {
	return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(s.ctx, workflow.LocalActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumAttempts: 1},
	}), name, in)
}

func (s *session) issuePermit(call tool.Call) (p activities.Permit) {
	waitForAnotherWorker(workflow.SideEffectWithOptions(s.ctx, workflow.SideEffectOptions{Summary: "permit for " + call.Tool.ID}, func(workflow.Context) any {
		//workflowcheck:ignore this is a side effect
		return s.Flights.Issue(s.runID(), call)
	}).Get(&p))
	return p
}

// commit stores the current workflow task and goes on in the next, for one write.
//
// Temporal has no command for that. But it settles at once an activity that is
// cancelled before it starts, and hands the task that says so straight back.
func (s *session) commit(summary string) {
	spent, began := s.laneNow().spent, workflow.Now(s.ctx)
	ctx, cancel := workflow.WithCancel(workflow.WithActivityOptions(s.ctx, workflow.ActivityOptions{
		Summary: summary, StartToCloseTimeout: time.Minute, WaitForCancellation: true,
	}))
	never := workflow.ExecuteActivity(ctx, activities.NameCommit)
	cancel()
	_ = never.Get(s.ctx, nil) // it is cancelled
	// Queries wait through both tasks, so the two share a budget.
	s.laneNow().spent = max(spent, workflow.Now(s.ctx).Sub(began))
}

// localArgs hands a ToolInput to the dynamic activity. The SDK passes a local
// activity's arguments as they are, so they must be converter.EncodedValues already.
type localArgs struct{ in activities.ToolInput }

func (localArgs) HasValues() bool { return true }

func (a localArgs) Get(into ...any) error {
	*into[0].(*activities.ToolInput) = a.in
	return nil
}
