package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities"
)

// How long, and how often, a session asks for a playbook that its first worker lacks.
// Histories depend on both.
const (
	seekTime  = 4 * time.Second
	seekTries = 40
)

// load gets a playbook from this worker or, as in a rolling deploy, from any that has it.
// It retries by itself, since a server with default settings takes a second over each retry.
func (s *session) load(name string) (loaded activities.Loaded) {
	ctx := workflow.WithLocalActivityOptions(s.ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute})
	waitForAnotherWorker(workflow.ExecuteLocalActivity(ctx, activities.NameLoad, name).Get(ctx, &loaded))
	if !loaded.Absent {
		return loaded
	}
	ctx = workflow.WithActivityOptions(s.ctx, workflow.ActivityOptions{
		Summary: "asks any worker for the playbook", DisableEagerExecution: true,
		ScheduleToCloseTimeout: seekTime / 2, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	for try, began := 0, workflow.Now(ctx); try < seekTries && workflow.Now(ctx).Sub(began) < seekTime; try++ {
		var found activities.Loaded
		if workflow.ExecuteActivity(ctx, activities.NameLoad, name).Get(ctx, &found) == nil && found.Error == "" {
			return found
		}
	}
	return loaded
}
