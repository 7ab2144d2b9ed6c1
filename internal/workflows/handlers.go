package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/codec"
	"github.com/offstage/offstage/internal/engine/story"
	"github.com/offstage/offstage/internal/secret/seal"
)

// inputHelp describes the signal and the update in the Temporal UI.
const inputHelp = `One thing that happened in the call, such as {"kind": "utterance", "text": "Yes."} or {"kind": "end"}.`

// listen sets up the signal, the update, the queries and the Current Details.
func (s *session) listen() {
	s.signals = workflow.GetSignalChannelWithOptions(s.ctx, wire.InputName, workflow.SignalChannelOptions{Description: inputHelp})
	s.verdicts = workflow.GetSignalChannelWithOptions(s.ctx, wire.SignalVerdict, workflow.SignalChannelOptions{Description: "For the gateway: the Director's verdict on words that it is judging."})
	workflow.Go(s.ctx, s.watch)
	query := func(name, help string, handler any) error {
		return workflow.SetQueryHandlerWithOptions(s.ctx, name, handler, workflow.QueryHandlerOptions{Description: help})
	}
	// These fail only for a handler of the wrong shape.
	waitForAnotherWorker(errors.Join(
		query(wire.QueryTurn, `What one input led to. Takes {"id": INPUT_ID}.`, s.turnQuery),
		query(wire.QueryState, "The checkpoint, slots, results and failures, masked.", func() (wire.State, error) { return s.state(), nil }),
		query(wire.QuerySpeech, "The conversation, and what the agent should say next.", s.speech),
		query(wire.QueryEvents, `The call, event by event. Takes {"after": 0}.`,
			func(q wire.EventsQuery) (wire.Events, error) { return s.events(q.After), nil }),
		query(wire.QueryForesee, "For the gateway: what an utterance would lead to.", s.foreseeQuery),
		workflow.SetUpdateHandlerWithOptions(s.ctx, wire.UpdateLookUp, s.onLookUp, workflow.UpdateHandlerOptions{
			Validator: s.checkLookUp, Description: "For the gateway: makes the look-ups that unfinished words would lead to.",
		}),
		query(activities.QueryRecord, "For a run that replaces this one after a reset. It is sealed.", s.recordQuery),
		query(codec.QueryMask, "For the gateway's codec endpoint. Its argument is sealed.", s.maskQuery),
		workflow.SetUpdateHandlerWithOptions(s.ctx, wire.InputName, s.onUpdate, workflow.UpdateHandlerOptions{
			Validator: s.validator(), Description: inputHelp + " Answers with its turn.",
		}),
	))
}

// watch does what cannot wait for the loop, whenever the workflow comes to rest. It is one
// coroutine, since the SDK switches to each of them many times in a turn.
func (s *session) watch(ctx workflow.Context) {
	var told story.Story
	due := func() bool {
		s.narrate(&told)
		return s.signals.Len()+s.verdicts.Len() > 0 || s.nextJob() != nil
	}
	for workflow.Await(ctx, due) == nil {
		s.drainSignals()
		s.drainVerdicts()
		if j := s.nextJob(); j != nil {
			s.beginJob(j)
		}
	}
}

// drainSignals moves signals to the inbox. A signal cannot be refused, so one
// that cannot be read is queued too, to be recorded as degraded.
func (s *session) drainSignals() {
	for {
		var raw converter.RawValue
		if !s.signals.ReceiveAsync(&raw) {
			return
		}
		t := s.ticket(raw)
		if t.input.ID == "" || t.malformed != nil && s.inbox.repeats(t.input.ID) {
			s.inbox.unnamed++
			t.input.ID = fmt.Sprintf("signal:%.8s:%d", workflow.GetInfo(s.ctx).FirstRunID, s.inbox.unnamed)
		}
		s.inbox.add(t)
	}
}

