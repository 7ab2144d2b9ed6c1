package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// resetGrace is how long a session that was reset past its deadline waits for
// the input that `session reset` sends next.
const resetGrace = 30 * time.Second

// alarm is the session's one timer. An input that moves the deadline later
// leaves it running, so a turn costs no timer; it is set again when it fires early.
type alarm struct {
	timer  workflow.Future
	cancel workflow.CancelFunc
	at     time.Time
	// run is the run id that the session last knew itself by; a reset changes it.
	run string
	// grace is a time before which the session does not close.
	grace time.Time
	// skipped is how far the session's clock is ahead of the workflow's.
	skipped time.Duration
}

func (s *session) now() time.Time { return workflow.Now(s.ctx).Add(s.alarm.skipped) }

// expiryDue reports whether a result expired before the next input came.
func (s *session) expiryDue(next *ticket) bool {
	at, ok := s.engine.NextExpiry()
	if next != nil {
		return ok && !at.After(next.received)
	}
	return ok && !at.After(s.now()) && (s.ended() || !at.After(s.deadline()))
}

// patience returns how long the session waits for an input, and since when.
func (s *session) patience() (time.Duration, time.Time) {
	if s.ended() {
		return s.engine.Linger(), s.endedAt
	}
	return s.engine.IdleTimeout(), s.lastInput
}

// deadline is when the session ends if it has not, and closes if it has.
func (s *session) deadline() time.Time {
	wait, since := s.patience()
	if s.alarm.grace.After(since.Add(wait)) && wait > 0 {
		return s.alarm.grace
	}
	return since.Add(wait)
}

func (s *session) timeIsUp() bool {
	_, expiring := s.engine.NextExpiry()
	now := s.now()
	switch wait, _ := s.patience(); {
	case s.cancelled():
		return true
	case now.Before(s.deadline()), expiring && s.ended():
		return false
	case wait > 0 && s.wasReset():
		s.alarm.grace = now.Add(min(wait, resetGrace))
		return false
	}
	return true
}

// wasReset reports whether the session has been reset since it last asked.
func (s *session) wasReset() bool {
	var run string
	waitForAnotherWorker(workflow.SideEffect(s.ctx, func(ctx workflow.Context) any {
		return workflow.GetInfo(ctx).WorkflowExecution.RunID
	}).Get(&run))
	reset := run != s.alarm.run
	s.alarm.run = run
	return reset
}

// sleep waits for an input, a cancellation, an expiry or the deadline.
func (s *session) sleep() {
	a, now, at := &s.alarm, s.now(), s.deadline()
	if expiry, ok := s.engine.NextExpiry(); ok && (expiry.Before(at) || !at.After(now)) {
		at = expiry
	}
	if a.timer != nil && !a.timer.IsReady() && at.Before(a.at) {
		a.cancel()
		a.timer = nil
	}
	if a.timer == nil || a.timer.IsReady() {
		var ctx workflow.Context
		ctx, a.cancel = workflow.WithCancel(s.ctx)
		a.at, a.timer = at, workflow.NewTimerWithOptions(ctx, at.Sub(now), workflow.TimerOptions{Summary: "idle, linger or expiry"})
	}
	s.await(func() bool {
		return s.inbox.next() != nil || a.timer.IsReady() || s.cancelled() || s.cued()
	})
}
