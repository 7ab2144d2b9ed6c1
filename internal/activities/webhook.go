package activities

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"go.temporal.io/sdk/activity"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
)

// checkPublicURL refuses a playbook that reads session.webhook_url on a worker that cannot make one.
func checkPublicURL(p *playbook.Playbook, lookup tool.LookupEnv) error {
	for _, t := range p.Tools {
		if tool.ReadsWebhookURL(t, p.MCPServer(t.Server)) {
			base, _ := lookup(wire.PublicURLEnv)
			_, err := wire.WebhookURL(base, "", "")
			return err
		}
	}
	return nil
}

// webhookToken returns the session's, which the first call that needs one draws.
// Another is drawn only if its key has been retired, and then both are good.
func (a *Activities) webhookToken(ctx context.Context, call tool.Call) (string, error) {
	store, drawn := a.claims(ctx), rand.Text()
	holder := claim.Holder{Session: call.Session, Webhook: claim.NewWebhook(drawn, seal.Seal(a.Keys, drawn))}
	for id := (claim.ID{FirstRun: call.FirstRun, Name: claim.WebhookName}); ; id.N++ {
		var won bool
		var held *claim.Claim
		err := attempt.Persist(ctx, claimPatience, func(ctx context.Context) (err error) {
			if won, err = store.Take(ctx, id, holder, activity.GetInfo(ctx).TaskQueue, uuid.NewString()); err == nil && !won {
				held, err = store.Read(ctx, id)
			}
			return err
		})
		switch {
		case won || err != nil:
			return drawn, err
		case held == nil || held.Holder.Webhook == nil:
			return "", fmt.Errorf("claim %s is taken but cannot be read", id)
		}
		if token, err := seal.Box[string](held.Holder.Webhook.Sealed).Open(a.Keys); !errors.Is(err, seal.ErrWrongKey) {
			return token, err
		}
	}
}
