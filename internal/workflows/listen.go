package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
)

// earlyVerdict is the Director's on words that are waiting for a tool. It has no verdict if the Director failed.
type earlyVerdict struct {
	done    bool
	verdict *wire.Verdict
	// at is for dialog.Engine.VerdictStands.
	at string
}

func (fx effects) listens() bool { return fx.job == nil && fx.dialog() != nil && fx.dialog().Listens() }

// listening calls wait, and meanwhile has the caller's words judged. It cancels wait's
// context if the engine gives way to them. Unless they speak, it adds nothing to history.
func (fx effects) listening(sent bool, wait func(workflow.Context)) {
	if !fx.listens() {
		wait(fx.ctx)
		return
	}
	waitCtx, giveWay := workflow.WithCancel(fx.ctx)
	over := false
	workflow.Go(fx.ctx, func(ctx workflow.Context) {
		for !over && !fx.isReset() {
			waiting, judged := len(fx.inbox.waiting), fx.judgedEarly
			fx.judgeEarly()
			id, drop := fx.interruption(sent)
			if drop {
				giveWay()
				return
			}
			if id != "" {
				fx.dispatch.SendNothingAhead()
			}
			_ = workflow.Await(ctx, func() bool { return over || len(fx.inbox.waiting) != waiting || fx.judgedEarly != judged }) // ctx is never cancelled
		}
	})
	wait(waitCtx)
	over = true
}

// behind returns the tickets that wait for the work under way. There are none
// while a reset retraces it, if the abandoned run went on from there.
func (s *session) behind() []*ticket {
	behind := s.inbox.waiting
	if s.current != nil {
		behind = behind[1:]
	}
	if len(behind) > 0 && behind[0].earlier != nil && !behind[0].earlier.Began.IsZero() {
		return nil
	}
	return behind[:min(len(behind), wire.MaxWaiting)]
}

// withVerdicts returns the tickets' inputs, each with the verdict that it has by now.
func withVerdicts(tickets []*ticket) []wire.Input {
	inputs := make([]wire.Input, len(tickets))
	for i, t := range tickets {
		if inputs[i] = t.input; t.early != nil {
			inputs[i].Verdict = t.early.verdict
		}
	}
	return inputs
}

func (s *session) judgeEarly() {
	behind := s.behind()
	for i, t := range behind {
		if t.input.Kind != wire.KindUtterance || t.input.Verdict != nil || t.early != nil || t.revisedBy(behind[i+1:]) {
			continue
		}
		named, prompt, at := s.dialog().EarlyPrompt(withVerdicts(behind[:i+1]))
		early := &earlyVerdict{at: at}
		t.early = early
		workflow.Go(s.ctx, func(ctx workflow.Context) {
			early.verdict, _ = effects{s, &strand{ctx: ctx}}.judge(named, prompt) // the words are judged again in their turn
			early.done = true
			s.judgedEarly++
		})
	}
}

func (fx effects) interruption(sent bool) (id string, drop bool) {
	if !fx.listens() {
		return "", false
	}
	return fx.dialog().Interruption(withVerdicts(fx.behind()), sent)
}

// awaitEarlyVerdicts keeps a pipeline from going on while words that may stop it are being judged.
func (s *session) awaitEarlyVerdicts() {
	for _, t := range slices.Clone(s.behind()) {
		if early := t.early; early != nil {
			s.await(func() bool { return early.done })
		}
	}
}

// standingVerdict returns the early verdict on the words being handled, if it will do.
func (s *session) standingVerdict() *wire.Verdict {
	early := s.inbox.next().early
	if early == nil {
		return nil
	}
	if s.await(func() bool { return early.done }); early.verdict == nil || !s.dialog().VerdictStands(early.verdict, early.at) {
		return nil
	}
	return early.verdict
}
