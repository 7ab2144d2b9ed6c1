// Package wiring puts sessions and their activities on a Temporal worker.
package wiring

import (
	"cmp"
	"log/slog"
	"time"

	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/activities/attempt"
	"github.com/offstage/offstage/internal/dispatch"
	"github.com/offstage/offstage/internal/workflows"
)

// Options fills in, where o has none, the settings that sessions rely on.
func Options(o worker.Options) worker.Options {
	o.WorkerStopTimeout = cmp.Or(o.WorkerStopTimeout, time.Minute)
	// With these, another worker has a killed one's sessions within seconds.
	o.StickyScheduleToStartTimeout = cmp.Or(o.StickyScheduleToStartTimeout, time.Second)
	o.MaxHeartbeatThrottleInterval = cmp.Or(o.MaxHeartbeatThrottleInterval, attempt.HeartbeatInterval)
	// Opening a large playbook or state can outlast the default second.
	o.DeadlockDetectionTimeout = cmp.Or(o.DeadlockDetectionTimeout, 10*time.Second)
	if o.Tuner == nil {
		// A slow tool only waits, and must not keep the next session from its own.
		o.MaxConcurrentActivityExecutionSize = cmp.Or(o.MaxConcurrentActivityExecutionSize, 10_000)
		o = pacePolls(o)
	}
	if d := &o.DeploymentOptions; d.UseVersioning {
		d.DefaultVersioningBehavior = cmp.Or(d.DefaultVersioningBehavior, workflow.VersioningBehaviorAutoUpgrade)
	}
	return o
}

// Register fills in what flows and acts share, and adds both to w. It returns what
// to stop w with, which waits up to patience for the calls that have left.
func Register(w worker.Worker, flows *workflows.Workflows, acts *activities.Activities, patience time.Duration) (stop func()) {
	acts.Logger = cmp.Or(acts.Logger, slog.New(slog.DiscardHandler))
	acts.CallLogger = cmp.Or(acts.CallLogger, acts.Logger)
	acts.Dispatch = &dispatch.Worker{Keys: acts.Keys, Client: acts.Client, Logger: acts.Logger, Send: acts.Send}
	flows.Keys, flows.Snapshots, flows.Dispatch = acts.Keys, acts.Library.Snapshots, acts.Dispatch
	flows.Register(w)
	acts.Register(w)
	return func() { acts.Dispatch.Stop(w.Stop, patience) }
}
