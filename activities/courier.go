package activities

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
)

// A call with a ticket may leave before its activity exists, and Temporal may
// give that activity to any worker. So the ticket's holder heartbeats and
// completes it by its id, which is the ticket's. That is the courier's job.

// deliveryPatience is how long an answer waits for its activity, or for Temporal.
const deliveryPatience = uncollected * 3 / 4

// dispatchCourier has a flight delivered once it is done, unless it has a courier.
func (a *Activities) dispatchCourier(ctx context.Context, f *flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recall != nil {
		return
	}
	ctx, f.recall = context.WithCancel(context.WithoutCancel(ctx))
	info := activity.GetInfo(ctx)
	a.Flights.couriers.Go(func() {
		defer f.placed()
		defer func() {
			// The SDK does not guard this goroutine. The activity times out, and is retried.
			if p := recover(); p != nil {
				activity.GetLogger(ctx).Error("The worker panicked while delivering an answer", "Type", fmt.Sprintf("%T", p))
			}
		}()
		defer every(HeartbeatInterval, func() {
			if a.look(ctx, f) == started {
				// If this is lost, the next one may not be.
				_ = a.Client.RecordActivityHeartbeatByID(ctx, info.Namespace, info.WorkflowExecution.ID, f.run, f.dispatch)
			}
		})()
		<-f.done
		if a.awaitActivity(ctx, f) {
			a.deliver(ctx, f, f.dispatch)
		}
		if ctx.Err() == nil {
			f.recallCourier()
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
// in memory, and with that the task of an update in stage.
func (a *Activities) look(ctx context.Context, f *flight) stage {
	if f.started.Err() != nil {
		return started
	}
	run, err := a.Client.DescribeWorkflowExecution(ctx, activity.GetInfo(ctx).WorkflowExecution.ID, f.run)
	if isNotFound(err) || run.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		return runOver
	}
	for _, pending := range run.GetPendingActivities() {
		if pending.GetActivityId() != f.dispatch {
			continue
		}
		if f.placed(); pending.GetState() != enumspb.PENDING_ACTIVITY_STATE_STARTED {
			return scheduled
		}
		f.noteStarted()
		return started
	}
	return notScheduled
}

// awaitActivity reports whether the flight's activity is there to be completed.
// It lets a worker start the activity first, unless there may be none left to.
func (a *Activities) awaitActivity(ctx context.Context, f *flight) bool {
	deadline := time.Now().Add(deliveryPatience)
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, HeartbeatInterval/4) {
		lastLook := a.Flights.stopped.Load() || time.Now().After(deadline)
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

// deliver completes an activity with a flight's answer, and sends the next call ahead.
func (a *Activities) deliver(ctx context.Context, f *flight, activityID string) {
	if f.err != nil {
		a.Flights.drop(f) // nothing was sent, so the next attempt starts afresh
	}
	out := sealResult(a.Keys, f.result)
	next, atOnce := a.lookAhead(ctx, f, out)
	if next != nil {
		if out.Ticket = next.ticket; atOnce {
			a.sendEarly(ctx, next)
		}
	}
	info := activity.GetInfo(ctx)
	stored := persist(ctx, deliveryPatience, func(ctx context.Context) error {
		return a.Client.CompleteActivityByID(ctx, info.Namespace, info.WorkflowExecution.ID, f.run, activityID, out, f.err)
	}) == nil
	if stored {
		a.Flights.drop(f)
	}
	switch {
	case next == nil:
	case !stored:
		next.flight.placed() // if it was stored after all, the next activity sends the call
	case !atOnce:
		a.sendEarly(ctx, next) // history holds its ticket, and the answer that led to it
	}
}
