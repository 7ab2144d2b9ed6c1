package workflows

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Words that come as Judging are stored at once, and wait for their sender's verdict. If
// the sender falls silent, or the session has changed since its prompt, the worker judges them.

const rememberedVerdicts = 8

// drainVerdicts keeps them apart from the inbox, as one can come before its words.
func (s *session) drainVerdicts() {
	for signal := (wire.Judged{}); s.verdicts.ReceiveAsync(&signal); signal = (wire.Judged{}) {
		j, err := seal.Box[wire.Judged](signal.Sealed).Open(s.Keys)
		if errors.Is(err, seal.ErrWrongKey) {
			waitForAnotherWorker(err)
		}
		if t := s.inbox.byID[j.ID]; t != nil {
			t.judgingAt = s.clock.Now()
		}
		if (j.Verdict != nil || j.Error != "") && s.judgedOf(j.ID) == nil {
			s.judged = journal.AppendRecent(s.judged, j, rememberedVerdicts)
		}
	}
}

func (s *session) judgedOf(id string) *wire.Judged {
	if i := slices.IndexFunc(s.judged, func(j wire.Judged) bool { return j.ID == id }); i >= 0 {
		return &s.judged[i]
	}
	return nil
}

// patience is when the sender is given up on.
func (t *ticket) patience() time.Time {
	return cmp.Or(t.judgingAt, t.received).Add(wire.JudgingPatience)
}

// awaitsVerdict reports whether the next input is still to wait for one.
func (s *session) awaitsVerdict(t *ticket) bool {
	return t != nil && t.input.Judging && t.input.Kind == wire.KindUtterance && t.input.Verdict == nil && t.earlier == nil && t.early == nil &&
		s.version.Foresees() && s.dialog() != nil && !s.ended() && !s.cancelled() && !s.inbox.revised() && s.judgedOf(t.input.ID) == nil &&
		s.clock.Now().Before(t.patience())
}

func (s *session) awaitVerdict(t *ticket) {
	ctx, cancel := workflow.WithCancel(s.ctx)
	defer cancel()
	timer := workflow.NewTimerWithOptions(ctx, t.patience().Sub(s.clock.Now()), workflow.TimerOptions{Summary: "wait for the gateway's verdict"})
	s.await(func() bool { return timer.IsReady() || !s.awaitsVerdict(t) })
}

// givenVerdict returns what the sender's Director made of the words being handled, if that will do.
func (s *session) givenVerdict() *wire.Judged {
	in := s.inbox.next().input
	if j := s.judgedOf(in.ID); in.Judging && s.version.Foresees() && j != nil && j.At == s.engine.Journal().Version {
		return j
	}
	return nil
}
