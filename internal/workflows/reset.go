package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/retrace"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/playbook"
)

// recallTime is how long a reset run tries to read the abandoned one.
const recallTime = 2 * time.Minute

// errReset takes a session back to the start of its run. See package retrace.
var errReset = errors.New("the session was reset")

// retracing is a run's way through the abandoned run's inputs.
type retracing struct {
	record retrace.Record
	orders wire.Orders
	resets []string
	// plan is made when the playbook is open.
	plan *retrace.Plan
	// gone means that the caller is no longer on the line.
	gone bool
	// begun means that a turn has finished, and done that all the recorded inputs have.
	begun, done bool
	// dropped means that some of the caller's words did not carry over.
	dropped bool
	// jobs are those that had yet to land when it was done.
	jobs []*dialog.Job
}

// isReset reports whether the session is a playbook's, and has been reset since its engine was made.
func (s *session) isReset() bool {
	if !s.version.RetracesAfterReset() || s.forAgents || s.book != nil && s.book.Playbook.Agents != nil {
		return false
	}
	return s.currentRun() != s.knownRun
}

// currentRun is the run's id as of this workflow task, on replay too.
func (s *session) currentRun() string {
	if task := s.task(); task != s.askedInTask {
		s.askedInTask = task
		// This is in history only when it changes, so each call has one, and its row can point the way.
		waitForAnotherWorker(workflow.MutableSideEffectWithOptions(s.ctx, "run", workflow.MutableSideEffectOptions{Summary: signpost},
			func(workflow.Context) any { return s.runID() }, func(a, b any) bool { return a == b }).Get(&s.actualRun))
	}
	return s.actualRun
}

// recall drops the engine, and learns what the abandoned run did.
func (s *session) recall() error {
	s.stopJobs()
	s.forgetEarly()
	rejoined := s.rejoined
	s.knownRun, s.recalling = s.actualRun, true
	s.engine, s.again, s.recorder, s.then = nil, nil, recorder{}, time.Time{}
	s.unknowns, s.orphans, s.audited, s.cannotStart, s.flags, s.listed = nil, nil, false, nil, nil, false
	s.dispatch = s.Dispatch.NewSession(s.ctx, s.version)

	options := activityOptions("reads what the call did before the reset", recallTime)
	options.ScheduleToCloseTimeout = recallTime
	var out activities.Recalled
	err := s.execute(activities.NameRecall, options, workflow.GetInfo(s.ctx).ContinuedExecutionRunID, &out)
	switch {
	case s.isReset():
		return errReset
	case err != nil:
		return fmt.Errorf("the session was reset, and has done nothing since, because what it did before cannot be read: %w", err)
	}
	again := &retracing{record: mustOpen(s.Keys, out.Record), orders: s.openOrders(out.Orders)}
	if s.recalling, s.forAgents = false, again.record.Agents; s.forAgents {
		return nil
	}
	for _, call := range rejoined {
		again.record.Answered(call)
	}
	ending := again.record.Ending
	again.gone = ending != nil && (ending.Outcome != "" || !ending.GoneAt.After(s.clock.Now()))
	again.resets = append(again.record.Resets, describeReset(again.orders, s.clock.Now()))
	s.again = again
	return nil
}

func describeReset(o wire.Orders, at time.Time) string {
	text := "reset"
	if o.Dismiss {
		text = "dismissed"
	} else if o.WentThrough+o.DidNot != "" {
		text = "resolved"
	}
	if text += " at " + at.UTC().Format(time.RFC3339); o.By != "" {
		text += " by " + o.By
	}
	switch {
	case o.WentThrough != "":
		text += ", who found that " + o.WentThrough + " went through"
	case o.DidNot != "":
		text += ", who found that " + o.DidNot + " did not go through"
	}
	if o.Reason != "" {
		text += ": " + o.Reason
	}
	return tool.Clip(text, 1<<10)
}

// requeue fills a new inbox with the abandoned run's inputs, in the order that it took
// them, and then with any others that were waiting. Updates keep their tickets.
func (s *session) requeue(old *inbox) {
	var recorded []*retrace.Turn
	if s.again != nil {
		recorded = s.again.record.Turns
		old.unnamed = max(old.unnamed, s.again.record.Unnamed)
	}
	carried := s.inbox.waiting
	s.inbox.waiting, s.inbox.bytes, s.inbox.unnamed = nil, 0, old.unnamed
	if len(carried) > 0 && carried[0] == s.inbox.opening {
		old.opening.input, old.opening.turn, old.opening.awaited = carried[0].input, nil, false
		s.inbox.opening, s.inbox.waiting, carried = old.opening, []*ticket{old.opening}, carried[1:]
	}
	for _, t := range carried {
		delete(s.inbox.byID, t.input.ID)
	}
	for _, turn := range recorded {
		t := recordedTicket(turn)
		if t.input.ID == wire.OpeningID {
			s.inbox.opening.earlier = turn
			continue
		}
		if t.lands {
			s.inbox.addLanding(t)
			continue
		}
		if awaited := old.byID[t.input.ID]; awaited != nil && awaited.turn == nil && t.malformed == nil {
			*awaited, t = *t, awaited
		}
		s.inbox.add(t)
	}
	for _, t := range slices.Concat(carried, old.waiting) {
		if t != old.opening && !t.lands && (t.malformed == nil || s.inbox.byID[t.input.ID] == nil || t.update != "") {
			t.awaited = false
			s.inbox.add(t)
		}
	}
}

