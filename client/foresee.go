package client

import (
	"context"
	"errors"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Package talker uses these to begin on a turn before the session does. They need the key itself:
// a Foresight holds words that have yet to be masked, and would let its asker try out a PIN unseen.

var errNeedsKey = errors.New("only a client that has the key can begin on a turn before the session")

// Foresee returns what an utterance would lead to. It changes nothing.
func (s *Session) Foresee(ctx context.Context, q wire.Foresee) (wire.Foresight, error) {
	if s.c.keys == nil {
		return wire.Foresight{}, errNeedsKey
	}
	answer, err := query[seal.Box[wire.Foresight]](ctx, s, "", wire.QueryForesee, seal.Seal(s.c.keys, q))
	if err != nil {
		return wire.Foresight{}, err
	}
	return answer.Open(s.c.keys)
}

// LookUp has the session make the look-ups that an utterance and its verdict would
// lead to, and waits for their answers. The next turn takes those that it needs.
func (s *Session) LookUp(ctx context.Context, q wire.Foresee) error {
	if s.c.keys == nil {
		return errNeedsKey
	}
	// The UI is never shown this: the session may never learn which of such words were secret.
	handle, err := s.c.temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: s.id, UpdateName: wire.UpdateLookUp, Args: []any{seal.Seal(s.c.keys, q)}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = handle.Get(ctx, nil)
	}
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok && app.Type() == wire.ErrorNoLookUp {
		return nil
	}
	return s.explain(err)
}

// Judged gives the session the verdict on an utterance that was sent as Judging.
func (s *Session) Judged(ctx context.Context, j wire.Judged) error {
	if s.c.keys == nil {
		return errNeedsKey
	}
	j = wire.Judged{ID: j.ID, Sealed: seal.Showable(s.c.keys, j, seal.Label{Session: s.id})}
	return s.explain(retry(ctx, func() error { return s.c.temporal.SignalWorkflow(ctx, s.id, "", wire.SignalVerdict, j) }))
}
