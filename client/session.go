package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/offstage/offstage/client/wire"
)

// Session is a handle on one call. It holds no state.
type Session struct {
	c  *Client
	id string
}

// ID returns the session's id, which is its workflow's.
func (s *Session) ID() string { return s.id }

// maxUpdateBytes is the largest input to send by update. A worker returns each update of a
// workflow task in one message, and Temporal terminates a session if that is over 4 MB.
const maxUpdateBytes = 2 << 20 / wire.MaxWaiting

// Send gives the session an input and returns its Turn. If ctx ends
// first the input may still be applied; send it again with the same ID to find out.
func (s *Session) Send(ctx context.Context, in wire.Input) (wire.Turn, error) {
	in, err := s.prepare(ctx, in)
	if err != nil {
		return wire.Turn{}, err
	}
	if data, _ := json.Marshal(in); len(data) > maxUpdateBytes && in.Kind != wire.KindStart { // prepare has encoded it
		if err := s.signal(ctx, in); err != nil {
			return wire.Turn{}, err
		}
		return s.Await(ctx, in.ID)
	}
	var turn wire.Turn
	err = retry(ctx, func() error {
		handle, err := s.c.temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
			WorkflowID: s.id, UpdateID: in.ID, UpdateName: wire.InputName, Args: []any{in},
			WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return err
		}
		if err = handle.Get(ctx, &turn); wasCutOff(err) {
			// After a reset the input is sent again; after anything else no run would take it.
			if info, _ := s.Describe(ctx); info.Status != Running && info.Status != "" {
				return ErrEnded
			}
		}
		return err
	})
	if is[*serviceerror.NotFound](err) || errors.Is(err, ErrEnded) {
		return s.closedTurn(ctx, in.ID)
	}
	if err != nil {
		return turn, s.explain(err)
	}
	return s.openTurn(ctx, in.ID, turn)
}

// closedTurn returns the Turn of an input that a closed session has had.
func (s *Session) closedTurn(ctx context.Context, id string) (wire.Turn, error) {
	turn, err := s.Turn(ctx, id)
	switch {
	case err != nil:
		return wire.Turn{}, err
	case turn == nil:
		return wire.Turn{}, s.explain(ErrEnded)
	}
	return *turn, nil
}

// Signal gives the session an input, and returns its id as soon as Temporal has
// stored it. Await or Turn then gives its Turn.
func (s *Session) Signal(ctx context.Context, in wire.Input) (id string, err error) {
	if in, err = s.prepare(ctx, in); err != nil {
		return "", err
	}
	return in.ID, s.signal(ctx, in)
}

func (s *Session) signal(ctx context.Context, in wire.Input) error {
	err := retry(ctx, func() error { return s.c.temporal.SignalWorkflow(ctx, s.id, "", wire.InputName, in) })
	if is[*serviceerror.NotFound](err) {
		_, err = s.closedTurn(ctx, in.ID)
		return err
	}
	return s.explain(err)
}

// Turn returns an input's Turn, or nil if it has not finished.
func (s *Session) Turn(ctx context.Context, id string) (*wire.Turn, error) {
	return query[*wire.Turn](ctx, s, "", wire.QueryTurn, wire.TurnQuery{ID: id})
}

// Await waits until an input has finished, and returns its Turn.
func (s *Session) Await(ctx context.Context, id string) (wire.Turn, error) {
	for _, err := range s.soonAndOnChanges(ctx) {
		var turn *wire.Turn
		if err == nil {
			turn, err = s.Turn(ctx, id)
		}
		switch {
		case err != nil:
			return wire.Turn{}, err
		case turn != nil:
			return *turn, nil
		}
	}
	return wire.Turn{}, s.explain(ErrEnded)
}

// State returns where the call is, with its slots and results.
func (s *Session) State(ctx context.Context) (wire.State, error) {
	return query[wire.State](ctx, s, "", wire.QueryState)
}

