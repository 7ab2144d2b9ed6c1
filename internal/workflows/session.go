package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/dispatch"
	"github.com/offstage/offstage/internal/engine"
	"github.com/offstage/offstage/internal/engine/dialog"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/engine/version"
)

var errDismissed = errors.New("the session never started, and has been dismissed")

// session is one run of DialogSession. Handlers only enqueue; the loop in run
// owns the engine.
type session struct {
	*Workflows
	// strand is the loop's.
	strand
	cancelled func() bool

	version version.Version
	name    string
	book    *snapshot.Book
	engine  *engine.Session
	// startedWith sums up the slots and the session that came with the start.
	startedWith string
	// cannotStart is set in place of an engine.
	cannotStart error
	// released is the start of the answer that an agent's model is writing.
	released string

	inbox      *inbox
	signals    workflow.ReceiveChannel
	attributes attributes
	clock      Clock
	// knownRun is the run id that the session last knew itself by; a reset changes it.
	knownRun string
	// actualRun is the run id as of the workflow task askedInTask.
	actualRun   string
	askedInTask int64
	// loaded is kept for a reset, which opens the call again.
	loaded *activities.Loaded
	recorder
	// recalling is true from a reset until again is set, or forAgents.
	recalling, forAgents bool
	again                *retracing
	// plain means that each call is one ordinary activity, so dispatch has nothing to do.
	plain    bool
	dispatch *dispatch.Session
	// begun lists the jobs that have begun and not landed, and working counts those that are not over.
	begun   []*dialog.Job
	working int
	// judgedEarly counts the early verdicts that have come.
	judgedEarly int
	// verdicts brings those of the speech loop's Director, and judged holds the latest.
	verdicts workflow.ReceiveChannel
	judged   []wire.Judged
	// early holds the look-ups that were sent for the next turn, and lookingUp counts the updates that wait for them.
	early     []*earlyLookUp
	lookingUp int
	// expiring is true while an expiry, which is not in the inbox, is handled.
	expiring bool
	// handled counts this run's inputs and expiries.
	handled int
	// turns counts this run's turns, and began is when the first run did.
	turns int
	began time.Time
	// orphans are the run_once calls that the audit found another history made.
	orphans []wire.Failure
	audited bool
	// unknowns are the latest calls that were given up.
	unknowns []unknownCall
	// flags are of the latest calls that failed, and listed means that the session is on the list of failed ones.
	flags  []flag
	listed bool
	// obeyedRun is the last run whose orders an agent file's session has read.
	obeyedRun string
	// tally sums the call up for reports, and tallied is what the memo holds of it.
	tally   wire.Tally
	tallied string
	// refusedTool is the last to have got the middleware's status, until a refresh.
	refusedTool string
	privacy
}

// dialogSession is the workflow. The last two arguments come from continue-as-new.
func (w *Workflows) dialogSession(ctx workflow.Context, start converter.RawValue, carried, book []byte) (wire.Result, error) {
	info := workflow.GetInfo(ctx)
	s := &session{Workflows: w, cancelled: func() bool { return ctx.Err() != nil }, began: info.WorkflowStartTime, knownRun: info.OriginalRunID, obeyedRun: info.OriginalRunID}
	s.version = version.Version(workflow.GetVersion(ctx, "engine", workflow.Version(version.First), workflow.Version(version.Current)))
	s.ctx, _ = workflow.NewDisconnectedContext(workflow.WithValue(ctx, sessionKey{}, s))
	s.clock, s.dispatch = newClock(s.ctx), w.Dispatch.NewSession(s.ctx, s.version)
	result, err := s.begin(start, carried, book)
	s.closing(err)
	return result, err
}

