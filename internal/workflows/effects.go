package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/retrace"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
)

// effects gives an engine the world, through activities and durable timers.
type effects struct {
	*session
	*strand
}

// strand is one coroutine's part of a session.
type strand struct {
	// ctx outlives a cancellation, so that a running turn always finishes.
	ctx workflow.Context
	// point is where work on the current input began.
	point wire.Point
	// then is the time that the engine is told, while it is being given recorded answers.
	then time.Time
	// job is nil in the loop.
	job *dialog.Job
}

// await blocks until ready. It cannot fail, as ctx is never cancelled.
func (s *strand) await(ready func() bool) { _ = workflow.Await(s.ctx, ready) }

func (s *session) effects() effects { return effects{s, &s.strand} }

func (fx effects) Now() time.Time { return cmp.Or(fx.then, fx.clock.Now()) }

func (fx effects) Sleep(d time.Duration) {
	options := workflow.TimerOptions{Summary: "wait before a retry"}
	switch {
	case fx.isReset() || !fx.then.IsZero():
	case fx.job == nil:
		fx.listening(false, func(ctx workflow.Context) { _ = workflow.NewTimerWithOptions(ctx, d, options).Get(ctx, nil) })
	default:
		// This may take minutes, and a reset must not wait for it.
		for timer := workflow.NewTimerWithOptions(fx.ctx, fx.clock.JobWait(d), options); !timer.IsReady() && !fx.isReset(); {
			task := fx.task()
			fx.await(func() bool { return timer.IsReady() || fx.task() != task })
		}
	}
}

func (fx effects) Point() wire.Point { return fx.point }

func (fx effects) Playbook() string { return fx.name }

func (fx effects) Revised(hold time.Duration) bool {
	if fx.isReset() {
		return true
	}
	turn := fx.current
	if fx.revisions++; fx.revisions > len(turn.Revised) {
		if left := fx.inbox.next().received.Add(hold).Sub(fx.clock.Now()); left > 0 && !fx.inbox.revised() {
			timer := workflow.TimerOptions{Summary: "wait for the rest of the caller's words"}
			_, _ = workflow.AwaitWithOptions(fx.ctx, workflow.AwaitOptions{Timeout: left, TimerOptions: timer}, fx.inbox.revised)
		}
		turn.Revised = append(turn.Revised, fx.inbox.revised())
	}
	return turn.Revised[fx.revisions-1]
}

// CallTool makes a call and records it. After a reset it may give a recorded answer instead.
func (fx effects) CallTool(call tool.Call) tool.Result {
	switch {
	case fx.isReset():
		return tool.Unsent(errReset)
	case fx.dialog() == nil:
		return fx.send(call)
	}
	planned := fx.planned(call)
	recorded := retrace.NewCall(fx.point.Input, call, fx.Now())
	recorded.Last = fx.job != nil && fx.job.Last()
	if fx.calls = append(fx.calls, recorded); planned == nil {
		if fx.isRetracing() {
			call.Predict = nil // the next call may have a recorded answer
		}
		planned = new(fx.sendUnlessInterrupted(call))
	}
	if recorded.Answer, recorded.At = planned, fx.Now(); call.Rejoins() && fx.isReset() {
		fx.rejoined = append(fx.rejoined, recorded)
	}
	return *planned
}

// sendUnlessInterrupted is send, and notes in the result any words that interrupt.
func (fx effects) sendUnlessInterrupted(call tool.Call) tool.Result {
	if !fx.listens() {
		return fx.send(call)
	}
	// The abandoned run may have sent a write that has no recorded answer.
	id, drop := fx.interruption(fx.isRetracing() && !call.Safe())
	r := tool.Dropped(false)
	if !drop || fx.dispatch.SentAhead(call) {
		if r = fx.send(call); !r.Dropped && !fx.dispatch.NextIsAhead() {
			fx.awaitEarlyVerdicts()
		}
		id, _ = fx.interruption(true)
	}
	r.Interrupt = id
	return r
}

