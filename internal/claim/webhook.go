package claim

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"slices"
)

// WebhookName is that of the claims on a session's webhook URL. No tool's id can be the same.
const WebhookName = "offstage.webhook"

// Webhook is the token in a session's webhook URL. As a claim it outlasts resets,
// and a gateway can check it with neither a key nor a worker.
type Webhook struct {
	Digest []byte `json:"digest"`
	Sealed []byte `json:"sealed"`
}

// NewWebhook takes a token that is too random to be found from its digest.
func NewWebhook(token string, sealed []byte) *Webhook {
	digest := sha256.Sum256([]byte(token))
	return &Webhook{digest[:], sealed}
}

// HasWebhook reports whether a session has given out token.
func (s Store) HasWebhook(ctx context.Context, firstRun, token string) (bool, error) {
	claims, err := s.chain(ctx, ID{FirstRun: firstRun, Name: WebhookName})
	return slices.ContainsFunc(claims, func(c *Claim) bool {
		return c.Holder.Webhook != nil && subtle.ConstantTimeCompare(c.Holder.Webhook.Digest, NewWebhook(token, nil).Digest) == 1
	}), err
}
