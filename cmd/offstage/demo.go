package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/cli/console"
	"github.com/offstage/offstage/internal/cli/demo"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

type demoFlags struct {
	stay   bool
	folder string
	model  modelFlag
}

func (a *app) demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a booking call run on a real Temporal server",
		Long: `Watch a booking call run on a real Temporal server.

The server, a worker and a sample backend all run in this process, on free
loopback ports. It needs no keys and no network, and leaves nothing behind.

With --stay it then serves the console, where you can make calls of your own.`,
		Args: takes(0, 0),
	}
	var f demoFlags
	cmd.Flags().BoolVar(&f.stay, "stay", false, "leave the console and the Temporal UI up afterwards")
	cmd.Flags().StringVar(&f.folder, "save-to", "offstage-demo", "`DIR` for the scenarios that you save in the console, and their playbook")
	cmd.Flags().Var(&f.model, "model", "the model for the calls that you make in the console (default none)")
	cmd.RunE = untilStopped(func(ctx context.Context, _ []string) error { return a.runDemo(ctx, f) })
	return cmd
}

func (a *app) runDemo(ctx context.Context, f demoFlags) error {
	api, err := listen("127.0.0.1:0", "the sample backend")
	if err != nil {
		return err
	}
	defer api.close()
	backend := booking.NewBackend(demo.ChargeTime)
	api.serve(backend, a.log)

	c, err := a.embed(ctx, devserver.Options{UI: f.stay}, wire.DefaultTaskQueue)
	if err != nil {
		return err
	}
	defer a.disconnect(c)
	key := seal.NewKey()
	example := file{name: demo.Playbook, path: filepath.Join(f.folder, "booking.yaml")}
	if example.playbook, example.diagnostics = playbook.Parse(example.path, []byte(booking.Playbook)); example.playbook == nil {
		return example.diagnostics.Err()
	}
	w, err := a.startDemoWorker(c, key, example, f.model, api.url)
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
	if !f.stay {
		a.printf("Next: `offstage demo --stay` lets you make a call in the browser, and\n`offstage dev FILE` runs a playbook of your own.\n")
		return nil
	}
	pages, err := listen("127.0.0.1:0", "the console")
	if err != nil {
		return err
	}
	defer pages.close()
	o, err := a.consoleOptions(r, c.server.UIURL(), f.model, demo.ChargeTime/2) // so that the slow bank shows a filler
	if err != nil {
		return err
	}
	shown := example.forConsole(w)
	shown.Text, shown.Hint = booking.Playbook, booking.Hint+" Its charges are at "+api.url+"/ledger"
	o.Files.Put(shown)
	pages.serve(console.New(o), a.log)
	a.printf("Make a call of your own in the console:\n\n    %s/\n\n", pages.url)
	a.printf("Or from a terminal: offstage session start %s --address %s\n", demo.Playbook, c.address)
	a.printf("The sample bank's charges are at %s/ledger\n", api.url)
	a.printf("ready: this call is at %s (Ctrl-C stops)\n", c.link(c.server.UIURL(), demo.Session))
	return w.Wait(ctx)
}

// startDemoWorker takes nothing from the environment, which is for the user's own playbooks.
func (a *app) startDemoWorker(c *cluster, key string, example file, model modelFlag, backendURL string) (*worker.Worker, error) {
	flags := &workerFlags{model: model, stopTimeout: time.Minute, cacheSize: -1, callLog: slog.New(slog.DiscardHandler)}
	return a.startWorker(c, flags, key, []file{example}, func(name string) (string, bool) {
		if name == "BOOKING_URL" {
			return backendURL, true
		}
		return "", false
	})
}
