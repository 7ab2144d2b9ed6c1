package workflows

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret/seal"
)

const (
	// earlyAnswerLife is how long the answer to an early look-up stands in for a new one.
	earlyAnswerLife = 10 * time.Second
	maxEarlyLookUps = 16
	// maxLookingUp leaves the rest of Temporal's limit on updates in flight to inputs.
	maxLookingUp = 3
)

// earlyLookUp is one that was sent for words which were not final.
type earlyLookUp struct {
	key    string
	cancel workflow.CancelFunc
	answer *tool.Result
	at     time.Time
	// taken means that a turn has had it, and so a retry must be sent.
	taken bool
}

// lookUpKey tells requests apart by all that they are made from, credentials too.
func lookUpKey(call tool.Call) string {
	return tool.Digest(call.Step, call.Tool.ID, string(lang.AppendJSON(nil, call.Scope)), string(lang.AppendJSON(nil, call.Args)))
}

func (s *session) findEarly(call tool.Call) *earlyLookUp {
	if len(s.early) == 0 {
		return nil
	}
	key := lookUpKey(call)
	for _, l := range s.early {
		if l.key == key && !l.taken && (l.answer == nil || s.clock.Now().Sub(l.at) < earlyAnswerLife) {
			return l
		}
	}
	return nil
}

// forgetEarly is for when anything may have changed what a look-up would find.
func (s *session) forgetEarly() {
	for _, l := range s.early {
		l.cancel()
	}
	s.early = nil
}

// takeEarly waits for the answer to a call that has been sent already, if it has.
func (fx effects) takeEarly(call tool.Call) (r tool.Result, sent bool) {
	if !call.ReadOnly() {
		fx.forgetEarly()
	}
	l := fx.findEarly(call)
	if l == nil || fx.job != nil || fx.dispatch.SentAhead(call) {
		return r, false
	}
	if l.taken = true; l.answer == nil {
		fx.listening(true, func(ctx workflow.Context) { _ = workflow.Await(ctx, func() bool { return l.answer != nil }) })
	}
	if l.answer == nil {
		return tool.Dropped(true), true
	}
	return *l.answer, !l.answer.Dropped
}

// between reports whether the engine is between inputs, with none before in but those that it replaces.
func (s *session) between(in wire.Input) bool {
	return s.dialog() != nil && s.current == nil && !s.expiring && !s.isRetracing() && in.Kind == wire.KindUtterance &&
		!slices.ContainsFunc(s.inbox.waiting, func(t *ticket) bool { return t.input.ID != in.ID && !t.revisedBy([]*ticket{{input: in}}) })
}

func (s *session) foresee(q wire.Foresee, withReply bool) wire.Foresight {
	if !s.between(q.Input) {
		return wire.Foresight{}
	}
	return s.dialog().Foresee(q.Input, q.Now, withReply, func(call tool.Call) (tool.Result, bool) {
		if l := s.findEarly(call); l != nil && l.answer != nil {
			return *l.answer, true
		}
		return tool.Result{}, false
	})
}

// foreseeQuery answers wire.QueryForesee.
func (s *session) foreseeQuery(asked seal.Box[wire.Foresee]) (seal.Box[wire.Foresight], error) {
	q, err := asked.Open(s.Keys)
	director := ""
	if s.DirectorName != nil && s.dialog() != nil {
		director = s.DirectorName(s.book.Playbook.Guidelines.DirectorModel)
	}
	f := s.foresee(q, director != "" && director == q.Talker)
	f.Director = director
	return seal.Seal(s.Keys, f), err
}

// checkLookUp keeps an update that would send nothing out of history.
func (s *session) checkLookUp(_ workflow.Context, asked seal.Box[wire.Foresee]) error {
	q, err := asked.Open(s.Keys)
	if err != nil || q.Input.Verdict == nil || s.lookingUp >= maxLookingUp || len(s.early) >= maxEarlyLookUps || s.overdue() || !s.foresee(q, false).LooksUp {
		return temporal.NewNonRetryableApplicationError("there is nothing to look up", wire.ErrorNoLookUp, err)
	}
	return nil
}

// onLookUp serves wire.UpdateLookUp. It sends nothing once a turn has begun, as that sends its own.
func (s *session) onLookUp(ctx workflow.Context, asked seal.Box[wire.Foresee]) error {
	q, err := asked.Open(s.Keys)
	if errors.Is(err, seal.ErrWrongKey) {
		waitForAnotherWorker(err)
	}
	if err != nil || s.isReset() || !s.between(q.Input) {
		return nil
	}
	s.handled++
	s.lookingUp++
	defer func() { s.lookingUp-- }()
	turns, run := s.turns, s.knownRun
	s.dialog().Foresee(q.Input, s.clock.Now(), false, func(call tool.Call) (tool.Result, bool) {
		l := s.findEarly(call)
		if l == nil && s.turns == turns && s.knownRun == run && len(s.early) < maxEarlyLookUps {
			l = s.sendEarly(ctx, call)
		}
		if l == nil || workflow.Await(ctx, func() bool { return l.answer != nil }) != nil {
			return tool.Result{}, false
		}
		return *l.answer, !l.answer.Dropped
	})
	return nil
}

func (s *session) sendEarly(ctx workflow.Context, call tool.Call) *earlyLookUp {
	call.SealsValues = true
	in, err := tool.NewInput(s.Keys, call, workflow.GetInfo(ctx).FirstRunID)
	if err != nil {
		return nil
	}
	in.Plain, in.Run = true, s.knownRun
	l := &earlyLookUp{key: lookUpKey(call)}
	ctx, l.cancel = workflow.WithCancel(ctx)
	s.early = append(s.early, l)

	options := activityOptions(call.Shown.Method+", sent before its turn", call.Tool.Timeout.Duration())
	options.HeartbeatTimeout = attempt.CallTimeout
	var out tool.Output
	r := tool.Dropped(true)
	if (&strand{ctx: ctx}).execute(call.Tool.ID, options, in, &out) == nil {
		r, err = out.Open(s.Keys)
		waitForAnotherWorker(err)
	}
	l.answer, l.at = &r, s.clock.Now()
	return l
}
