// Package workflows is the Temporal side of a session: DialogSession, which
// feeds inputs to an engine one at a time and gives it activities for effects.
package workflows

import (
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/dispatch"
	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
)

// Workflows is what a worker's sessions share.
type Workflows struct {
	Keys      *seal.Keys
	Snapshots *snapshot.Cache
	// Dispatch is shared with the worker's activities.
	Dispatch *dispatch.Worker
	// DirectorName, if set, names the model that this worker would ask, given a playbook's choice. It is
	// empty for one that a speech loop could not open.
	DirectorName func(named string) string
	// OnTurn, if set, is told of each finished turn. It must not block.
	OnTurn func(Finished)
	// OnClose, if set, is told when a session closes. It must not block.
	OnClose func(Closed)
	Witness Witness
}

// Register adds the workflows to a Temporal worker or replayer.
func (w *Workflows) Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(w.dialogSession, workflow.RegisterOptions{Name: wire.WorkflowType})
	// These are no calls, and must not keep an old build's workers from retiring.
	r.RegisterWorkflowWithOptions(keepClaim, workflow.RegisterOptions{Name: claim.WorkflowType, VersioningBehavior: workflow.VersioningBehaviorAutoUpgrade})
	r.RegisterWorkflowWithOptions(keepFailedCall, workflow.RegisterOptions{Name: wire.FailedCallType, VersioningBehavior: workflow.VersioningBehaviorAutoUpgrade})
	r.RegisterWorkflowWithOptions(startWorkflow, workflow.RegisterOptions{Name: send.StartWorkflow, VersioningBehavior: workflow.VersioningBehaviorAutoUpgrade})
	r.RegisterWorkflowWithOptions(runTask, workflow.RegisterOptions{Name: send.TaskWorkflow, VersioningBehavior: workflow.VersioningBehaviorAutoUpgrade})
}

// mustOpen opens a sealed value. Without its key the workflow task fails, and
// Temporal offers it again: the session waits, unharmed, for a worker that has it.
func mustOpen[T any](keys *seal.Keys, box seal.Box[T]) T {
	v, err := box.Open(keys)
	waitForAnotherWorker(err)
	return v
}

func (w *Workflows) fault(f activities.Fault) error {
	return f.Err(func(cause seal.Box[string]) string { return mustOpen(w.Keys, cause) })
}

func waitForAnotherWorker(err error) {
	if err != nil {
		panic("this worker cannot run the session, which waits for one that can: " + err.Error())
	}
}
