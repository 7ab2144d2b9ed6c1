package main

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/gateway"
	"github.com/offstage/offstage/internal/secret/seal"
)

type devFlags struct {
	server    devserver.Options
	taskQueue string
	worker    *workerFlags
	gateway   *gatewayFlags
}

func (a *app) devCommand() *cobra.Command {
	f := devFlags{server: devserver.Options{UI: true}}
	cmd := &cobra.Command{
		Use:   "dev [FILE...]",
		Short: "Run Temporal, its Web UI, a worker and the gateway on this machine",
		Long: `Run Temporal and its Web UI on loopback, storing in a SQLite file.

With files, also run the gateway, the console at its root, and a worker that
reloads each file when it is saved. New sessions get the new version; a broken
edit keeps the last good one.

The key is OFFSTAGE_KEY, or else one that is kept in the data folder. The
session, chat and serve commands use a kept key when they talk to this worker.`,
		Example: "  offstage dev booking.yaml\n  offstage session start booking --id call-1",
		RunE:    untilStopped(func(ctx context.Context, args []string) error { return a.runDev(ctx, args, f) }),
	}
	set := cmd.Flags()
	set.StringVar(&f.server.DataDir, "data", defaultDataDir, "`DIR` for the database and the key")
	set.IntVar(&f.server.Port, "port", 7233, "port of Temporal's gRPC API; 0 picks a free one")
	set.IntVar(&f.server.HTTPPort, "http-port", 7243, "port of Temporal's HTTP API")
	set.IntVar(&f.server.UIPort, "ui-port", 8233, "port of the Web UI")
	set.StringVarP(&f.server.Namespace, "namespace", "n", "default", "namespace to create and use")
	addTaskQueueFlag(set, &f.taskQueue)
	f.worker = addWorkerFlags(set)
	f.gateway = addGatewayFlags(set)
	return cmd
}

func (a *app) runDev(ctx context.Context, args []string, f devFlags) error {
	if f.server.DataDir == "" {
		return usagef("--data needs a folder")
	}
	if _, err := seal.ParseKeys(a.key()); a.key() != "" && err != nil {
		return err
	}
	files, err := a.loadFiles(args)
	if err != nil {
		return err
	}
	var front *frontDoor
	if len(files) > 0 {
		if front, err = a.openGateway(f.gateway, f.worker.model); err != nil {
			return err
		}
		defer front.listener.Close()
		f.server.CodecEndpoint = front.codecURL()
	}
	c, err := a.embed(ctx, f.server, f.taskQueue)
	if err != nil {
		return err
	}
	defer a.disconnect(c)
	if err := os.RemoveAll(holderPath(f.server.DataDir)); err != nil { // a dev that was killed left it
		return err
	}
	key, err := a.devKey(f.server.DataDir)
	if err != nil {
		return err
	}
	r, err := c.withKey(key)
	if err != nil {
		return err
	}

	running := table{{"Temporal", c.address}, {"HTTP API", "http://" + c.server.HTTPAddress()}, {"Web UI", c.server.UIURL()}, {"Data", f.server.DataDir}}
	if a.key() == "" {
		running.add("Key", keyPath(f.server.DataDir))
	}
	if len(files) == 0 {
		a.printTable(running)
		a.printf("ready: Temporal is at %s, with no worker\n", c.address)
		c.server.ServeCodec(r.viewer())
		<-ctx.Done()
		return nil
	}

	if a.key() == "" {
		if err := recordHolder(ctx, c, f.server.DataDir); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(holderPath(f.server.DataDir)) }() // or else the next dev does
	}
	w, err := a.startWorker(c, f.worker, key, files, func(name string) (string, bool) {
		if name == wire.PublicURLEnv {
			return cmp.Or(a.getenv(name), front.url()), true
		}
		return a.env.LookupEnv(name)
	})
	if err != nil {
		return err
	}
	front.reach(r)
	front.Playbooks = w.Playbooks
	shown, err := a.consoleOptions(r, c.server.UIURL(), cmp.Or(f.gateway.talker, f.worker.model), max(f.gateway.fillerAfter, time.Nanosecond))
	if err != nil {
		w.Stop()
		return err
	}
	for _, file := range files {
		shown.Files.Put(file.forConsole(w))
	}
	consoleURL := front.mountConsole(shown)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	watching, stop := context.WithCancel(ctx)
	defer stop()
	watchers.Go(func() { a.reloadOnSave(watching, w, files, shown.Files) })
	// The worker outlasts the gateway, whose last replies need it.
	working, stopWorking := context.WithCancelCause(context.WithoutCancel(ctx))
	watchers.Go(func() { stopWorking(gateway.Serve(watching, front.listener, front.Options)) })

	running.add("Gateway", front.url())
	running.add("Console", consoleURL)
	a.printTable(running)
	a.printf("%s%s\n", readyLine(w, c), a.checkModels(w, temporal.MetricsNopHandler))
	if err := a.awaitWorker(working, w, f.worker); err != nil {
		return err
	}
	return context.Cause(working) // untilStopped takes a cancellation for success
}
