package dispatch

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
)

// uncollected is how long a permit waits to be used, and an answer to be collected.
const uncollected = time.Minute

type flightKey struct{ run, dispatch string }

// flight is one dispatch of one call. It is sent at most once.
type flight struct {
	flightKey
	call     tool.Call
	activity attempt.Activity
	grant    attempt.Grant
	born     time.Time
	// issued means that it began with a permit from this worker, so no other has sent it.
	issued bool
	// placed notes that the session has reached the call.
	placed func()
	// decided means that a session with no workflow task will not come to ask for the call.
	decided atomic.Bool
	// collected means that a local activity has had the answer, so there is seldom an ordinary one.
	collected atomic.Bool
	// started ends when some worker is known to have the call's ordinary activity.
	started     context.Context
	noteStarted func()
	// expiry is nil for a flight that one activity keeps to itself.
	expiry *time.Timer

	sent atomic.Bool
	done chan struct{}
	// sender is the context of the activity that it left from.
	sender context.Context
	result tool.Result
	err    error

	mu sync.Mutex
	// recall is set while a courier has the flight.
	recall  context.CancelFunc
	standBy *time.Timer
}

// newFlight returns an unsent flight, which has the id of its activity.
func newFlight(a attempt.Activity, call tool.Call) *flight {
	f := &flight{
		flightKey: flightKey{a.Run, a.ID}, call: call, activity: a, grant: attempt.Grant{Lease: new(attempt.Lease)},
		born: time.Now(), placed: func() {}, done: make(chan struct{}),
	}
	f.started, f.noteStarted = context.WithCancel(context.Background())
	return f
}

func (f *flight) permit() tool.Permit {
	return tool.Permit{ID: f.dispatch, Run: f.run, Tool: f.call.Tool.ID, Step: f.call.Step, Fingerprint: f.call.Fingerprint}
}

// issue gives a call a permit and a flight. A stopping worker gives none, and returns nil. w.mu is held.
func (w *Worker) issue(a attempt.Activity, call tool.Call) *flight {
	if w.stopping {
		return nil
	}
	a.ID = rand.Text()
	call.Dispatch = a.ID
	f := newFlight(a, call)
	w.unplaced.Add(1)
	f.issued, f.placed = true, sync.OnceFunc(w.unplaced.Done)
	context.AfterFunc(f.started, f.placed)
	return w.join(f)
}

// permitInLane issues the permit that a session is about to store, or none.
func (w *Worker) permitInLane(a attempt.Activity, call tool.Call) tool.Permit {
	a.Client, a.Logger, call.Predict = w.Client, w.Logger, nil
	w.mu.Lock()
	defer w.mu.Unlock()
	f := w.issue(a, call)
	if f == nil {
		return tool.Permit{}
	}
	w.standBy(f)
	return f.permit()
}

// join adds an unsent flight, or returns the one that has its key.
func (w *Worker) join(f *flight) *flight {
	f.expiry = time.AfterFunc(uncollected, func() { w.flights.CompareAndDelete(f.flightKey, f) })
	if earlier, ok := w.flights.LoadOrStore(f.flightKey, f); ok {
		f.expiry.Stop()
		return earlier.(*flight)
	}
	return f
}

func (w *Worker) find(key flightKey) (*flight, bool) {
	f, ok := w.flights.Load(key)
	found, _ := f.(*flight)
	return found, ok
}

// drop forgets a flight that is done.
func (w *Worker) drop(f *flight) {
	if w.flights.CompareAndDelete(f.flightKey, f) {
		f.expiry.Stop()
	}
}

// start sends the flight, unless it has been sent.
func (f *flight) start(send func() (tool.Result, error)) {
	if f.sent.Swap(true) {
		return
	}
	if f.expiry != nil {
		f.expiry.Stop()
	}
	go func() {
		defer func() {
			// The SDK does not guard this goroutine, and one call must not end the process.
			if p := recover(); p != nil {
				f.result = tool.Unknown(fmt.Errorf("the worker panicked with a %T", p))
			}
			if f.expiry != nil {
				f.expiry.Reset(uncollected)
			}
			close(f.done)
		}()
		f.result, f.err = send()
	}()
}

// lapse sees to it that the flight is never sent, unless it has been.
func (f *flight) lapse() {
	f.start(func() (tool.Result, error) { return tool.Unsent(attempt.ErrLapsed), attempt.ErrLapsed })
}

// Stop calls stopWorker, which stops the Temporal worker, and gives the calls
// in flight until patience runs out to reach their sessions.
func (w *Worker) Stop(stopWorker func(), patience time.Duration) {
	deadline := time.Now().Add(patience)
	w.mu.Lock()
	w.stopping = true
	w.mu.Unlock()
	// This may be the only worker, and an answer needs an activity to be stored in.
	waitFor(&w.unplaced, patience)
	stopWorker()
	w.mu.Lock()
	w.stopped.Store(true)
	w.mu.Unlock()
	waitFor(&w.couriers, time.Until(deadline))
}

func waitFor(group *sync.WaitGroup, atMost time.Duration) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(atMost):
	}
}
