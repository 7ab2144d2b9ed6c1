package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// resetGrace is how long a session that was reset past its deadline waits for
// the input that `session reset` sends next.
const resetGrace = 30 * time.Second

// Schedule says what time alone does to a session. The workflow and the
// scenarios that run in memory both go by it.
type Schedule struct {
	Engine Engine
	// LastInput is when the idle timeout began to run, and EndedAt the linger.
	LastInput, EndedAt time.Time
	// grace is a time before which the session does not close.
	grace time.Time
}

func (s Schedule) ended() bool {
	_, ended := s.Engine.Outcome()
	return ended
}

// patience returns how long the session waits for an input, and since when.
func (s Schedule) patience() (time.Duration, time.Time) {
	if s.ended() {
		return s.Engine.Linger(), s.EndedAt
	}
	return s.Engine.IdleTimeout(), s.LastInput
}

// Deadline is when the session ends if it has not, and closes if it has.
func (s Schedule) Deadline() time.Time {
	wait, since := s.patience()
	if s.grace.After(since.Add(wait)) && wait > 0 {
		return s.grace
	}
	return since.Add(wait)
}

// ExpiryDue reports whether a result has expired, and the idle timeout did not come first.
func (s Schedule) ExpiryDue(now time.Time) bool {
	at, ok := s.Engine.NextExpiry()
	return ok && !at.After(now) && (s.ended() || !at.After(s.Deadline()))
}

// TimeIsUp reports whether the Deadline has come. An ended session outstays it
// for as long as a result has yet to expire.
func (s Schedule) TimeIsUp(now time.Time) bool {
	_, expiring := s.Engine.NextExpiry()
	return !now.Before(s.Deadline()) && (!expiring || !s.ended())
}

// Next is when something next falls due, given that nothing is due now.
func (s Schedule) Next(now time.Time) time.Time {
	at := s.Deadline()
	if expiry, ok := s.Engine.NextExpiry(); ok && (expiry.Before(at) || !at.After(now)) {
		return expiry
	}
	return at
}

// alarm is the session's one timer. An input that moves the deadline later
// leaves it running, so a turn costs no timer; it is set again when it fires early.
type alarm struct {
	timer  workflow.Future
	cancel workflow.CancelFunc
	at     time.Time
	// run is the run id that the session last knew itself by; a reset changes it.
	run string
	// grace is the Schedule's, which a reset sets.
	grace time.Time
	// skipped is how far the session's clock is ahead of the workflow's, and toSkip
	// what is left of a Cue.
	skipped, toSkip time.Duration
}

func (s *session) now() time.Time { return workflow.Now(s.ctx).Add(s.alarm.skipped) }

func (s *session) schedule() Schedule {
	return Schedule{Engine: s.engine, LastInput: s.lastInput, EndedAt: s.endedAt, grace: s.alarm.grace}
}

func (s *session) deadline() time.Time { return s.schedule().Deadline() }

// expiryDue reports whether a result expired before the next input came.
func (s *session) expiryDue(next *ticket) bool {
	if next == nil {
		return s.schedule().ExpiryDue(s.now())
	}
	at, ok := s.engine.NextExpiry()
	return ok && !at.After(next.received)
}

func (s *session) timeIsUp() bool {
	schedule, now := s.schedule(), s.now()
	switch wait, _ := schedule.patience(); {
	case s.cancelled():
		return true
	case !schedule.TimeIsUp(now):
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
	a, now := &s.alarm, s.now()
	at := s.schedule().Next(now)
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