// onUpdate answers with the input's Turn. A repeated id waits for the first
// one's, so a client may resend after a timeout without repeating a tool.
func (s *session) onUpdate(ctx workflow.Context, raw converter.RawValue) (*wire.Turn, error) {
	s.drainSignals() // those that came first go first
	t := s.ticket(raw)
	t.update = workflow.GetCurrentUpdateInfo(ctx).ID
	if t.input.ID == "" {
		t.input.ID = t.update
	}
	id, isStart, sealed := t.input.ID, t.input.Kind == wire.KindStart, t.sealed
	if t = s.inbox.add(t); t == nil {
		return s.answer(s.turnOf(id), sealed), nil
	}
	s.inbox.await(t)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return t.turn != nil || s.cannotStart != nil }) // ctx is never cancelled
	if t.turn == nil {
		return nil, s.startError()
	}
	if isStart && t != s.inbox.opening {
		opening := *s.inbox.opening.turn
		opening.Ignored = t.turn.Ignored
		return s.answer(&opening, sealed), nil
	}
	return s.answer(t.turn, sealed), nil
}

func (s *session) ticket(raw converter.RawValue) *ticket {
	in, sealed, err := s.parseInput(raw)
	if errors.Is(err, seal.ErrWrongKey) {
		waitForAnotherWorker(err)
	}
	later := s.laterStart(&in)
	return &ticket{input: in, sealed: sealed, malformed: err, joins: in.Kind == wire.KindStart && !later, received: s.clock.Now(), bytes: len(raw.Payload().GetData())}
}

// parseInput also reports whether the sender can open a sealed answer, which a client of the first release cannot.
func (s *session) parseInput(raw converter.RawValue) (in wire.Input, sealed bool, err error) {
	in, err = wire.ParseInput(raw.Payload().GetData())
	id, sealed := in.ID, seal.Box[wire.Input](in.Sealed).Showable()
	if err == nil {
		err = s.checkSize(raw.Payload().GetData(), in.Sealed)
	}
	if err == nil && len(in.Sealed) > 0 {
		if in, err = seal.Box[wire.Input](in.Sealed).OpenFromClient(s.Keys); err == nil {
			err = in.Validate()
		}
		if err != nil {
			err = fmt.Errorf("open the sealed input: %w", err)
		}
	}
	if err == nil && !s.version.Takes(in.Kind) {
		err = fmt.Errorf("the session began on a release that has no input of kind %s", in.Kind)
	}
	if err != nil {
		return wire.Input{ID: id}, sealed, err
	}
	return in, sealed, nil
}

// validator refuses an update before it reaches history. Replay does not run it.
func (s *session) validator() func(workflow.Context, converter.RawValue) error {
	var firstTask int64
	return func(ctx workflow.Context, raw converter.RawValue) error {
		refuse := func(kind, format string, args ...any) error {
			return temporal.NewNonRetryableApplicationError(fmt.Sprintf(format, args...), kind, nil)
		}
		if firstTask == 0 {
			firstTask = s.task()
		}
		// A reset brings back all the updates it undid at once, and those were acknowledged.
		info := workflow.GetInfo(ctx)
		reapplied := info.OriginalRunID != info.WorkflowExecution.RunID && s.task() == firstTask

		in, _, err := s.parseInput(raw)
		if reapplied && errors.Is(err, seal.ErrWrongKey) {
			return nil // the handler waits for a worker that has the key
		}
		switch waiting := len(s.inbox.waiting) + s.signals.Len(); {
		case err != nil:
			return refuse(wire.ErrorBadInput, "%v", err)
		case reapplied && in.Kind != wire.KindStart:
		case in.Kind == wire.KindStart && in.Name != "" && in.Name != s.name && s.name != "":
			return refuse(wire.ErrorBadInput, "the session runs the playbook %.80q, not %.80q", s.name, in.Name)
		case in.Kind == wire.KindStart && in.Name != "" && s.ended():
			return refuse(wire.ErrorEnded, "the session has ended")
		case !s.laterStart(&in) && in.Kind == wire.KindStart, s.inbox.repeats(in.ID):
		case waiting >= wire.MaxWaiting:
			return refuse(wire.ErrorInboxFull, "%d inputs are waiting, and the limit is %d; send this one again later", waiting, wire.MaxWaiting)
		case waiting > 0 && s.overdue():
			return refuse(wire.ErrorResend, "the session is about to continue as new; send this input again")
		}
		return nil
	}
}