// send makes a call by an activity that is named for its tool.
func (fx effects) send(call tool.Call) tool.Result {
	if r, sent := fx.takeEarly(call); sent {
		if fx.countCall(call, r); !r.Dropped {
			fx.flagFailed(call, r)
		}
		return r
	}
	call.SealsValues = fx.version.SealsValues()
	in, err := tool.NewInput(fx.Keys, call, workflow.GetInfo(fx.ctx).FirstRunID)
	if err != nil && (fx.job != nil || !fx.dispatch.SentAhead(call)) {
		return tool.Unsent(err)
	}
	if fx.version.RetracesAfterReset() && fx.dialog() != nil && !call.Rejoins() {
		in.Run = fx.knownRun
	}
	ordinary := func(in tool.Input, options workflow.ActivityOptions) tool.Output {
		return fx.ordinary(call, in, options)
	}
	options := activityOptions(call.Shown.Method, call.Tool.Timeout.Duration())
	options.HeartbeatTimeout = attempt.CallTimeout
	var out tool.Output
	if in.Plain = fx.plain || fx.job != nil; in.Plain {
		out = ordinary(in, options)
	} else {
		out = fx.dispatch.Call(call, in, options, ordinary, fx.point)
	}
	r, err := out.Open(fx.Keys)
	waitForAnotherWorker(err)
	if !call.Safe() {
		fx.expectLate(call, out)
	}
	if fx.countCall(call, r); !r.Dropped {
		fx.flagFailed(call, r)
	}
	return r
}

// maxLapses keeps a worker that never hears from Temporal in time from trying for ever.
const maxLapses = 5

// ordinary runs a call's ordinary activity, and another if its holder let the call lapse.
func (fx effects) ordinary(call tool.Call, in tool.Input, options workflow.ActivityOptions) tool.Output {
	hears := fx.version.HearsFromHolders()
	for lapses := 1; ; lapses++ {
		if hears && call.Unrepeatable() && in.Permit.ID == "" {
			in = in.Announce(fx.Keys, call)
		}
		var out tool.Output
		var err error
		fx.listening(true, func(ctx workflow.Context) { err = (&strand{ctx: ctx}).execute(call.Tool.ID, options, in, &out) })
		if temporal.IsCanceledError(err) && fx.listens() {
			return tool.Output{Result: tool.Dropped(true)}
		} else if err != nil {
			return tool.Output{Result: tool.Unknown(err)}
		}
		if !out.Lapsed || !hears || lapses == maxLapses {
			return out
		}
		in, options.ActivityID = in.Afresh(), ""
	}
}

// Judge asks the Director, unless the abandoned run did.
func (fx effects) Judge(named string, prompt model.Request) (_ *wire.Verdict, err error) {
	turn := fx.current
	if n := dialog.JudgedBefore(prompt); n > 0 {
		if n > len(turn.Again) {
			turn.Again = append(turn.Again, &retrace.Turn{})
		}
		turn = turn.Again[n-1]
	}
	switch {
	case fx.isReset():
		return nil, errReset
	case turn.NoVerdict != "":
		return nil, errors.New(turn.NoVerdict)
	case turn.Verdict != nil:
		return turn.Verdict, nil
	}
	if turn == fx.current { // these have seen no result of this turn's
		if j := fx.givenVerdict(); j != nil {
			turn.Verdict, turn.NoVerdict = j.Verdict, j.Error
			return fx.Judge(named, prompt)
		}
		if turn.Verdict = fx.standingVerdict(); turn.Verdict != nil {
			return turn.Verdict, nil
		}
	}
	if turn.Verdict, err = fx.judge(named, prompt); err != nil {
		turn.NoVerdict = err.Error()
		return nil, err
	}
	// A reset to here keeps this verdict, where asking again might get another.
	fx.mark(fx.inbox.next())
	return turn.Verdict, nil
}

func (fx effects) judge(named string, prompt model.Request) (*wire.Verdict, error) {
	in := activities.DirectorInput{Model: named, Sealed: seal.Seal(fx.Keys, prompt)}
	if len(in.Sealed) > tool.MaxPayloadBytes {
		return nil, errors.New("the Director's prompt is too large to store")
	}
	var out activities.DirectorOutput
	if err := fx.execute(activities.NameDirector, activityOptions("what the caller meant", wire.DirectorTimeout), in, &out); err != nil {
		return nil, fmt.Errorf("no verdict: %w", err)
	}
	if err := fx.fault(out.Fault); err != nil {
		return nil, err
	}
	return mustOpen(fx.Keys, out.Sealed), nil
}

// slack covers what an activity does besides its call, such as waiting on a claim.
const slack = 3 * time.Minute

func activityOptions(summary string, timeout time.Duration) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		Summary:             summary,
		StartToCloseTimeout: timeout + slack,
		HeartbeatTimeout:    attempt.HeartbeatTimeout,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 50 * time.Millisecond, MaximumInterval: 5 * time.Second},
	}
}

// execute runs an activity until some worker finishes it. Only Temporal's own
// repeats, after a worker has died, raise its attempt number.
func (s *strand) execute(name string, options workflow.ActivityOptions, in, out any) error {
	ctx := workflow.WithActivityOptions(s.ctx, options)
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, time.Minute) {
		err := workflow.ExecuteActivity(ctx, name, in).Get(ctx, out)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != activities.ErrorNotStarted {
			return err
		}
		_ = workflow.Sleep(ctx, wait)
	}
}
