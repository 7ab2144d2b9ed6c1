package main

import (
	"context"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/cli/demo"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a booking call run on a real Temporal server",
		Long: `Watch a booking call run on a real Temporal server.

The server, a worker and a sample backend all run in this process, on free
loopback ports. It needs no keys and no network, and leaves nothing behind.`,
		Args: takes(0, 0),
	}
	stay := cmd.Flags().Bool("stay", false, "leave the Temporal UI up afterwards")
	cmd.RunE = untilStopped(func(ctx context.Context, _ []string) error { return a.runDemo(ctx, *stay) })
	return cmd
}

func (a *app) runDemo(ctx context.Context, stay bool) error {
	api, err := listen("127.0.0.1:0", "the sample backend")
	if err != nil {
		return err
	}
	defer api.close()
	backend := booking.NewBackend(demo.ChargeTime)
	api.serve(backend, a.log)

	c, err := a.embed(ctx, devserver.Options{UI: stay}, wire.DefaultTaskQueue)
	if err != nil {
		return err
	}
	defer a.disconnect(c)
	key := seal.NewKey()
	w, err := a.startDemoWorker(c, key, api.url)
	if err != nil {
		return err
	}
	defer w.Stop()
	r, err := c.withKey(key)
	if err != nil {
		return err
	}
	c.server.ServeCodec(r.viewer())

	out := a.printer()
	out.Heading("A booking call, on a real Temporal server")
	a.printf("The caller is scripted. Each ✓ and ✗ is an HTTP request to a sample backend.\n\n")
	playing, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if err := demo.Play(playing, r.client, backend, out); err != nil {
		return err
	}
	out.Gap()
	if !stay {
		a.printf("Next: `offstage demo --stay` shows this call in the Temporal UI, and\n`offstage dev FILE` runs a playbook of your own.\n")
		return nil
	}
	a.printf("Make a call of your own: offstage session start %s --address %s\n", demo.Playbook, c.address)
	a.printf("ready: this call is at %s (Ctrl-C stops)\n", c.link(c.server.UIURL(), demo.Session))
	return w.Wait(ctx)
}

// startDemoWorker takes nothing from the environment, which is for the user's own playbooks.
func (a *app) startDemoWorker(c *cluster, key, backendURL string) (*worker.Worker, error) {
	p, diagnostics := playbook.Parse("booking.yaml", []byte(booking.Playbook))
	if err := diagnostics.Err(); err != nil {
		return nil, err
	}
	flags := &workerFlags{stopTimeout: time.Minute, cacheSize: -1, callLog: slog.New(slog.DiscardHandler)}
	return a.startWorker(c, flags, key, []file{{name: demo.Playbook, playbook: p}}, func(name string) (string, bool) {
		if name == "BOOKING_URL" {
			return backendURL, true
		}
		return "", false
	})
}