// Settled waits until no input is waiting or being handled, and returns the State.
func (s *Session) Settled(ctx context.Context) (state wire.State, err error) {
	for _, err = range s.soonAndOnChanges(ctx) {
		if err == nil {
			state, err = s.State(ctx)
		}
		if err != nil || !state.Busy {
			break
		}
	}
	return state, err
}

// Speech returns what the Talker needs. It does not wait for a running tool.
func (s *Session) Speech(ctx context.Context) (wire.Speech, error) {
	view, err := query[wire.Speech](ctx, s, "", wire.QuerySpeech)
	if view.CannotStart != "" {
		err = s.explain(fmt.Errorf("%w: %s", ErrCannotStart, view.CannotStart))
	}
	return view, err
}

// Events returns one page of the events that follow version after, from
// whichever run of the session has them. Ask again after the page's Version
// while More is true.
func (s *Session) Events(ctx context.Context, after int) (wire.Events, error) {
	arg := wire.EventsQuery{After: after}
	page, err := query[wire.Events](ctx, s, "", wire.QueryEvents, arg)
	for err == nil && page.EarlierRun != "" {
		earlier, err := query[wire.Events](ctx, s, page.EarlierRun, wire.QueryEvents, arg)
		if errors.Is(err, ErrNotFound) {
			break // retention has removed it, so this page is the oldest
		}
		if err != nil {
			return wire.Events{}, err
		}
		page = earlier
		page.More = true
	}
	return page, err
}

// AllEvents yields every event that follows version after, up to the latest. An
// error is the last thing that it yields.
func (s *Session) AllEvents(ctx context.Context, after int) iter.Seq2[wire.Event, error] {
	return func(yield func(wire.Event, error) bool) {
		for page := (wire.Events{Version: after, More: true}); page.More; {
			var err error
			if page, err = s.Events(ctx, page.Version); err != nil {
				yield(wire.Event{}, err)
				return
			}
			for _, e := range page.Events {
				if !yield(e, nil) {
					return
				}
			}
		}
	}
}

// Result waits for the session to close. A session that let its caller down
// gives its Result with ErrFailed.
func (s *Session) Result(ctx context.Context) (wire.Result, error) {
	var result wire.Result
	// The server's long poll can miss a close that follows another event closely,
	// and then waits out its 20 s. Asking afresh, soon at first, avoids that.
	patience := time.Second
	err := retry(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		patience = min(2*patience, time.Minute)
		return s.c.temporal.GetWorkflow(ctx, s.id, "").Get(ctx, &result)
	})
	// The details cannot be read by a client that has a codec in its data converter and not in its failure converter.
	app, _ := errors.AsType[*temporal.ApplicationError](err)
	if unread := app != nil && app.HasDetails() && app.Details(&result) != nil; !unread && len(result.Sealed) == 0 {
		return result, s.explain(err)
	}
	result, unopened := s.openResult(ctx, result)
	if app != nil && app.Type() == wire.ErrorSessionFailed && len(result.Failures) > 0 {
		err = fmt.Errorf("%w: %s", ErrFailed, wire.DescribeFailures(result.Failures))
	}
	return result, cmp.Or(s.explain(err), unopened)
}

func query[T any](ctx context.Context, s *Session, run, name string, args ...any) (T, error) {
	var answer T
	err := retry(ctx, func() error {
		value, err := s.c.temporal.QueryWorkflow(ctx, s.id, run, name, args...)
		// A worker that has to replay may be sent a history that has grown past what the
		// server told it, and takes that for nondeterminism. The real thing fails each time.
		for try := 0; try < 4 && is[*serviceerror.QueryFailed](err) && strings.Contains(err.Error(), "TMPRL1100"); try++ {
			value, err = s.c.temporal.QueryWorkflow(ctx, s.id, run, name, args...)
		}
		if err != nil {
			return err
		}
		return value.Get(&answer)
	})
	return answer, s.explain(err)
}
