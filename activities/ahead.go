package activities

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/tool"
)

// A call is sent ahead when it leaves before its activity has been scheduled.
// That changes when a request leaves, and never which.

// prepareAhead gives a call a permit and a courier, unless it had better wait for its activity.
func (a *Activities) prepareAhead(ctx context.Context, in ToolInput) (_ outgoing, ok bool) {
	call, err := a.open(ctx, in)
	if err != nil || rejoins(call) {
		return outgoing{}, false
	}
	fs := a.Flights
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.stopping {
		return outgoing{}, false
	}
	fs.unplaced.Add(1)
	f := fs.issue(activity.GetInfo(ctx).WorkflowExecution.RunID, sync.OnceFunc(fs.unplaced.Done))
	context.AfterFunc(f.started, f.placed)
	if call.Repeatable() {
		time.AfterFunc(HeartbeatTimeout, f.placed) // it is not worth holding up a deploy for longer
	}
	call.Dispatch = f.dispatch
	o := outgoing{flight: f, call: call, firstRun: in.FirstRun}
	a.dispatchCourier(ctx, o)
	return o, true
}

// sendAhead is NameSendAhead. It answers with no permit if it sent nothing.
func (a *Activities) sendAhead(ctx context.Context, in ToolInput) (Permit, error) {
	o, ok := a.prepareAhead(ctx, in)
	if !ok {
		return Permit{}, nil
	}
	a.send(ctx, o)
	return o.permit(o.call), nil
}

// foresight is what a session has told its worker about the call after one.
type foresight struct {
	see    tool.Foresight
	expiry *time.Timer
}

// Foresee lets this worker, if it is the one to get call's answer, send the next
// call without waiting for the session to ask.
func (fs *Flights) Foresee(run string, in ToolInput, call tool.Call) {
	key, s := flightKey{run, in.dispatch()}, &foresight{see: call.Foresee()}
	s.expiry = time.AfterFunc(call.Tool.Timeout.Duration()+HeartbeatTimeout, func() { fs.foresight.CompareAndDelete(key, s) })
	fs.foresight.Store(key, s)
}

func (fs *Flights) foreseen(f *flight) bool {
	_, ok := fs.foresight.Load(f.flightKey)
	return ok
}

// lookAhead prepares the call that a flight's answer leads to, if that can be known.
func (a *Activities) lookAhead(ctx context.Context, o outgoing, out ToolOutput) (next outgoing, ok bool) {
	found, ok := a.Flights.foresight.LoadAndDelete(o.flightKey)
	if !ok || o.err != nil {
		return next, false
	}
	s := found.(*foresight)
	s.expiry.Stop()
	in, ok := a.foreseenInput(s.see, out, o.firstRun)
	if !ok {
		return next, false
	}
	return a.prepareAhead(ctx, in)
}

// foreseenInput puts the answer and the next call through their stored forms, so
// that both are exactly what they would be by way of history.
func (a *Activities) foreseenInput(see tool.Foresight, out ToolOutput, firstRun string) (ToolInput, bool) {
	defer func() { _ = recover() }() // the session will meet the same panic, and report it
	var stored ToolOutput
	if data, err := json.Marshal(out); err != nil || json.Unmarshal(data, &stored) != nil {
		return ToolInput{}, false
	}
	answer, err := stored.Open(a.Keys)
	if err != nil {
		return ToolInput{}, false
	}
	call, ok := see(answer)
	if !ok {
		return ToolInput{}, false
	}
	in, err := NewToolInput(a.Keys, call, firstRun)
	return in, err == nil
}
