package activities

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
)

// A call with a permit may leave before its activity exists, and Temporal may
// give that activity to any worker. So the permit's holder heartbeats and
// completes it by its id, which is the permit's. That is the courier's job.

// deliveryPatience is how long a courier waits for an activity, or for Temporal.
const deliveryPatience = uncollected * 3 / 4

// dispatchCourier gives a flight a courier, unless it has one.
func (a *Activities) dispatchCourier(ctx context.Context, o outgoing) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.recall != nil {
		return
	}
	ctx, o.recall = context.WithCancel(context.WithoutCancel(ctx))
	a.Flights.couriers.Go(func() {
		defer o.placed()
		defer func() {
			// The SDK does not guard this goroutine. The activity times out, and is retried.
			if p := recover(); p != nil {
				activity.GetLogger(ctx).Error("The worker panicked while delivering an answer", "Type", fmt.Sprintf("%T", p))
			}
		}()
		if a.awaitAnswer(ctx, o) && a.awaitActivity(ctx, o.flight) {
			a.deliver(ctx, o, o.dispatch)
		}
		if ctx.Err() == nil {
			o.recallCourier()
		}
	})
}

func (f *flight) recallCourier() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recall != nil {
		f.recall()
		f.recall = nil
	}
}

// awaitAnswer keeps the flight's activity alive until the flight is done. It
// reports false if the session never came to ask for the call.
func (a *Activities) awaitAnswer(ctx context.Context, o outgoing) bool {
	deadline := time.Now().Add(deliveryPatience)
	for tick := time.Tick(HeartbeatInterval); ; {
		select {
		case <-o.done:
			return true
		case <-tick:
		}
		lastLook := a.lastLook(deadline)
		switch found := a.look(ctx, o.flight); {
		case found == started:
			a.send(ctx, o) // in case word that its permit was stored never came
			a.beat(ctx, o.flight)
		case (found == runOver || lastLook) && !o.sent.Load():
			return false
		}
	}
}

// awaitActivity reports whether the flight's activity is there to be completed.
// It lets a worker start the activity first, unless there may be none left to.
func (a *Activities) awaitActivity(ctx context.Context, f *flight) bool {
	deadline := time.Now().Add(deliveryPatience)
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, HeartbeatInterval/4) {
		lastLook := a.lastLook(deadline)
		if found := a.look(ctx, f); found >= started || lastLook {
			return found == started || found == scheduled
		}
		select {
		case <-time.After(wait):
		case <-f.started.Done():
		case <-ctx.Done():
			return false
		}
	}
}

func (a *Activities) lastLook(deadline time.Time) bool {
	return a.Flights.stopped.Load() || time.Now().After(deadline)
}

// stage is how far a flight's activity has got.
type stage int

const (
	notScheduled stage = iota
	scheduled
	started
	// runOver means that it will get no further.
	runOver
)

// look finds a flight's activity. A courier looks before it acts: a request for
// an activity that is not there makes Temporal drop what it holds of the session
// in memory, and with that the task of an update in progress.
func (a *Activities) look(ctx context.Context, f *flight) stage {
	if f.started.Err() != nil {
		return started
	}
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), HeartbeatInterval/2)
	defer cancel()
	run, err := a.Client.DescribeWorkflowExecution(brief, activity.GetInfo(ctx).WorkflowExecution.ID, f.run)
	if isNotFound(err) || run.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		return runOver
	}
	found := notScheduled
	if err != nil && a.beat(ctx, f) { // a busy cluster refuses the look first
		found = started
	}
	for _, pending := range run.GetPendingActivities() {
		switch {
		case pending.GetActivityId() != f.dispatch:
		case pending.GetState() == enumspb.PENDING_ACTIVITY_STATE_STARTED:
			found = started
		default:
			found = scheduled
		}
	}
	if found == started {
		f.noteStarted()
	}
	return found
}

// beat reports whether the flight's activity took a heartbeat.
func (a *Activities) beat(ctx context.Context, f *flight) bool {
	ctx, cancel := context.WithTimeout(ctx, HeartbeatTimeout)
	defer cancel()
	info := activity.GetInfo(ctx)
	return a.Client.RecordActivityHeartbeatByID(ctx, info.Namespace, info.WorkflowExecution.ID, f.run, f.dispatch) == nil
}

// deliver completes an activity with a flight's answer, and sends the next call ahead.
func (a *Activities) deliver(ctx context.Context, o outgoing, activityID string) {
	if o.err != nil {
		a.Flights.drop(o.flight) // nothing was sent, so the next attempt starts afresh
	}
	out := sealResult(a.Keys, o.result)
	next, ahead := a.lookAhead(ctx, o, out)
	if ahead {
		out.Next = next.permit(next.call)
		// A crash can do no more to these two than repeat them.
		if o.call.Repeatable() && next.call.LooksUp() {
			a.send(ctx, next)
		}
	}
	info := activity.GetInfo(ctx)
	err := persist(ctx, deliveryPatience, func(ctx context.Context) error {
		return a.Client.CompleteActivityByIDWithOptions(ctx, client.CompleteActivityByIDOptions{
			Namespace: info.Namespace, WorkflowID: info.WorkflowExecution.ID, RunID: o.run, ActivityID: activityID, Result: out, Err: o.err,
			// A payload codec may depend on these.
			ActivityType: o.call.Tool.ID, WorkflowType: info.WorkflowType.Name, TaskQueue: info.TaskQueue,
		})
	})
	if err != nil {
		return // if it was stored after all, the next call's courier finds that out
	}
	a.Flights.drop(o.flight)
	if ahead {
		a.send(ctx, next) // history holds its permit, and the answer that led to it
	}
}