// begin opens or resumes the session, and runs it.
func (s *session) begin(start converter.RawValue, carried, book []byte) (wire.Result, error) {
	arg, err := s.parseStart(start)
	s.name, s.startedWith = arg.Playbook, startDigest(arg)
	continues := len(carried) > 0 && workflow.GetInfo(s.ctx).ContinuedExecutionRunID != ""
	if continues {
		err = nil
	} else if err == nil {
		// This worker may be unable even to report such a session, so it logs it, and calls nothing.
		if err = s.version.CheckSessionID(s.id()); err != nil {
			workflow.GetLogger(s.ctx).Error("The session cannot run; terminate it and start it under another id", "Error", err)
		}
	}
	rewind := func() {
		if s.inbox = newInbox(s.clock.Now()); continues {
			s.resume(carried, book)
		}
	}
	rewind()
	s.listen()
	for refused := err; ; err = refused {
		if s.isReset() && (err == nil || s.version.CheckSessionID(s.id()) == nil) {
			if err = s.recall(); err == nil {
				s.drainSignals()
				old, published := s.inbox, s.attributes.Values
				s.tally, s.tallied = wire.Tally{}, ""
				if rewind(); s.again != nil {
					s.tally.Tools = s.again.record.Tools // what the abandoned run sent was sent all the same
				}
				s.attributes.Values = published
				s.requeue(old)
				err = refused
			}
		}
		if s.again != nil && s.again.orders.Dismiss && s.again.record.Ending == nil {
			_ = s.refuse(errDismissed)
			return wire.Result{Slots: map[string]any{}}, nil
		}
		if err == nil && !continues {
			err = s.open(arg)
		}
		if err == nil {
			s.plan()
			if result, err := s.run(); !errors.Is(err, errReset) {
				return result, err
			}
		} else if !errors.Is(err, errReset) {
			s.cannotStart = err
			s.listAsFailed("it never started" + nextStep)
			if err = s.refuse(err); !s.isReset() || s.version.CheckSessionID(s.id()) != nil {
				return wire.Result{}, err
			}
		}
	}
}

// open takes the playbook's snapshot and plays the opening turn.
func (s *session) open(arg wire.Start) error {
	s.mark(s.inbox.opening)
	if s.loaded == nil || s.loaded.Error != "" {
		s.loaded = new(s.load(arg.Playbook))
	}
	loaded := s.loaded
	if loaded.Error != "" {
		return errors.New(loaded.Error)
	}
	s.openBook(loaded.Snapshot)
	s.keepMasking()
	env := mustOpen(s.Keys, loaded.Env)
	saltFrom(s, loaded.Env)
	s.attributes.Available, s.plain, s.dispatch.Quick = loaded.Attributes, loaded.Plain, loaded.Quick
	s.resumeEngine(engine.State{}, env, &arg)
	if s.engine.LastInput = s.inbox.opening.received; s.SealsResult {
		s.engine.UseSalt(s.Salt) // it comes from the start, so no reset changes it
	}
	s.plan()
	s.takeUp(s.inbox.opening)
	s.finish(s.turn(s.inbox.opening.input, func() wire.Turn { return s.engine.Start(env, arg) }))
	return nil
}

func (s *session) openBook(snap snapshot.Snapshot) {
	var err error
	s.book, err = s.Snapshots.Open(snap)
	waitForAnotherWorker(err)
}

// run handles inputs and timers until the session closes or continues as new.
func (s *session) run() (wire.Result, error) {
	for {
		if s.isReset() {
			return wire.Result{}, errReset
		}
		s.letJobsCatchUp()
		s.drainSignals()
		s.drainVerdicts()
		s.recordLate()
		next, task := s.inbox.next(), s.task()
		woken := func() bool {
			return s.inbox.next() != nil || s.lateWaiting() || s.version.RetracesAfterReset() && s.task() != task
		}
		switch {
		case s.hasOrders(s.currentRun):
			s.obey()
		case s.retraced():
			s.turn(wire.Input{}, s.conclude)
		case s.expiryDue(next):
			s.expiring = true
			s.handled++
			s.turn(wire.Input{}, s.engine.Expire)
			s.expiring = false
		case s.awaitsVerdict(next):
			s.awaitVerdict(next)
		case !s.jobsHoldRun() && s.shouldContinue():
			if s.readyToLeave() {
				return wire.Result{}, s.continueAsNew()
			}
		case next != nil && next.lands:
			s.land(next)
		case next != nil:
			s.handle(next)
		case len(s.jobs()) > 0 && s.ended() && (s.cancelled() || s.engine.Due(s.clock.Now()) == engine.Close):
			s.await(woken)
		case !s.timeIsUp():
			s.clock.Sleep(s.engine, func() bool { return woken() || s.cancelled() })
		case !s.ended():
			s.turn(wire.Input{}, s.giveUp)
		default:
			if result, closed, err := s.tryClose(); closed {
				return result, err
			}
		}
	}
}

