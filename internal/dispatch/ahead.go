package dispatch

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
)

// NameSendAhead is the local activity that SendAhead serves.
const NameSendAhead = "offstage.SendAhead"

// SendAhead sends a call and answers with its permit, or with none if it sent nothing.
func (w *Worker) SendAhead(ctx context.Context, in tool.Input) (tool.Permit, error) {
	o, ok := w.prepareAhead(ctx, in)
	if !ok {
		return tool.Permit{}, nil
	}
	w.send(ctx, o)
	return o.permit(o.call), nil
}

// prepareAhead gives a call a permit and a courier, unless it had better wait for its activity.
func (w *Worker) prepareAhead(ctx context.Context, in tool.Input) (_ outgoing, ok bool) {
	run := activity.GetInfo(ctx).WorkflowExecution
	call, err := in.Open(w.Keys, run.ID)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil || call.Rejoins() || w.stopping {
		return outgoing{}, false
	}
	w.unplaced.Add(1)
	f := w.issue(run.RunID, sync.OnceFunc(w.unplaced.Done))
	context.AfterFunc(f.started, f.placed)
	if call.Safe() {
		time.AfterFunc(attempt.HeartbeatTimeout, f.placed) // it is not worth holding up a deploy for longer
	}
	call.Dispatch = f.dispatch
	o := outgoing{flight: f, call: call}
	w.dispatchCourier(ctx, o)
	return o, true
}

// prediction is what a session has told its worker about the call after one.
type prediction struct {
	next   tool.Prediction
	expiry *time.Timer
}

// expect lets this worker, if it is the one to get call's answer, send the next
// call without waiting for the session to ask.
func (w *Worker) expect(key flightKey, call tool.Call) {
	p := &prediction{next: call.Predict()}
	p.expiry = time.AfterFunc(call.Tool.Timeout.Duration()+attempt.HeartbeatTimeout, func() { w.predictions.CompareAndDelete(key, p) })
	w.predictions.Store(key, p)
}

// prepareNext prepares the call that a flight's answer leads to, if that can be known.
func (w *Worker) prepareNext(ctx context.Context, o outgoing, out tool.Output) (next outgoing, ok bool) {
	found, ok := w.predictions.LoadAndDelete(o.flightKey)
	if !ok || o.err != nil {
		return next, false
	}
	p := found.(*prediction)
	p.expiry.Stop()
	in, ok := w.predict(p.next, out, o.call.FirstRun)
	if !ok {
		return next, false
	}
	return w.prepareAhead(ctx, in)
}

// predict puts the answer and the next call through their stored forms, so that
// both are exactly what they would be by way of history.
func (w *Worker) predict(next tool.Prediction, out tool.Output, firstRun string) (in tool.Input, ok bool) {
	defer func() { _ = recover() }() // the session will meet the same panic, and report it
	var stored tool.Output
	if data, err := json.Marshal(out); err != nil || json.Unmarshal(data, &stored) != nil {
		return in, false
	}
	answer, err := stored.Open(w.Keys)
	if err != nil {
		return in, false
	}
	call, ok := next(answer)
	if !ok {
		return in, false
	}
	in, err = tool.NewInput(w.Keys, call, firstRun)
	return in, err == nil
}
