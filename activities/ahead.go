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

// early is a call that has a ticket, and is about to be sent ahead.
type early struct {
	call     tool.Call
	firstRun string
	ticket   Ticket
	flight   *flight
}

// prepareEarly returns nil if the call had better wait for its activity.
func (a *Activities) prepareEarly(ctx context.Context, in ToolInput) *early {
	call, err := a.open(ctx, in)
	if err != nil || rejoins(call) {
		return nil
	}
	fs := a.Flights
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.stopping {
		return nil
	}
	fs.unplaced.Add(1)
	ticket, f := fs.issue(activity.GetInfo(ctx).WorkflowExecution.RunID, call.Tool.ID, sync.OnceFunc(fs.unplaced.Done))
	call.Dispatch = ticket.ID
	return &early{call, in.FirstRun, ticket, f}
}

func (a *Activities) sendEarly(ctx context.Context, e *early) {
	a.send(ctx, e.flight, e.call, e.firstRun, false)
	a.dispatchCourier(ctx, e.flight)
}

// sendAhead is NameSendAhead. It answers with no ticket if it sent nothing.
func (a *Activities) sendAhead(ctx context.Context, in ToolInput) (Ticket, error) {
	e := a.prepareEarly(ctx, in)
	if e == nil {
		return Ticket{}, nil
	}
	a.sendEarly(ctx, e)
	return e.ticket, nil
}

// foresight is what a session has told its worker about the call after one.
type foresight struct {
	see      tool.Foresight
	firstRun string
	// repeatable is true if the first call may be sent again.
	repeatable bool
	expiry     *time.Timer
}

// Foresee lets this worker, if it is the one to get call's answer, send the next
// call without waiting for the session to ask.
func (fs *Flights) Foresee(run string, in ToolInput, call tool.Call) {
	key := flightKey{run, in.dispatch()}
	s := &foresight{see: call.Foresee(), firstRun: in.FirstRun, repeatable: call.Repeatable()}
	s.expiry = time.AfterFunc(call.Tool.Timeout.Duration()+HeartbeatTimeout, func() { fs.foresight.CompareAndDelete(key, s) })
	fs.foresight.Store(key, s)
}

func (fs *Flights) foreseen(f *flight) bool {
	_, ok := fs.foresight.Load(f.flightKey)
	return ok
}

// lookAhead returns the call that a flight's answer leads to, or nil. atOnce
// means that it need not wait for that answer to be stored: it is a look-up,
// and a crash would only repeat the two.
func (a *Activities) lookAhead(ctx context.Context, f *flight, out ToolOutput) (next *early, atOnce bool) {
	found, ok := a.Flights.foresight.LoadAndDelete(f.flightKey)
	if !ok || f.err != nil {
		return nil, false
	}
	s := found.(*foresight)
	s.expiry.Stop()
	defer func() { _ = recover() }() // the session will meet the same panic, and report it

	// The scout must get the answer just as the session will, by way of history.
	var stored ToolOutput
	if data, err := json.Marshal(out); err != nil || json.Unmarshal(data, &stored) != nil {
		return nil, false
	}
	answer, err := stored.Open(a.Keys)
	if err != nil {
		return nil, false
	}
	call, ok := s.see(answer)
	if !ok {
		return nil, false
	}
	in, err := NewToolInput(a.Keys, call, s.firstRun)
	if err != nil {
		return nil, false
	}
	return a.prepareEarly(ctx, in), s.repeatable && call.LooksUp()
}
