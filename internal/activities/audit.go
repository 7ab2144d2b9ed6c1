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
	store := a.claims(ctx)
	var failures []wire.Failure
	for _, id := range in.Tools {
		r, err := a.standing(ctx, store, in.FirstRun, id)
		if err != nil {
			return nil, err
		}
		if !r.OK && !r.Unknown {
			continue
		}
		undone, err := a.undone(ctx, store, claim.ID{FirstRun: in.FirstRun, Name: id})
		if err != nil {
			return nil, err
		}
		happened := "succeeded"
		if r.Unknown {
			happened = "was sent, with an unknown outcome,"
		}
		if !undone {
			failures = append(failures, wire.Failure{Tool: id, Message: fmt.Sprintf(
				"%s %s before a reset, but the call then took a path that never reached it; check the backend", id, happened)})
		}
	}
	return failures, nil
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
