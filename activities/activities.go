package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/pause"
	"github.com/offstage/offstage/internal/seal"
)

// Activities serves one worker's sessions.
type Activities struct {
	Keys   *seal.Keys
	Client client.Client
	// Flights is that of the worker's Workflows.
	Flights *Flights
	Library *Library
	Runner  *Runner
	// Director returns the model that judges turns, given the playbook's choice.
	Director ModelChooser
	// Models and Plugins serve agent files.
	Models  Models
	Plugins *Plugins

	pace pace
}

// Register adds the activities to a Temporal worker.
func (a *Activities) Register(r worker.ActivityRegistry) {
	r.RegisterActivityWithOptions(a.load, activity.RegisterOptions{Name: NameLoad})
	r.RegisterActivityWithOptions(a.judge, activity.RegisterOptions{Name: NameDirector})
	r.RegisterActivityWithOptions(a.audit, activity.RegisterOptions{Name: NameAudit})
	r.RegisterActivityWithOptions(a.sessionExists, activity.RegisterOptions{Name: NameSessionExists})
	r.RegisterActivityWithOptions(a.sendAhead, activity.RegisterOptions{Name: NameSendAhead})
	a.registerAgents(r)
	// A session brings its own playbook, so any other name is a tool's.
	r.RegisterDynamicActivity(a.callTool, activity.DynamicRegisterOptions{})
}

func (a *Activities) claims(ctx context.Context) claim.Store {
	return claim.Store{Service: a.Client.WorkflowService(), Namespace: activity.GetInfo(ctx).Namespace}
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

// persist repeats a write until Temporal takes it, or has nothing to apply it to.
func persist(ctx context.Context, patience time.Duration, write func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := write(ctx); err == nil || isNotFound(err) || !pause.For(ctx, HeartbeatInterval/4) {
			return err
		}
	}
}

func isNotFound(err error) bool {
	_, is := errors.AsType[*serviceerror.NotFound](err)
	return is
}
