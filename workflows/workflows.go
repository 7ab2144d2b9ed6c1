// Package workflows is the Temporal side of a session: DialogSession, which
// feeds inputs to an engine one at a time and gives it activities for effects.
package workflows

import (
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/activities"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/journal"
	"github.com/offstage/offstage/internal/seal"
	"github.com/offstage/offstage/internal/snapshot"
	"github.com/offstage/offstage/playbook"
)

// engineVersion is recorded once in each run. Raise it for any change that
// makes an engine or the workflow ask for different effects, and keep the old
// behaviour for runs that recorded less.
const engineVersion = 1

// Workflows is what a worker's sessions share.
type Workflows struct {
	Keys      *seal.Keys
	Snapshots *snapshot.Cache
	// Flights is shared with the worker's Activities.
	Flights activities.Flights
	// OnTurn, if set, is told of each settled turn. It must not block.
	OnTurn func(Settled)
	// OnClose, if set, is told when a session closes. It must not block.
	OnClose func(Closed)
	// TakesCues makes sessions obey CueSignal. It is for scenarios.
	TakesCues bool
}

// Settled describes a turn to Workflows.OnTurn.
type Settled struct {
	Info     *workflow.Info
	Playbook string
	// Input is zero for an expiry, which no input prompts.
	Input wire.Input
	Turn  wire.Turn
	// Events are the turn's own, with their secrets masked.
	Events []wire.Event
	// Replaying is true when the turn has settled before.
	Replaying bool
	Ref       TurnRef
	// Began is when the workflow task that took up the input did.
	Began time.Time
	// Mask masks the secrets that the session knows. Call it only during OnTurn.
	Mask func(text string) string
}

// Register adds the workflows to a Temporal worker or replayer.
func (w *Workflows) Register(r worker.WorkflowRegistry) {
	r.RegisterWorkflowWithOptions(w.dialogSession, workflow.RegisterOptions{Name: wire.WorkflowType})
	r.RegisterWorkflowWithOptions(keepClaim, workflow.RegisterOptions{Name: claim.WorkflowType})
	r.RegisterWorkflowWithOptions(runTask, workflow.RegisterOptions{Name: activities.TaskWorkflow})
}

// WorkerOptions are the settings that sessions rely on.
func WorkerOptions(stopTimeout time.Duration) worker.Options {
	return worker.Options{
		WorkerStopTimeout: stopTimeout,
		// With these, another worker has a killed one's sessions within seconds.
		StickyScheduleToStartTimeout: time.Second,
		MaxHeartbeatThrottleInterval: activities.HeartbeatInterval,
		// Opening a large playbook or state can outlast the default second.
		DeadlockDetectionTimeout: 10 * time.Second,
		// A slow tool only waits, and must not keep the next session from its own.
		MaxConcurrentActivityExecutionSize: 10_000,
	}
}

// Engine is the state machine behind a session. Its methods that return a Turn
// may block on effects; the rest do not.
type Engine interface {
	Start(env []playbook.EnvVar, slots wire.Values) wire.Turn
	Apply(wire.Input) wire.Turn
	Reject(id string, cause error) wire.Turn
	End(wire.Outcome)
	IdleTimeout() time.Duration
	Linger() time.Duration
	NextExpiry() (time.Time, bool)
	Expire() wire.Turn
	Shed(bytes int) bool

	Outcome() (outcome wire.Outcome, ended bool)
	Failures() []wire.Failure
	Uncalled() []string
	Result() wire.Result
	State() wire.State
	Speech(waiting []wire.Input) wire.Speech
	Journal() *journal.Journal
	Mask(text string) string
}

// mustOpen opens a sealed value. Without its key the workflow task fails, and
// Temporal offers it again: the session waits, unharmed, for a worker that has it.
func mustOpen[T any](keys *seal.Keys, box seal.Box[T]) T {
	v, err := box.Open(keys)
	waitForAnotherWorker(err)
	return v
}

func waitForAnotherWorker(err error) {
	if err != nil {
		panic("this worker cannot run the session, which waits for one that can: " + err.Error())
	}
}
