package dispatch

import (
	"context"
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
	// Send makes a call. inDoubt means that another worker may have sent it.
	Send func(ctx context.Context, call tool.Call, inDoubt bool) (tool.Result, error)

	flights     sync.Map // flightKey → *flight
	predictions sync.Map // flightKey → *prediction
	timings     sync.Map // timingKey → about how long the tool takes

	// mu orders sending ahead against stopping.
	mu       sync.Mutex
	stopping bool
	// unplaced counts the calls that were sent ahead and have no activity yet.
	unplaced sync.WaitGroup
	couriers sync.WaitGroup
	// stopped means that this worker will schedule no more activities.
	stopped atomic.Bool
}

// outgoing is a flight together with what it is to send.
type outgoing struct {
	*flight
	call    tool.Call
	inDoubt bool
}

// Serve is the body of a call's activity, local or ordinary. Only the holder of its
// permit, or else an ordinary activity's first attempt, knows that the call has not left.
func (w *Worker) Serve(ctx context.Context, in tool.Input, call tool.Call) (tool.Output, error) {
	info := activity.GetInfo(ctx)
	key := flightKey{info.WorkflowExecution.RunID, call.Dispatch}
	hasPermit := in.Permit.Run == key.run // a reset voids it

	f, here := w.find(key)
	switch {
	case here:
		f.placed()
	case info.IsLocalActivity && (hasPermit || !call.Safe()):
		return tool.Output{Pending: true, Permit: in.Permit}, nil
	case hasPermit && info.Attempt == 1:
		// The holder completes this activity, or else falls silent and it is retried.
		return tool.Output{}, activity.ErrResultPending
	default:
		f = w.join(&flight{flightKey: key, placed: func() {}})
	}
	o := outgoing{flight: f, call: call, inDoubt: !f.issued && info.Attempt > 1}
	w.send(ctx, o)
	if info.IsLocalActivity {
		return w.waitBriefly(ctx, o, in), nil
	}
	f.noteStarted()
	if hasPermit {
		w.dispatchCourier(ctx, o)
		return tool.Output{}, activity.ErrResultPending
	}
	return w.wait(ctx, o)
}

// send starts a flight, unless it has been started. Only the call's own timeout stops it.
func (w *Worker) send(ctx context.Context, o outgoing) {
	o.start(func() (tool.Result, error) {
		began := time.Now()
		r, err := w.Send(context.WithoutCancel(ctx), o.call, o.inDoubt)
		if !r.Recorded && !o.inDoubt {
			w.noteTiming(o.call.Tool, time.Since(began))
		}
		return r, err
	})
}

// output is the answer of a flight that is done.
func (w *Worker) output(o outgoing) tool.Output {
	out := tool.NewOutput(w.Keys, o.result)
	out.Quick = len(w.Quick(o.call.Tool)) > 0
	return out
}

// wait serves an ordinary activity whose call has no permit.
func (w *Worker) wait(ctx context.Context, o outgoing) (tool.Output, error) {
	// A task needs a running worker to finish, so a stopping one hands it over.
	var stopping <-chan struct{}
	if o.call.Rejoins() {
		stopping = activity.GetWorkerStopChannel(ctx)
	}
	defer attempt.Heartbeat(ctx)()
	select {
	case <-o.done:
	case <-stopping:
		return tool.Output{}, attempt.ErrWorkerLost
	}
	if _, predicted := w.predictions.Load(o.flightKey); predicted {
		w.deliver(context.WithoutCancel(ctx), o, activity.GetInfo(ctx).ActivityID)
		return tool.Output{}, activity.ErrResultPending
	}
	// This answer may never reach Temporal, as when the server restarts. That of a
	// call which is not safe is kept for the next attempt to collect.
	if o.err != nil || ctx.Err() == nil && o.call.Safe() {
		w.drop(o.flight)
	}
	return w.output(o), o.err
}

// waitBriefly serves a local activity, during which the session cannot answer
// queries. A call that outlasts the wait goes on, under a permit.
func (w *Worker) waitBriefly(ctx context.Context, o outgoing, in tool.Input) tool.Output {
	began := time.Now()
	select {
	case <-o.done:
		if o.err != nil {
			break // only an ordinary activity is retried
		}
		o.recallCourier()
		// If this workflow task fails, a call with a permit is collected again.
		if !o.issued {
			w.drop(o.flight)
		}
		out := w.output(o)
		out.Request, out.Waited = in.Request, time.Since(began)
		return out
	case <-time.After(in.Wait):
	}
	w.dispatchCourier(ctx, o)
	return tool.Output{Pending: true, Permit: o.permit(o.call), Waited: time.Since(began)}
}