func (s *session) handle(t *ticket) {
	s.mark(t)
	s.handled++
	applies := s.takeUp(t)
	s.void = t.malformed != nil || !applies
	s.finish(s.turn(t.input, func() wire.Turn {
		switch {
		case t.malformed != nil:
			return s.engine.Reject(t.input.ID, t.malformed)
		case !applies:
			s.again.dropped = s.again.dropped || t.input.Kind == wire.KindUtterance
			return s.dialog().KeepWords(t.input, s.current.Verdict)
		}
		return s.engine.Apply(t.input)
	}))
}

// finish gives the input being handled its Turn, unless a reset has cut that short.
func (s *session) finish(turn wire.Turn) {
	if s.current, s.void = nil, false; !s.isReset() {
		s.inbox.finish(turn)
	}
}

func (s *session) giveUp() wire.Turn {
	if s.cancelled() {
		return s.engine.GiveUp(wire.OutcomeHangup)
	}
	return s.engine.GiveUp(wire.OutcomeIdle)
}

// turn lets the engine work, and then tells the world what has changed.
func (s *session) turn(in wire.Input, work func() wire.Turn) wire.Turn {
	if in.ID == "" {
		s.mark(&ticket{})
	}
	s.turns++
	before, began := len(s.engine.Journal().Events), workflow.Now(s.ctx)
	retracing := s.isRetracing()
	turn := work()
	if in.Kind != wire.KindSpoke && !turn.Revised {
		s.forgetEarly()
	}
	if s.then = (time.Time{}); s.isReset() {
		return turn
	}
	// A job's end is no sign of the caller, and its line does not change what their words answer.
	if s.current != nil && s.current.Lands {
		in = wire.Input{}
	} else {
		s.noteLines(turn.Say)
	}
	s.dispatch.NoteUnasked(s.point)
	s.engine.Took(in, s.clock.Now())
	s.countMoves(s.engine.Journal().Events[before:])
	s.publish(s.failures())
	workflow.GetMetricsHandler(s.ctx).WithTags(map[string]string{"playbook": s.name}).Counter("offstage_turns").Inc(1)
	if s.OnTurn != nil {
		at, lands := s.clock.Now(), s.current != nil && s.current.Lands
		if in.ID != "" {
			at = s.current.Received
		}
		s.OnTurn(Finished{
			Judged: s.judgedOf(in.ID), Verdict: s.verdict(), At: at, Lands: lands, Void: s.void && in.ID != "",
			Info: workflow.GetInfo(s.ctx), Playbook: s.name, Input: in, Turn: turn,
			Events: s.engine.Journal().Events[before:], Replaying: workflow.IsReplaying(s.ctx),
			Ref: s.turnRef(), Began: began, Mask: s.engine.Mask, Secrets: s.engine.Secrets, Restarted: retracing && !s.again.begun, Concludes: retracing && s.again.done,
		})
	}
	if retracing {
		s.again.begun = true
	}
	return turn
}

// mark notes the workflow task that a reset should go back to for this input.
func (s *session) mark(t *ticket) {
	s.dispatch.BeforeResetPoint()
	s.point = wire.Point{Input: t.input.ID, Update: t.update, RunID: s.runID(), TaskStarted: s.task()}
	if s.engine != nil {
		s.point.Version = s.engine.Journal().Version
	}
}

// task identifies the current workflow task by its WorkflowTaskStarted event.
func (s *session) task() int64 { return int64(workflow.GetInfo(s.ctx).GetCurrentHistoryLength()) }

func (s *session) id() string { return workflow.GetInfo(s.ctx).WorkflowExecution.ID }

func (s *session) runID() string { return workflow.GetInfo(s.ctx).WorkflowExecution.RunID }

func (s *session) ended() bool { return s.engine != nil && s.engine.Ended() }

// refuse closes a session that cannot start, once its updates have been told why.
func (s *session) refuse(cause error) error {
	s.cannotStart = cause
	s.await(func() bool { return workflow.AllHandlersFinished(s.ctx) })
	return s.startError()
}

func (s *session) startError() error {
	result := wire.Result{Slots: map[string]any{}, Failures: s.state().Failures}
	return temporal.NewNonRetryableApplicationError(s.cannotStart.Error(), wire.ErrorCannotStart, nil, result)
}
