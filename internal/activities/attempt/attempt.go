package attempt

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/pause"
)

const (
	// HeartbeatTimeout is how long a silent worker keeps an activity before another takes it.
	HeartbeatTimeout = 4 * time.Second
	// CallTimeout is that for a tool's call, whose next attempt may first have to watch.
	CallTimeout = 3 * time.Second
	// HeartbeatInterval is how often a running activity reports.
	HeartbeatInterval = time.Second
	// Patience is how long a worker waits for Temporal to take a call's answer.
	Patience = 45 * time.Second
	// soon is how long it waits before it asks Temporal again.
	soon = HeartbeatInterval / 4
)

// ErrWorkerLost is why a call that an earlier attempt may have sent has no answer.
var ErrWorkerLost = errors.New("the worker stopped during the call")

// Heartbeat reports that the activity is alive until stop is called.
func Heartbeat(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	first := time.AfterFunc(HeartbeatInterval, func() {
		for tick := time.Tick(HeartbeatInterval); ; {
			activity.RecordHeartbeat(ctx)
			select {
			case <-done:
				return
			case <-tick:
			}
		}
	})
	return func() {
		first.Stop()
		close(done)
	}
}

// Persist repeats a write until Temporal takes it, or has nothing to apply it to.
func Persist(ctx context.Context, patience time.Duration, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := write(ctx); err == nil || NotFound(err) || !pause.For(ctx, soon) {
			return err
		}
	}
}

// NotFound reports whether Temporal has no such workflow or activity.
func NotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}
