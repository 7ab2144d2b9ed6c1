package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Worker is the part of dispatch that runs outside workflows. A replayer needs none.
type Worker struct {
	Keys   *seal.Keys
	Client client.Client
	Logger *slog.Logger
	// Send makes a call. An error means that it sent nothing.
	Send func(context.Context, tool.Call, attempt.Grant) (tool.Result, error)

	flights     sync.Map // flightKey → *flight
	predictions sync.Map // flightKey → *prediction
	timings     sync.Map // timingKey → about how long the tool takes

	// mu orders issuing permits and starting couriers against stopping.
	mu       sync.Mutex
	stopping bool
	// unplaced counts the permits whose calls the session has yet to reach.
	unplaced sync.WaitGroup
	couriers sync.WaitGroup
	// stopped means that this worker will schedule no more activities.
	stopped atomic.Bool
}

// Serve is the body of a call's activity, local or ordinary.
func (w *Worker) Serve(ctx context.Context, in tool.Input, call tool.Call) (tool.Output, error) {
	info, act := activity.GetInfo(ctx), attempt.Of(ctx, w.Client, w.Logger)
	hasPermit := in.Permit.Run == act.Run // a reset voids it
	f, here := w.find(flightKey{act.Run, call.Dispatch})
	if here {
		f.placed()
	}
	switch {
	case info.IsLocalActivity && here:
		return w.waitBriefly(ctx, f, in, call), nil
	case info.IsLocalActivity && (hasPermit || !call.Safe()):
		return tool.Output{Pending: true, Permit: in.Permit}, nil
	case info.IsLocalActivity:
		act.ID = call.Dispatch
		return w.waitBriefly(ctx, w.join(newFlight(act, call)), in, call), nil
	case here && hasPermit:
		if info.Attempt == 1 { // or else an earlier attempt may be about to give the call up
			f.grant.Lease.Serve(ctx, w.Client)
		}
		w.send(ctx, f, call)
		f.noteStarted()
		w.dispatchCourier(f)
		return tool.Output{}, activity.ErrResultPending
	case hasPermit && info.Attempt == 1 && !in.Stray:
		// The holder completes this activity, or else falls silent and it is retried.
		return tool.Output{}, activity.ErrResultPending
	}
	return w.wait(ctx, act, call, hasPermit)
}

// send starts a flight, unless it has been started. Only the call's own timeout stops it.
func (w *Worker) send(ctx context.Context, f *flight, call tool.Call) {
	ctx = context.WithoutCancel(ctx)
	f.start(func() (tool.Result, error) {
		f.sender = ctx
		began := time.Now()
		r, err := w.Send(ctx, call, f.grant)
		if !r.Recorded && !f.grant.InDoubt && err == nil {
			w.noteTiming(call.Tool, time.Since(began))
		}
		return r, err
	})
}

// output is the answer of a flight that is done.
func (w *Worker) output(f *flight) tool.Output {
	out := f.call.Output(w.Keys, f.result)
	out.Quick = len(w.Quick(f.call.Tool)) > 0
	return out
}

// wait serves an ordinary activity whose call has no flight here.
func (w *Worker) wait(ctx context.Context, act attempt.Activity, call tool.Call, hasPermit bool) (tool.Output, error) {
	grant, stop, err := act.Begin(ctx, call, hasPermit)
	if err != nil {
		return tool.Output{}, err
	}
	f := newFlight(act, call)
	f.dispatch, f.grant = call.Dispatch, grant
	w.send(ctx, f, call)
	// A task needs a running worker to finish, so a stopping one hands it over.
	var stopping <-chan struct{}
	if call.Rejoins() {
		stopping = activity.GetWorkerStopChannel(ctx)
	}
	select {
	case <-f.done:
		stop()
	case <-stopping:
		stop()
		return tool.Output{}, attempt.ErrWorkerLost
	}
	if _, predicted := w.predictions.Load(f.flightKey); predicted && f.err == nil {
		w.deliver(f)
		return tool.Output{}, activity.ErrResultPending
	}
	return act.End(ctx, call, w.output(f), f.err)
}

// waitBriefly serves a local activity, during which the session cannot answer
// queries. A call that outlasts the wait goes on, under a permit.
func (w *Worker) waitBriefly(ctx context.Context, f *flight, in tool.Input, call tool.Call) tool.Output {
	began := time.Now()
	f.grant.Lease.InTask(in.Task)
	if !call.ReadOnly() && !f.sent.Load() && !f.grant.Lease.Holds() {
		// The workflow task may have been given to another worker. If not, it schedules an activity.
		if f.issued {
			w.dispatchCourier(f)
		} else {
			w.drop(f)
		}
		return tool.Output{Pending: true, Permit: in.Permit}
	}
	w.send(ctx, f, call)
	select {
	case <-f.done:
		if f.err != nil {
			break // only an ordinary activity is retried
		}
		f.recallCourier()
		// If this workflow task is lost, a call that is not safe is collected again, or delivered.
		if call.Safe() {
			w.drop(f)
		} else {
			f.collected.Store(true)
			w.standBy(f)
		}
		out := w.output(f)
		out.Shown, out.Waited = in.Shown, time.Since(began)
		return out
	case <-time.After(in.Wait):
	}
	w.dispatchCourier(f)
	return tool.Output{Pending: true, Permit: f.permit(), Waited: time.Since(began)}
}
