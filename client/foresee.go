package client

import (
	"context"
	"errors"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
)

// Package talker uses these to begin on a turn before the session does.

// Foresee returns what an utterance would lead to. It changes nothing.
func (s *Session) Foresee(ctx context.Context, q wire.Foresee) (wire.Foresight, error) {
	f, err := query[wire.Foresight](ctx, s, "", wire.QueryForesee, s.sealForesee(q))
	if len(f.Sealed) > 0 {
		f, _ = opened[wire.Foresight](s.c, f.Sealed)
	}
	return f, err
}

// LookUp has the session make the look-ups that an utterance and its verdict would
// lead to, and waits for their answers. The next turn takes those that it needs.
func (s *Session) LookUp(ctx context.Context, q wire.Foresee) error {
	handle, err := s.c.temporal.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID: s.id, UpdateName: wire.UpdateLookUp, Args: []any{s.sealForesee(q)}, WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err == nil {
		err = handle.Get(ctx, nil)
	}
	if app, ok := errors.AsType[*temporal.ApplicationError](err); ok && app.Type() == wire.ErrorNoLookUp {
		return nil
	}
	return s.explain(err)
}

// sealForesee makes a box that is never shown: the session may never learn which of such words were secret.
func (s *Session) sealForesee(q wire.Foresee) wire.Foresee {
	if s.c.keys == nil {
		return q
	}
	return wire.Foresee{Sealed: seal.Seal(s.c.keys, q)}
}

// Judged gives the session the verdict on an utterance that was sent as Judging.
func (s *Session) Judged(ctx context.Context, j wire.Judged) error {
	if s.c.keys != nil {
		j = wire.Judged{ID: j.ID, Sealed: seal.Showable(s.c.keys, j, seal.Label{Session: s.id})}
	}
	return s.explain(retry(ctx, func() error { return s.c.temporal.SignalWorkflow(ctx, s.id, "", wire.SignalVerdict, j) }))
}
