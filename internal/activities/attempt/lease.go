package attempt

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
)

// LeaseTime is the longest that a write may leave after its holder has lost the call.
const LeaseTime = 1500 * time.Millisecond

// ErrLapsed is why a holder did not send its call.
var ErrLapsed = errors.New("the worker was out of touch with Temporal when the call was due")

// Lease says until when a write may leave. The zero value has lapsed.
type Lease struct {
	mu    sync.Mutex
	until time.Time
	// renew succeeds only while Temporal is at the attempt that this worker serves.
	renew func(context.Context) error
}

// Passed reports whether either clock is past t. The monotonic one stands still while
// a machine is suspended, and the wall clock can be set back.
func Passed(t time.Time) bool {
	now := time.Now()
	return !now.Before(t) || !now.Round(0).Before(t.Round(0))
}

// Confirmed notes that Temporal accepted a request which was made after asked.
func (l *Lease) Confirmed(asked time.Time) { l.extend(asked.Add(LeaseTime)) }

// Started notes a task that Temporal began at a time by its own clock, and will take
// back after timeout. When the task arrived says nothing: it may have lain in a socket.
func (l *Lease) Started(at time.Time, timeout time.Duration) {
	now := time.Now()
	if age := now.Sub(at.Round(0)); age > -LeaseTime { // or else the two clocks disagree
		l.extend(now.Add(min(LeaseTime, timeout/2) - max(age, 0)))
	}
}

// Serve notes the ordinary activity that ctx belongs to, by which the lease can be renewed.
func (l *Lease) Serve(ctx context.Context, c client.Client) {
	info := activity.GetInfo(ctx)
	l.Started(info.StartedTime, info.HeartbeatTimeout)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renew = func(ctx context.Context) error { return beatAttempt(ctx, c, info) }
}

func (l *Lease) extend(until time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until.After(l.until) {
		l.until = until
	}
}

// Holds reports whether a write may leave now.
func (l *Lease) Holds() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !Passed(l.until)
}

// Check is ErrLapsed unless the lease holds, or one heartbeat renews it.
func (l *Lease) Check(ctx context.Context) error {
	l.mu.Lock()
	renew := l.renew
	l.mu.Unlock()
	if !l.Holds() && renew != nil {
		ctx, cancel := context.WithTimeout(ctx, 2*LeaseTime) // the SDK gives a request half
		defer cancel()
		if asked := time.Now(); renew(ctx) == nil {
			l.Confirmed(asked)
		}
	}
	if !l.Holds() {
		return ErrLapsed
	}
	return nil
}
