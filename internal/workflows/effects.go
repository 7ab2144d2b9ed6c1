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
type effects struct{ *session }

func (fx effects) Now() time.Time { return cmp.Or(fx.then, fx.clock.Now()) }

func (fx effects) Sleep(d time.Duration) {
	if !fx.isReset() && fx.then.IsZero() {
		_ = workflow.NewTimerWithOptions(fx.ctx, d, workflow.TimerOptions{Summary: "wait before a retry"}).Get(fx.ctx, nil) // ctx is never cancelled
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
	planned := fx.planned(fx.point.Input, call)
	recorded := retrace.NewCall(fx.point.Input, call, fx.Now())
	if fx.calls = append(fx.calls, recorded); planned == nil {
		if fx.isRetracing() {
			call.Predict = nil // the next call may have a recorded answer
		}
		planned = new(fx.send(call))
	}
	if recorded.Answer, recorded.At = planned, fx.Now(); call.Rejoins() && fx.isReset() {
		fx.rejoined = recorded
	}
	return *planned
}

// send makes a call by an activity that is named for its tool.
func (fx effects) send(call tool.Call) tool.Result {
	call.SealsValues = fx.version.SealsValues()
	in, err := tool.NewInput(fx.Keys, call, workflow.GetInfo(fx.ctx).FirstRunID)
	if err != nil && !fx.dispatch.SentAhead(call) {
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
	if in.Plain = fx.plain; in.Plain {
		out = ordinary(in, options)
	} else {
		out = fx.dispatch.Call(call, in, options, ordinary, fx.point)
	}
	r, err := out.Open(fx.Keys)
	waitForAnotherWorker(err)
	if !call.Safe() {
		fx.expectLate(call, out)
	}
	fx.flagFailed(call, r)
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
		if err := fx.execute(call.Tool.ID, options, in, &out); err != nil {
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
	case turn.Verdict == nil:
		if turn.Verdict, err = fx.judge(named, prompt); err != nil {
			turn.NoVerdict = err.Error()
		}
	}
	return turn.Verdict, err
}

func (fx effects) judge(named string, prompt model.Request) (*wire.Verdict, error) {
	in := activities.DirectorInput{Model: named, Sealed: seal.Seal(fx.Keys, prompt)}
	if len(in.Sealed) > tool.MaxPayloadBytes {
		return nil, errors.New("the Director's prompt is too large to store")
	}
	var out activities.DirectorOutput
	if err := fx.execute(activities.NameDirector, activityOptions("what the caller meant", activities.DirectorTimeout), in, &out); err != nil {
		return nil, fmt.Errorf("no verdict: %w", err)
	}
	if err := fx.fault(out.Fault); err != nil {
		return nil, err
	}
	// A reset to here keeps this verdict, where asking again might get another.
	fx.mark(fx.inbox.next())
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
func (s *session) execute(name string, options workflow.ActivityOptions, in, out any) error {
	ctx := workflow.WithActivityOptions(s.ctx, options)
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, time.Minute) {
		err := workflow.ExecuteActivity(ctx, name, in).Get(ctx, out)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != activities.ErrorNotStarted {
			return err
		}
		_ = workflow.Sleep(ctx, wait)
	}
}
