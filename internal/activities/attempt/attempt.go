// Package attempt keeps an activity's attempt alive, and gets its writes to Temporal.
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
	// HeartbeatTimeout is how long a silent worker keeps a call before another takes it.
	HeartbeatTimeout = 4 * time.Second
	// HeartbeatInterval is how often a running activity reports.
	HeartbeatInterval = time.Second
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
		if err := write(ctx); err == nil || NotFound(err) || !pause.For(ctx, HeartbeatInterval/4) {
			return err
		}
	}
}

// NotFound reports whether Temporal has no such workflow or activity.
func NotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}
