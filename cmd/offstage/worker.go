package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/worker"
)

// startWorker starts a worker that has the files. The caller stops it.
func (a *app) startWorker(c *cluster, flags *workerFlags, key string, files []file, lookupEnv tool.LookupEnv) (*worker.Worker, error) {
	director, err := cmp.Or(flags.directorModel, flags.model).open()
	if err != nil {
		return nil, err
	}
	agentModel, err := flags.model.open()
	if err != nil {
		return nil, err
	}
	options, err := flags.temporalOptions()
	if err != nil {
		return nil, err
	}
	w, err := worker.New(c.temporal, worker.Options{
		TaskQueue: c.taskQueue, Key: key, Director: director, AgentModel: agentModel, LookupEnv: lookupEnv, Logger: a.log,
		CallLogger: flags.callLog, Dispatch: flags.dispatch, Temporal: options,
		BackendLimit: flags.backendLimit, AwaitPython: slices.ContainsFunc(files, hasPlugins),
		StopTimeout: max(flags.stopTimeout, time.Nanosecond), // to the worker, 0 means the default
	})
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if err := w.Load(f.name, f.playbook); err != nil {
			return nil, err
		}
	}
	return w, w.Start()
}

// hasPlugins reports whether f is an agent file with a folder of Python plugins beside it.
func hasPlugins(f file) bool {
	folder, err := os.Stat(filepath.Join(filepath.Dir(f.path), "plugins"))
	return f.playbook.Agents != nil && err == nil && folder.IsDir()
}

func (a *app) workerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker FILE...",
		Short: "Run playbooks for any Temporal cluster",
		Long: `Run playbooks for any Temporal cluster.

Sessions name a playbook by its file's stem. Write NAME=FILE to choose another
name. A folder stands for the agents.yaml in it.

OFFSTAGE_KEY must be set, to the same value on every worker of a task queue.`,
		Example: `  export OFFSTAGE_KEY=$(offstage keygen)
  offstage worker booking.yaml support=flows/v2.json --metrics-listen 127.0.0.1:9464`,
		Args: takes(1, -1),
	}
	connect, flags := addConnectFlags(cmd.Flags()), addWorkerFlags(cmd.Flags())
	flags.addTemporalFlags(cmd.Flags())
	monitor := addMonitorFlag(cmd.Flags())
	cmd.RunE = untilStopped(func(ctx context.Context, args []string) error {
		return a.runWorker(ctx, args, connect, flags, monitor)
	})
	return cmd
}

func (a *app) runWorker(ctx context.Context, args []string, connect *connectFlags, flags *workerFlags, monitor *monitor) error {
	files, err := a.loadFiles(args)
	if err != nil {
		return err
	}
	if _, err := seal.ParseKeys(a.key()); err != nil {
		return err
	}
	if err := a.openMonitor(monitor, connect); err != nil {
		return err
	}
	defer monitor.close()
	c, err := a.connect(ctx, connect)
	if err != nil {
		return err
	}
	defer a.disconnect(c)
	w, err := a.startWorker(c, flags, a.key(), files, a.env.LookupEnv)
	if err != nil {
		return err
	}

	a.printf("%s%s%s\n", readyLine(w, c), a.checkModels(w, monitor.metrics), a.serveMonitor(ctx, monitor, c))
	return a.awaitWorker(ctx, w, flags)
}

func readyLine(w *worker.Worker, c *cluster) string {
	return fmt.Sprintf("ready: running %s on task queue %s, namespace %s, at %s", strings.Join(w.Playbooks(), ", "), c.taskQueue, c.namespace, c.address)
}

// awaitWorker stops w when ctx ends. It returns sooner if w fails for good.
func (a *app) awaitWorker(ctx context.Context, w *worker.Worker, flags *workerFlags) error {
	defer w.Stop()
	if err := w.Wait(ctx); err != nil {
		return err
	}
	a.log.Info("Stopping once running tools have finished; signal again to stop at once", "timeout", flags.stopTimeout.String())
	return nil
}
