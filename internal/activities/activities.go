package activities

import (
	"context"
	"log/slog"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/dispatch"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
)

// Activities serves one worker's sessions.
type Activities struct {
	Keys   *seal.Keys
	Client client.Client
	Logger *slog.Logger
	// CallLogger takes the outcomes of tools and models.
	CallLogger *slog.Logger
	// Dispatch is shared with the worker's sessions. With Plain, new ones do not use it.
	Dispatch *dispatch.Worker
	Plain    bool
	Library  *Library
	Runner   *send.Runner
	// TokenPrefix keeps a test's shared tokens apart from all others.
	TokenPrefix string
	// Director returns the model that judges turns, given the playbook's choice.
	Director ModelChooser
	// Models and Plugins serve agent files.
	Models  send.Models
	Plugins *send.Plugins
}

// Register adds the activities to a Temporal worker.
func (a *Activities) Register(r worker.ActivityRegistry) {
	r.RegisterActivityWithOptions(a.load, activity.RegisterOptions{Name: NameLoad})
	r.RegisterActivityWithOptions(a.judge, activity.RegisterOptions{Name: NameDirector})
	r.RegisterActivityWithOptions(a.audit, activity.RegisterOptions{Name: NameAudit})
	r.RegisterActivityWithOptions(a.recall, activity.RegisterOptions{Name: NameRecall})
	r.RegisterActivityWithOptions(a.orders, activity.RegisterOptions{Name: NameOrders})
	r.RegisterActivityWithOptions(a.listFailed, activity.RegisterOptions{Name: NameListFailed})
	r.RegisterActivityWithOptions(a.stillFailed, activity.RegisterOptions{Name: NameStillFailed})
	r.RegisterActivityWithOptions(a.sessionExists, activity.RegisterOptions{Name: NameSessionExists})
	r.RegisterActivityWithOptions(a.Dispatch.SendAhead, activity.RegisterOptions{Name: dispatch.NameSendAhead})
	a.registerAgents(r)
	// A session brings its own playbook, so any other name is a tool's.
	r.RegisterDynamicActivity(a.callAnyTool, activity.DynamicRegisterOptions{})
}

// RegisterTool takes a tool's name on a worker that has a user's own activities,
// so that none of those can be given its calls. The SDK panics if one has the name.
func (a *Activities) RegisterTool(r worker.ActivityRegistry, id string) {
	r.RegisterActivityWithOptions(a.callTool, activity.RegisterOptions{Name: id})
}

func (a *Activities) claims(ctx context.Context) claim.Store {
	return claim.Store{Service: a.Client.WorkflowService(), Namespace: activity.GetInfo(ctx).Namespace}
}

// cannotOpen leaves the work to a worker that has the key, or is new enough.
func cannotOpen(ctx context.Context, err error) error {
	activity.GetLogger(ctx).Error("This worker cannot open the session's sealed values; the session waits for one that can", "Error", err)
	if activity.GetInfo(ctx).Attempt > 1 {
		return err // an earlier attempt may have acted, and the next must know that
	}
	return temporal.NewNonRetryableApplicationError(err.Error(), ErrorNotStarted, nil)
}
