package dispatch

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/internal/engine/tool"
)

// uncollected is how long a permit waits to be used, and an answer to be collected.
const uncollected = time.Minute

type flightKey struct{ run, dispatch string }

// permit names a flight that is this worker's to send.
func (key flightKey) permit(call tool.Call) tool.Permit {
	return tool.Permit{ID: key.dispatch, Run: key.run, Tool: call.Tool.ID, Step: call.Step}
}

// flight is one dispatch of one call. It is sent at most once.
type flight struct {
	flightKey
	// issued means that it began with a permit from this worker, so no other has sent it.
	issued bool
	// placed notes that the session has reached the call.
	placed func()
	// started ends when some worker is known to have the call's ordinary activity.
	started     context.Context
	noteStarted func()
	expiry      *time.Timer

	sent   atomic.Bool
	done   chan struct{}
	result tool.Result
	err    error

	mu sync.Mutex
	// recall is set while a courier has the flight.
	recall context.CancelFunc
}

func (w *Worker) issue(run string, placed func()) *flight {
	return w.join(&flight{flightKey: flightKey{run, rand.Text()}, issued: true, placed: placed})
}

// join adds an unsent flight, or returns the one that has its key.
func (w *Worker) join(f *flight) *flight {
	f.done = make(chan struct{})
	f.started, f.noteStarted = context.WithCancel(context.Background())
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
	f.expiry.Stop()
	w.flights.CompareAndDelete(f.flightKey, f)
}

// start sends the flight, unless it has been sent.
func (f *flight) start(send func() (tool.Result, error)) {
	if f.sent.Swap(true) {
		return
	}
	f.expiry.Stop()
	go func() {
		defer func() {
			// The SDK does not guard this goroutine, and one call must not end the process.
			if p := recover(); p != nil {
				f.result = tool.Unknown(fmt.Errorf("the worker panicked with a %T", p))
			}
			f.expiry.Reset(uncollected)
			close(f.done)
		}()
		f.result, f.err = send()
	}()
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
	w.stopped.Store(true)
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