// planned returns the answer that a call is to be given in place of being sent, if any.
func (fx effects) planned(call tool.Call) *tool.Result {
	s, input := fx.session, fx.point.Input
	if fx.then = (time.Time{}); fx.job == nil {
		s.letJobsCatchUp()
	}
	if s.again == nil || s.again.done && input != "" && (fx.job == nil || !s.retraces(fx.job)) {
		return nil
	}
	var late error
	if expired := s.dialog().Expired(); expired != "" {
		late = fmt.Errorf("the result of %s has expired", expired)
	} else if s.again.gone && call.Tool.TTL > 0 && !call.ReadOnly() && !s.dialog().CanFinish() {
		late = fmt.Errorf("%s would be of use only to the caller, who has gone", call.Tool.ID)
	}
	var answer *tool.Result
	if fx.job != nil && fx.job.Last() {
		answer, fx.then = s.again.plan.AnswerLast(input, call)
	} else {
		answer, fx.then = s.again.plan.Answer(input, call, late)
	}
	for _, f := range s.again.record.Failures {
		if answer != nil && answer.Unknown && f.Unknown && f.Late != nil && f.Tool == call.Tool.ID && f.Input == input {
			s.unknowns = append(s.unknowns, unknownCall{Tool: f.Tool, Point: fx.point, Answer: f.Late})
		}
	}
	return answer
}

// isRetracing reports whether a reset has yet to be concluded.
func (s *session) isRetracing() bool { return s.again != nil && !s.again.done }

// retraced reports whether the abandoned run's inputs have all been handled, and no more has been done about it.
func (s *session) retraced() bool {
	next := s.inbox.next()
	if !s.isRetracing() || next != nil && next.earlier != nil || s.again.gone && len(s.jobs()) > 0 {
		return false
	}
	at, _ := s.engine.NextExpiry()
	ending := s.again.record.Ending
	return ending == nil || !s.expiryDue(next) || at.After(ending.GoneAt)
}

// conclude says what the reset has come to, and ends a call whose caller has gone.
func (s *session) conclude() wire.Turn {
	again, e := s.again, s.dialog()
	if s.endAsBefore(); again.gone && len(e.Jobs()) > 0 {
		return wire.Turn{Version: s.engine.Journal().Version} // the session.end handler's calls are retraced too
	}
	again.done, again.jobs = true, e.Jobs()
	for _, id := range again.plan.Stale {
		again.resets = append(again.resets, id+" told its backend how the call ended before the reset, and is not sent twice; correct that record by hand")
	}
	for _, note := range again.resets {
		e.NoteReset(note)
	}
	ending := cmp.Or(again.record.Ending, &retrace.Ending{})
	moved := again.gone && ending.Heard != s.heard()
	if moved && ending.LastLine != "" {
		e.NoteReset(fmt.Sprintf("the caller had gone, and has heard nothing that the reset changed; their last line was %q", ending.LastLine))
	}

	why := again.plan.Obstacle
	switch missed := again.plan.Missed(); {
	case why != nil:
	case missed != "":
		why = fmt.Errorf("%s was called before the reset, and this path takes no account of it", missed)
	case moved && !e.Finished() && (again.dropped || len(again.record.Failures) > 0):
		why = fmt.Errorf("it has come to %s, where it needs the caller, who has gone; what they said before answered something else", e.State().Checkpoint)
	}
	switch undone, ok := errors.AsType[retrace.Undone](why); {
	case again.orders.Dismiss:
		e.Dismiss()
		s.audited = true
	case ok && undone.Tool.RunOnce:
		e.Abandon(fmt.Sprintf("a reset cannot finish the call: %v. To send it anew, use `offstage session reset --resend %s`", why, undone.Tool.ID), false)
	case why != nil:
		e.Abandon(fmt.Sprintf("a reset cannot finish the call: %v. Sort it out with the caller, and then dismiss it", why), true)
	}

	s.engine.LastInput = s.clock.Now()
	return wire.Turn{Version: s.engine.Journal().Version}
}

// endAsBefore ends a call whose caller had gone before the reset. Unless the reset has finished it, it keeps its outcome.
func (s *session) endAsBefore() {
	if ending := s.again.record.Ending; s.again.gone {
		s.engine.End(cmp.Or(ending.Outcome, wire.OutcomeIdle))
		s.engine.EndedAt = ending.GoneAt
	}
}

// plan plans the calls of a reset run, once its playbook is open.
func (s *session) plan() {
	if s.dialog() == nil {
		s.again = nil // a session of agents that had never started
	} else if again := s.again; again != nil && again.plan == nil {
		again.plan = retrace.NewPlan(s.book.Playbook, again.record, again.orders)
	}
}

// keepMasking leaves a session of the first release its masking when a reset gives it today's
// playbook. Under today's, a request with a secret in it would not be known for the one that was sent.
func (s *session) keepMasking() {
	if s.again == nil || !s.again.record.FirstMasking || !s.book.Playbook.Masking.KnowsCallers() {
		return
	}
	book := mustOpen(s.Keys, s.book.Snapshot.Sealed) // a copy of its own
	book.Masking = playbook.Masking{}
	taken, err := s.Snapshots.Take(book)
	waitForAnotherWorker(err)
	s.openBook(taken)
}
