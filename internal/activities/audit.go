package activities

import (
	"context"
	"fmt"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/claim"
)

// audit is NameAudit.
func (a *Activities) audit(ctx context.Context, in AuditInput) ([]wire.Failure, error) {
	defer attempt.Heartbeat(ctx)()
	var failures []wire.Failure
	for _, id := range in.Tools {
		latest, err := a.claims(ctx).Latest(ctx, in.FirstRun, id)
		if err != nil {
			return nil, err
		}
		for _, held := range latest {
			happened, err := a.orphaned(ctx, id, held)
			if err != nil {
				return nil, err
			}
			if happened != "" {
				failures = append(failures, wire.Failure{Tool: id, Message: fmt.Sprintf(
					"%s %s before a reset, but the call then took a path that never reached it; check the backend", id, happened)})
			}
		}
	}
	return failures, nil
}

// orphaned says what became of a claimed call, or nothing if it changed nothing or was undone.
func (a *Activities) orphaned(ctx context.Context, id string, held *claim.Claim) (string, error) {
	r, err := a.standing(held)
	if err != nil || !r.OK && !r.Unknown {
		return "", err
	}
	if undone, err := a.undone(ctx, a.claims(ctx), id, held); undone || err != nil {
		return "", err
	}
	if r.Unknown {
		return "was sent, with an unknown outcome,", nil
	}
	return "succeeded", nil
}

// sessionExists is NameSessionExists. It is true until retention has removed
// the session's last run, after which nothing can be reset.
func (a *Activities) sessionExists(ctx context.Context, id string) (bool, error) {
	_, err := a.Client.DescribeWorkflowExecution(ctx, id, "")
	if attempt.NotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("describe session %s: %w", id, err)
	}
	return true, nil
}
