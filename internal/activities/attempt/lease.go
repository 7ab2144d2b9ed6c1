package attempt

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/engine/tool"
)

// Each lease ends a margin before another worker could go on without its holder. None is
// shorter than that, or a Temporal that is slow to answer would let no write leave.
const (
	// LeaseTime is that of an ordinary activity, which has to time out before it is watched.
	LeaseTime = CallTimeout + briefLease
	// briefLease is that of a write whose activity may be watched from its start.
	briefLease = WatchTime - 500*time.Millisecond
)

// ErrLapsed is why a holder did not send its call.
var ErrLapsed = errors.New("the worker was out of touch with Temporal when the request was due")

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

// Stored notes that Temporal took the write's permit, in a request made after asked.
func (l *Lease) Stored(asked time.Time) { l.extend(asked.Add(briefLease)) }

// InTask notes the workflow task that the write is to leave from.
func (l *Lease) InTask(t tool.Task) { l.began(t.Started, min(briefLease, t.Timeout/2)) }

// Serve notes the ordinary activity that ctx belongs to, by which the lease can be renewed.
func (l *Lease) Serve(ctx context.Context, c client.Client) {
	info := activity.GetInfo(ctx)
	l.began(info.StartedTime, min(LeaseTime, info.HeartbeatTimeout+briefLease))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.renew = func(ctx context.Context) error { return beatAttempt(ctx, c, info) }
}

// began goes by Temporal's clock. When a task arrived says nothing: it may have lain in a socket.
func (l *Lease) began(at time.Time, lasts time.Duration) {
	now := time.Now()
	if age := now.Sub(at.Round(0)); age > -briefLease { // or else the two clocks disagree
		l.extend(now.Add(lasts - max(age, 0)))
	}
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
			l.extend(asked.Add(LeaseTime))
		}
	}
	if !l.Holds() {
		return ErrLapsed
	}
	return nil
}
