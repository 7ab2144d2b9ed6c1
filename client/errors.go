package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/pause"
)

// Errors to test for with errors.Is.
var (
	ErrNotFound = errors.New("no such session")
	ErrEnded    = errors.New("the session has ended")
	ErrBadInput = errors.New("bad input")
	// ErrOtherWorkflow is the ErrNotFound for an id that is taken, but not by a session.
	ErrOtherWorkflow = fmt.Errorf("%w: the id belongs to another kind of workflow", ErrNotFound)
	// ErrInboxFull means that the input was not accepted, and may be sent again later.
	ErrInboxFull = errors.New("the session's inbox is full")
	// ErrCannotStart means that the workers have no playbook of that name.
	ErrCannotStart = errors.New("the session cannot start")
	// ErrUnreachable means that time ran out while Temporal itself was not answering.
	ErrUnreachable = errors.New("cannot reach Temporal")
	// ErrFailed comes with the Result of a session that let its caller down.
	ErrFailed = errors.New("the session failed")
)

// cutOff is the type of Temporal's error for an update whose run was reset or
// terminated under it.
const cutOff = "AcceptedUpdateCompletedWorkflow"

// explain turns Temporal's errors into this package's.
func (s *Session) explain(err error) error {
	if err == nil {
		return nil
	}
	if err := wire.CheckSessionID(s.id); err != nil {
		return fmt.Errorf("%w: %w", ErrBadInput, err)
	}
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		switch app.Type() {
		case wire.ErrorBadInput:
			err = fmt.Errorf("%w: %s", ErrBadInput, app.Message())
		case wire.ErrorInboxFull:
			err = fmt.Errorf("%w: %s", ErrInboxFull, app.Message())
		case wire.ErrorCannotStart:
			err = fmt.Errorf("%w: %s", ErrCannotStart, app.Message())
		case wire.ErrorSessionFailed:
			err = fmt.Errorf("%w: %s", ErrFailed, app.Message())
		case wire.ErrorEnded:
			err = ErrEnded
		}
	}
	switch {
	case is[*serviceerror.NotFound](err):
		err = ErrNotFound
	case is[*serviceerror.WorkflowExecutionAlreadyStarted](err):
		err = ErrEnded
	case errors.Is(err, context.DeadlineExceeded) && s.c.unreachable():
		err = fmt.Errorf("%w (%w)", ErrUnreachable, err)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("no answer in time; is a worker polling task queue %q, with the right key? (%w)", s.c.options.TaskQueue, err)
	}
	return fmt.Errorf("session %s: %w", s.id, err)
}

// unreachable asks Temporal a question that needs no worker. The SDK retries a
// refused connection until the deadline, so a request's own error cannot tell.
func (c *Client) unreachable() bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := c.temporal.CheckHealth(ctx, nil)
	return err != nil && (ctx.Err() != nil || passing(err))
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func wasCutOff(err error) bool {
	app, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && app.Type() == cutOff
}

// passing reports whether the same request may well succeed in a moment.
func passing(err error) bool {
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return app.Type() == wire.ErrorResend || app.Type() == cutOff
	}
	// What a query gets between a restart and the workers' first poll.
	if is[*serviceerror.FailedPrecondition](err) && strings.Contains(err.Error(), "no poller") {
		return true
	}
	return errors.Is(err, errNoWorkerYet) || is[*serviceerror.Unavailable](err) || is[*serviceerror.ResourceExhausted](err) ||
		is[*serviceerror.WorkflowNotReady](err) || is[*serviceerror.Aborted](err) ||
		is[*serviceerror.DeadlineExceeded](err) || is[*serviceerror.Canceled](err) ||
		is[*client.WorkflowUpdateServiceTimeoutOrCanceledError](err) || errors.Is(err, context.DeadlineExceeded)
}

// retry repeats a request that is safe to repeat, while it fails in passing.
func retry(ctx context.Context, request func() error) error {
	for wait := 5 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := request()
		if err == nil || !passing(err) && ctx.Err() == nil {
			return err
		}
		if !pause.For(ctx, wait) {
			if is[*serviceerror.Unavailable](err) {
				return fmt.Errorf("%w: %w", ErrUnreachable, err)
			}
			return ctx.Err()
		}
	}
}
