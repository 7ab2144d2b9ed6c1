package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/engine"
)

// resetGrace is how long a session that was reset past its deadline waits for
// the input that `session reset` sends next.
const resetGrace = 30 * time.Second

// Clock is a run's sense of time. It is an Alarm, unless an interceptor has used WithClock.
type Clock interface {
	Now() time.Time
	// Sleep waits until woken, or until something may be due in the session.
	Sleep(s *engine.Session, woken func() bool)
	// RunIsOver reports whether a run that has handled so many inputs and expiries should continue as new.
	RunIsOver(handled int) bool
	// JobWait is how long a background pipeline really waits, when it asks for d.
	JobWait(d time.Duration) time.Duration
}

type clockKey struct{}

// WithClock has a run go by the Clock that wrap makes of its Alarm.
func WithClock(ctx workflow.Context, wrap func(*Alarm) Clock) workflow.Context {
	return workflow.WithValue(ctx, clockKey{}, wrap)
}

func newClock(ctx workflow.Context) Clock {
	if wrap, ok := ctx.Value(clockKey{}).(func(*Alarm) Clock); ok {
		return wrap(&Alarm{ctx: ctx})
	}
	return &Alarm{ctx: ctx}
}

// Alarm is a run's one timer. An input that moves the deadline later leaves it
// running, so a turn costs no timer; it is set again when it fires early.
type Alarm struct {
	ctx    workflow.Context
	timer  workflow.Future
	cancel workflow.CancelFunc
	at     time.Time
}

// Now implements Clock.
func (a *Alarm) Now() time.Time { return workflow.Now(a.ctx) }

// JobWait implements Clock.
func (*Alarm) JobWait(d time.Duration) time.Duration { return d }

// RunIsOver implements Clock.
func (a *Alarm) RunIsOver(handled int) bool {
	info := workflow.GetInfo(a.ctx)
	return handled > 0 && (outgrown(info, handled, 1) || info.GetContinueAsNewSuggested())
}

// Sleep implements Clock.
func (a *Alarm) Sleep(s *engine.Session, woken func() bool) { a.SleepUntil(s.Next(a.Now()), woken) }

// SleepUntil waits until woken, or at most until a time.
func (a *Alarm) SleepUntil(at time.Time, woken func() bool) {
	if a.timer != nil && !a.timer.IsReady() && at.Before(a.at) {
		a.cancel()
		a.timer = nil
	}
	if a.timer == nil || a.timer.IsReady() {
		var ctx workflow.Context
		ctx, a.cancel = workflow.WithCancel(a.ctx)
		a.at, a.timer = at, workflow.NewTimerWithOptions(ctx, at.Sub(a.Now()), workflow.TimerOptions{Summary: "wait for the caller, or for a result to expire"})
	}
	_ = workflow.Await(a.ctx, func() bool { return woken() || a.timer.IsReady() }) // ctx is never cancelled
}

// expiryDue reports whether a result expired before the next input came.
func (s *session) expiryDue(next *ticket) bool {
	if next == nil {
		return s.engine.Due(s.clock.Now()) == engine.Expiry
	}
	at, ok := s.engine.NextExpiry()
	return ok && !at.After(next.received)
}

// timeIsUp reports whether the call should end or, if it has, the session close.
func (s *session) timeIsUp() bool {
	switch wait, _ := s.engine.Patience(); {
	case s.cancelled():
		return true
	case s.engine.Due(s.clock.Now()) == engine.Nothing:
		return false
	case wait > 0 && s.wasReset():
		s.engine.Grace = s.clock.Now().Add(min(wait, resetGrace))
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
	reset := run != s.knownRun
	s.knownRun = run
	return reset
}
