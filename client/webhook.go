package client

import (
	"context"
)

// CheckWebhookToken returns ErrNotFound unless token is the one in the session's
// session.webhook_url. It needs no key and no worker.
func (s *Session) CheckWebhookToken(ctx context.Context, token string) error {
	info, err := s.Describe(ctx)
	if err != nil {
		return err
	}
	store := s.c.claims()
	return s.explain(retry(ctx, func() error {
		has, err := store.HasWebhook(ctx, info.FirstRunID, token)
		if err == nil && !has {
			return ErrNotFound
		}
		return err
	}))
}
