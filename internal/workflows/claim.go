package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/claim"
)

// keepClaim holds a claim open until retention has removed its session. A
// closed claim would itself be removed in time, perhaps while a run made by a
// reset could still be reset again. One that sessions share also waits for the next
// claim to go, since a session that found it gone would not look further.
func keepClaim(ctx workflow.Context, holder claim.Holder) error {
	ctx, _ = workflow.NewDisconnectedContext(ctx) // cancelling must not lift a claim
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{MaximumInterval: time.Hour},
	})
	for rest := claim.Rest; ; rest = min(2*rest, 8*claim.Rest) {
		var exists bool
		err := workflow.ExecuteActivity(ctx, activities.NameSessionExists, holder.Session).Get(ctx, &exists)
		if err == nil && !exists && holder.Next != "" {
			err = workflow.ExecuteActivity(ctx, activities.NameSessionExists, holder.Next).Get(ctx, &exists)
		}
		if err != nil || !exists {
			return err
		}
		if err := workflow.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}
