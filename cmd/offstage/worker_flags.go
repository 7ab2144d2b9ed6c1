package main

import (
	"log/slog"
	"time"

	"github.com/spf13/pflag"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/worker"
)

// workerFlags configure the worker of any command that runs one.
type workerFlags struct {
	stopTimeout          time.Duration
	model, directorModel modelFlag
	dispatch             worker.Dispatch
	temporal             sdkworker.Options
	pinned               bool
	cacheSize            int
	backendLimit         int
	// callLog is set to silence the log of calls, by a command that prints them itself.
	callLog *slog.Logger
}

func addWorkerFlags(set *pflag.FlagSet) *workerFlags {
	f := &workerFlags{cacheSize: -1}
	set.DurationVar(&f.stopTimeout, "stop-timeout", time.Minute, "how long a stopping worker lets running tools finish")
	set.Var(&f.model, "model", "the model to use in place of the file's own")
	set.Var(&f.directorModel, "director-model", "the model that judges utterances (default --model)")
	set.IntVar(&f.backendLimit, "backend-limit", 0, "how many requests may wait for one backend, an eighth of them for over 2 s (default 512)")
	addDispatchFlag(set, &f.dispatch)
	return f
}

func addDispatchFlag(set *pflag.FlagSet, d *worker.Dispatch) {
	set.TextVar(d, "dispatch", worker.Fast, "`MODE` for new sessions: fast, or plain for one ordinary activity per tool call")
}

// addTemporalFlags adds Temporal's own worker options. Each is left to offstage or the SDK at 0.
func (f *workerFlags) addTemporalFlags(set *pflag.FlagSet) {
	o := &f.temporal
	set.StringVar(&o.Identity, "identity", "", "the worker's `NAME` in histories")
	set.IntVar(&o.MaxConcurrentActivityExecutionSize, "max-activities", 0, "how many activities run at once (default 10000)")
	set.IntVar(&o.MaxConcurrentWorkflowTaskExecutionSize, "max-workflow-tasks", 0, "how many workflow tasks run at once (default 1000)")
	set.IntVar(&o.MaxConcurrentActivityTaskPollers, "activity-pollers", 0, "how many polls for activities are open at once")
	set.IntVar(&o.MaxConcurrentWorkflowTaskPollers, "workflow-pollers", 0, "how many polls for workflow tasks are open at once")
	set.Float64Var(&o.TaskQueueActivitiesPerSecond, "activities-per-second", 0, "the limit for ordinary activities on the whole task queue")
	set.IntVar(&f.cacheSize, "sticky-cache-size", 10_000, "how many sessions stay in memory between their tasks")
	set.StringVar(&o.DeploymentOptions.Version.DeploymentName, "deployment-name", "", "use Worker Versioning, in the deployment with this `NAME`")
	set.StringVar(&o.DeploymentOptions.Version.BuildID, "build-id", "", "this build's `ID` in the deployment")
	set.BoolVar(&f.pinned, "pinned", false, "keep each session on the build that it began on")
}

// temporalOptions applies the flags that are the process's, and returns the rest.
func (f *workerFlags) temporalOptions() (sdkworker.Options, error) {
	o := f.temporal
	d := &o.DeploymentOptions
	if d.UseVersioning = d.Version.DeploymentName != ""; d.UseVersioning != (d.Version.BuildID != "") || f.pinned && !d.UseVersioning {
		return o, usagef("Worker Versioning needs both --deployment-name and --build-id")
	}
	if f.pinned {
		d.DefaultVersioningBehavior = workflow.VersioningBehaviorPinned
	}
	if f.cacheSize >= 0 {
		sdkworker.SetStickyWorkflowCacheSize(f.cacheSize)
	}
	return o, nil
}
