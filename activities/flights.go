package activities

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/offstage/offstage/internal/tool"
)

// uncollected is how long a permit waits to be used, and an answer to be collected.
const uncollected = time.Minute

// Flights are the calls that one worker has sent, or holds the Permit for. Its
// sessions and its activities share it. The zero value is ready for use.
type Flights struct {
	byKey     sync.Map // flightKey → *flight
	foresight sync.Map // flightKey → *foresight

	// mu orders looking ahead against stopping.
	mu       sync.Mutex
	stopping bool
	// unplaced counts the calls that were sent ahead and have no activity yet.
	unplaced sync.WaitGroup
	couriers sync.WaitGroup
	// stopped means that this worker will schedule no more activities.
	stopped atomic.Bool
}

type flightKey struct{ run, dispatch string }

// permit names a flight that is this worker's to send.
func (key flightKey) permit(call tool.Call) Permit {
	return Permit{ID: key.dispatch, Run: key.run, Tool: call.Tool.ID, Site: call.Site}
}

// flight is one dispatch of one call. It is sent at most once.
type flight struct {
	flightKey
	// issued means that it began with a permit from this worker, so no other has sent it.
	issued bool
	// placed notes that the session has reached the call.
	placed func()
	// started ends when some worker is known to have the call's regular activity.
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

// Issue returns a new Permit for a call. This worker holds it.
func (fs *Flights) Issue(run string, call tool.Call) Permit {
	return fs.issue(run, func() {}).permit(call)
}

// Holds reports whether this worker holds a permit.
func (fs *Flights) Holds(p Permit) bool {
	_, ok := fs.find(flightKey{p.Run, p.ID})
	return ok
}

func (fs *Flights) issue(run string, placed func()) *flight {
	return fs.join(&flight{flightKey: flightKey{run, rand.Text()}, issued: true, placed: placed})
}

// join adds an unsent flight, or returns the one that has its key.
func (fs *Flights) join(f *flight) *flight {
	f.done = make(chan struct{})
	f.started, f.noteStarted = context.WithCancel(context.Background())
	f.expiry = time.AfterFunc(uncollected, func() { fs.byKey.CompareAndDelete(f.flightKey, f) })
	if earlier, ok := fs.byKey.LoadOrStore(f.flightKey, f); ok {
		f.expiry.Stop()
		return earlier.(*flight)
	}
	return f
}

func (fs *Flights) find(key flightKey) (*flight, bool) {
	f, ok := fs.byKey.Load(key)
	found, _ := f.(*flight)
	return found, ok
}

// drop forgets a flight that is done.
func (fs *Flights) drop(f *flight) {
	f.expiry.Stop()
	fs.byKey.CompareAndDelete(f.flightKey, f)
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
func (fs *Flights) Stop(stopWorker func(), patience time.Duration) {
	deadline := time.Now().Add(patience)
	fs.mu.Lock()
	fs.stopping = true
	fs.mu.Unlock()
	// This may be the only worker, and an answer needs an activity to be stored in.
	waitFor(&fs.unplaced, patience)
	stopWorker()
	fs.stopped.Store(true)
	waitFor(&fs.couriers, time.Until(deadline))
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
