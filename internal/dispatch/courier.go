package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/offstage/offstage/internal/activities/attempt"
)

// standBy gives a flight a courier soon, unless its session has been heard from by
// then. It is for a flight whose fate rests on a workflow task that may be lost.
func (w *Worker) standBy(f *flight) {
	f.recallStandBy()
	f.decided.Store(true)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.standBy = time.AfterFunc(attempt.HeartbeatInterval, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.stopped.Load() {
			w.dispatchCourier(f)
		}
	})
}

func (f *flight) recallStandBy() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.standBy != nil {
		f.standBy.Stop()
	}
}

// stored notes that history holds the answer which a flight gave in the short lane.
func (w *Worker) stored(key flightKey) {
	if f, ok := w.find(key); ok {
		f.recallStandBy()
		f.recallCourier()
		w.drop(f)
	}
}

// dispatchCourier gives a flight a courier, unless it has one.
func (w *Worker) dispatchCourier(f *flight) {
	f.recallStandBy()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.recall != nil {
		return
	}
	ctx, recall := context.WithCancel(context.Background())
	f.recall = recall
	w.couriers.Go(func() {
		defer f.placed()
		defer func() {
			// The SDK does not guard this goroutine. The activity times out, and is retried.
			if p := recover(); p != nil {
				w.Logger.Error("The worker panicked while delivering an answer", "type", fmt.Sprintf("%T", p))
			}
		}()
		w.awaitAnswer(ctx, f)
		switch {
		case w.awaitActivity(ctx, f):
			w.deliver(f)
		case ctx.Err() == nil && attempt.Passed(f.born.Add(attempt.WatchTime)):
			f.activity.Late(ctx, f.call, f.result) // its activity may have come and gone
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

// awaitAnswer keeps the flight's activity alive until the flight is done. A courier
// has no lease to send by, so a flight that the session has left unsent lapses.
func (w *Worker) awaitAnswer(ctx context.Context, f *flight) {
	deadline := time.Now().Add(attempt.Patience)
	for wait := attempt.HeartbeatInterval - time.Since(f.born); ; wait = attempt.HeartbeatInterval / 2 {
		select {
		case <-f.done:
			return
		case <-time.After(wait):
		}
		lastLook := w.lastLook(deadline)
		found := f.look(ctx)
		if found == attempt.Started || f.over(found) || lastLook {
			f.lapse()
		}
		if found == attempt.Started {
			defer f.activity.Hold(ctx, 0)()
		}
		if found == attempt.Started || found == attempt.RunOver {
			<-f.done
			return
		}
	}
}

// awaitActivity reports whether the flight's activity is there to be completed.
// It lets a worker start the activity first, unless there may be none left to.
func (w *Worker) awaitActivity(ctx context.Context, f *flight) bool {
	deadline := time.Now().Add(attempt.Patience)
	for wait := 2 * time.Millisecond; ctx.Err() == nil; wait = min(2*wait, attempt.HeartbeatInterval/4) {
		lastLook := w.lastLook(deadline)
		if found := f.look(ctx); found == attempt.Started || f.over(found) || lastLook {
			return found == attempt.Started || found == attempt.Scheduled
		}
		select {
		case <-time.After(wait):
		case <-f.started.Done():
		case <-ctx.Done():
		}
	}
	return false
}

func (w *Worker) lastLook(deadline time.Time) bool {
	return w.stopped.Load() || time.Now().After(deadline)
}

// look finds a flight's activity, unless that is known to have started.
func (f *flight) look(ctx context.Context) attempt.Stage {
	if f.started.Err() != nil {
		return attempt.Started
	}
	look := f.activity.Look
	if f.collected.Load() {
		look = f.activity.Find
	}
	found := look(context.WithoutCancel(ctx))
	if found == attempt.Started {
		f.noteStarted()
	}
	return found
}

// over reports whether the flight's activity will never come.
func (f *flight) over(found attempt.Stage) bool {
	return found == attempt.RunOver || found == attempt.Absent && f.decided.Load()
}

// deliver completes a flight's activity with its answer, and sends the next call ahead.
func (w *Worker) deliver(f *flight) {
	if f.err != nil {
		w.drop(f) // nothing was sent, so the next attempt starts afresh
	}
	out := w.output(f)
	next := w.prepareNext(f, out)
	if next != nil {
		out.Next = next.permit()
		// A crash can do no more to these two than repeat them.
		if f.call.Safe() && next.call.ReadOnly() {
			w.send(f.sender, next, next.call)
		}
	}
	asked := time.Now()
	stored := f.activity.Complete(context.Background(), f.call, out, f.err)
	if stored {
		w.drop(f)
	}
	switch {
	case next == nil:
	case stored:
		// History holds its permit, and the answer that led to it. If word of that was slow, it waits for its activity.
		if next.grant.Lease.Stored(asked); next.grant.Lease.Holds() || next.call.ReadOnly() {
			w.send(f.sender, next, next.call)
		}
	default:
		next.decided.Store(true) // if it was stored after all, its courier finds that out
	}
}
