package dispatch

import (
	"context"
	"encoding/json"
	"time"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
)

// NameSendAhead is the local activity that SendAhead serves.
const NameSendAhead = "offstage.SendAhead"

// SendAhead sends a call and answers with its permit, or with none if it sent nothing.
func (w *Worker) SendAhead(ctx context.Context, in tool.Input) (tool.Permit, error) {
	f := w.prepareAhead(ctx, in)
	if f == nil {
		return tool.Permit{}, nil
	}
	w.send(ctx, f, f.call)
	return f.permit(), nil
}

// prepareAhead gives a call a permit and a courier. It returns nil if the call had
// better wait for its activity, as a function must to run in that activity's context.
func (w *Worker) prepareAhead(ctx context.Context, in tool.Input) *flight {
	a := attempt.Of(ctx, w.Client, w.Logger)
	call, err := in.Open(w.Keys, a.Session)
	if err != nil || in.Void(a.Run) || call.Rejoins() || call.Tool.InProcess() {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	f := w.issue(a, call)
	if f == nil {
		return nil
	}
	if call.Safe() {
		time.AfterFunc(attempt.CallTimeout, f.placed) // it is not worth holding up a deploy for longer
	}
	w.dispatchCourier(f)
	return f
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

// expectNothing takes back a run's predictions.
func (w *Worker) expectNothing(run string) {
	for key := range w.predictions.Range {
		if key.(flightKey).run == run {
			w.predictions.Delete(key)
		}
	}
}

// prepareNext prepares the call that a flight's answer leads to, or returns nil.
func (w *Worker) prepareNext(f *flight, out tool.Output) *flight {
	found, ok := w.predictions.LoadAndDelete(f.flightKey)
	if !ok || f.err != nil {
		return nil
	}
	p := found.(*prediction)
	p.expiry.Stop()
	in, ok := w.predict(p.next, out, f.call)
	if !ok {
		return nil
	}
	return w.prepareAhead(f.sender, in)
}

// predict puts the answer and the next call through their stored forms, so that
// both are exactly what they would be by way of history.
func (w *Worker) predict(next tool.Prediction, out tool.Output, answered tool.Call) (in tool.Input, ok bool) {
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
	call.SealsValues = answered.SealsValues
	in, err = tool.NewInput(w.Keys, call, answered.FirstRun)
	return in, err == nil
}
