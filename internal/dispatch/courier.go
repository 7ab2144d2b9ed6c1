package dispatch

import (
	"context"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/activities/attempt"
)

// deliveryPatience is how long a courier waits for an activity, or for Temporal.
const deliveryPatience = uncollected * 3 / 4

// dispatchCourier gives a flight a courier, unless it has one.
func (w *Worker) dispatchCourier(ctx context.Context, o outgoing) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.recall != nil {
		return
	}
	ctx, o.recall = context.WithCancel(context.WithoutCancel(ctx))
	w.couriers.Go(func() {
		defer o.placed()
		defer func() {
			// The SDK does not guard this goroutine. The activity times out, and is retried.
			if p := recover(); p != nil {
				activity.GetLogger(ctx).Error("The worker panicked while delivering an answer", "Type", fmt.Sprintf("%T", p))
			}
		}()
		if w.awaitAnswer(ctx, o) && w.awaitActivity(ctx, o.flight) {
			w.deliver(ctx, o, o.dispatch)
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
func (w *Worker) awaitAnswer(ctx context.Context, o outgoing) bool {
	deadline := time.Now().Add(deliveryPatience)
	for tick := time.Tick(attempt.HeartbeatInterval); ; {
		select {
		case <-o.done:
			return true
		case <-tick:
		}
		lastLook := w.lastLook(deadline)
		switch found := w.look(ctx, o.flight); {
		case found == started:
			w.send(ctx, o) // in case word that its permit was stored never came
			w.beat(ctx, o.flight)
		case (found == runOver || lastLook) && !o.sent.Load():
			return false
		}
	}
}

// awaitActivity reports whether the flight's activity is there to be completed.
// It lets a worker start the activity first, unless there may be none left to.
func (w *Worker) awaitActivity(ctx context.Context, f *flight) bool {
	deadline := time.Now().Add(deliveryPatience)
	for wait := 2 * time.Millisecond; ; wait = min(2*wait, attempt.HeartbeatInterval/4) {
		lastLook := w.lastLook(deadline)
		if found := w.look(ctx, f); found >= started || lastLook {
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

func (w *Worker) lastLook(deadline time.Time) bool {
	return w.stopped.Load() || time.Now().After(deadline)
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

// look finds a flight's activity.
func (w *Worker) look(ctx context.Context, f *flight) stage {
	if f.started.Err() != nil {
		return started
	}
	brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), attempt.HeartbeatInterval/2)
	defer cancel()
	run, err := w.Client.DescribeWorkflowExecution(brief, activity.GetInfo(ctx).WorkflowExecution.ID, f.run)
	if attempt.NotFound(err) || run.GetWorkflowExecutionInfo().GetCloseTime() != nil {
		return runOver
	}
	found := notScheduled
	if err != nil && w.beat(ctx, f) { // a busy cluster refuses the look first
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
func (w *Worker) beat(ctx context.Context, f *flight) bool {
	ctx, cancel := context.WithTimeout(ctx, attempt.HeartbeatTimeout)
	defer cancel()
	info := activity.GetInfo(ctx)
	return w.Client.RecordActivityHeartbeatByID(ctx, info.Namespace, info.WorkflowExecution.ID, f.run, f.dispatch) == nil
}

// deliver completes an activity with a flight's answer, and sends the next call ahead.
func (w *Worker) deliver(ctx context.Context, o outgoing, activityID string) {
	if o.err != nil {
		w.drop(o.flight) // nothing was sent, so the next attempt starts afresh
	}
	out := w.output(o)
	next, ahead := w.prepareNext(ctx, o, out)
	if ahead {
		out.Next = next.permit(next.call)
		// A crash can do no more to these two than repeat them.
		if o.call.Safe() && next.call.ReadOnly() {
			w.send(ctx, next)
		}
	}
	info := activity.GetInfo(ctx)
	err := attempt.Persist(ctx, deliveryPatience, func(ctx context.Context) error {
		return w.Client.CompleteActivityByIDWithOptions(ctx, client.CompleteActivityByIDOptions{
			Namespace: info.Namespace, WorkflowID: info.WorkflowExecution.ID, RunID: o.run, ActivityID: activityID, Result: out, Err: o.err,
			// A payload codec may depend on these.
			ActivityType: o.call.Tool.ID, WorkflowType: info.WorkflowType.Name, TaskQueue: info.TaskQueue,
		})
	})
	if err != nil {
		return // if it was stored after all, the next call's courier finds that out
	}
	w.drop(o.flight)
	if ahead {
		w.send(ctx, next) // history holds its permit, and the answer that led to it
	}
}
