package attempt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/pause"
)

// WatchTime is how long a holder has to make itself heard, while Temporal answers.
const WatchTime = 2 * time.Second

// Grant is what a worker knows as it sets out to make a call.
type Grant struct {
	// InDoubt means that an earlier holder, now silent, may have sent it.
	InDoubt bool
	Lease   *Lease
}

// Begin makes the attempt that ctx belongs to the holder of its call, until stop is
// called. permitted means that the call may have left before any attempt. Its error
// is the attempt's to return, and activity.ErrResultPending if the call has a holder.
func (a Activity) Begin(ctx context.Context, call tool.Call, permitted bool) (g Grant, stop func(), err error) {
	info := activity.GetInfo(ctx)
	g = Grant{InDoubt: permitted || info.Attempt > 1, Lease: new(Lease)}
	g.Lease.Serve(ctx, a.Client)
	if !call.Held() {
		return g, Heartbeat(ctx), nil
	}
	announced := call.Announced && !permitted
	// A watch, or the task's way here, may have used up much of this attempt's timeout.
	lastBeat := info.StartedTime
	if g.InDoubt {
		switch a.watch(context.WithoutCancel(ctx), info, announced && !activity.HasHeartbeatDetails(ctx)) {
		case heard:
			return g, nil, activity.ErrResultPending
		case neverHeld:
			g.InDoubt = false
		case silent:
		}
	}
	if announced && !g.InDoubt {
		asked := time.Now()
		if err := Persist(ctx, Patience, func(ctx context.Context) error { return beatAttempt(ctx, a.Client, info) }); err != nil {
			return g, nil, fmt.Errorf("announce the call: %w", err)
		}
		g.Lease.extend(asked.Add(LeaseTime))
		lastBeat = asked
	}
	return g, a.Hold(ctx, min(HeartbeatInterval, HeartbeatInterval-time.Since(lastBeat))), nil
}

// End is what the attempt returns for its call's answer.
func (a Activity) End(ctx context.Context, call tool.Call, out tool.Output, err error) (tool.Output, error) {
	if !call.Held() || err != nil && !errors.Is(err, ErrLapsed) {
		return out, err
	}
	a.Complete(ctx, call, out, err)
	return tool.Output{}, activity.ErrResultPending
}

// finding is what a watch learns of a call's holder.
type finding int

const (
	silent finding = iota
	// heard also covers a holder that has completed the activity.
	heard
	neverHeld
)

// watch listens for a holder. unannounced means that there is none unless a heartbeat
// shows it: a function's own heartbeat can erase the details, but not the time.
func (a Activity) watch(ctx context.Context, info activity.Info, unannounced bool) finding {
	// listened leaves out the time for which Temporal, or this worker, stood still.
	var listened time.Duration
	for began := time.Now(); time.Since(began) < Patience; {
		asked := time.Now()
		stage, pending := a.describe(ctx)
		beat := pending.GetLastHeartbeatTime()
		switch {
		case stage.Gone():
			return heard
		case stage == Unseen:
			listened = 0 // the holder could not have been heard either
		case beat == nil && unannounced:
			return neverHeld
		case beat.AsTime().After(info.StartedTime) && !beat.AsTime().Equal(pending.GetLastStartedTime().AsTime()):
			return heard
		case listened >= WatchTime:
			return silent
		}
		pause.For(ctx, min(soon, WatchTime-listened))
		if stage != Unseen {
			listened += min(time.Since(asked), 2*soon)
		}
	}
	return silent
}
