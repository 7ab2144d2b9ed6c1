package activities

import (
	"context"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/seal"
)

// Activities serves one worker's sessions.
type Activities struct {
	Keys    *seal.Keys
	Service workflowservice.WorkflowServiceClient
	Library *Library
	Runner  *Runner
	// Director returns the model that judges turns, given the playbook's choice.
	Director ModelChooser
	// Models and Plugins serve agent files.
	Models  Models
	Plugins *Plugins

	flights flights
	pace    pace
}

// Register adds the activities to a Temporal worker.
func (a *Activities) Register(r worker.ActivityRegistry) {
	r.RegisterActivityWithOptions(a.load, activity.RegisterOptions{Name: NameLoad})
	r.RegisterActivityWithOptions(a.judge, activity.RegisterOptions{Name: NameDirector})
	r.RegisterActivityWithOptions(a.audit, activity.RegisterOptions{Name: NameAudit})
	r.RegisterActivityWithOptions(a.sessionExists, activity.RegisterOptions{Name: NameSessionExists})
	a.registerAgents(r)
	// A session brings its own playbook, so any other name is a tool's.
	r.RegisterDynamicActivity(a.callTool, activity.DynamicRegisterOptions{})
}

func (a *Activities) claims(ctx context.Context) claim.Store {
	return claim.Store{Service: a.Service, Namespace: activity.GetInfo(ctx).Namespace}
}

// cannotOpen leaves the work to a worker that has the key.
func cannotOpen(ctx context.Context, err error) error {
	activity.GetLogger(ctx).Error("This worker cannot open the session's sealed values; the session waits for one that can", "Error", err)
	if activity.GetInfo(ctx).Attempt > 1 {
		return err // an earlier attempt may have acted, and the next must know that
	}
	return temporal.NewNonRetryableApplicationError(err.Error(), ErrorNotStarted, nil)
}

// heartbeat reports that the activity is alive until stop is called.
func heartbeat(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	first := time.AfterFunc(HeartbeatInterval, func() {
		for tick := time.Tick(HeartbeatInterval); ; {
			activity.RecordHeartbeat(ctx)
			select {
			case <-done:
				return
			case <-tick:
			}
		}
	})
	return func() {
		first.Stop()
		close(done)
	}
}
