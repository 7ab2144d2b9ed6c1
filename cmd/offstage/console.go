package main

import (
	"context"
	"crypto/rand"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client/talker"
	"github.com/offstage/offstage/internal/cli/console"
	"github.com/offstage/offstage/internal/local"
	"github.com/offstage/offstage/worker"
)

func (a *app) consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the calls of any cluster in the browser",
		Long: `Serve the console on loopback, for any cluster: its calls, the failed ones
among them, where callers drop out, and a call of your own to its workers.

Give it the workers' OFFSTAGE_KEY. Keys stay in this process, and never reach the browser.`,
		Example: "  offstage console --profile production --ui-url https://temporal.example.com",
		Args:    takes(0, 0),
	}
	set := cmd.Flags()
	connect := addConnectFlags(set)
	addDataFlag(set, &connect.dataDir)
	address := set.String("listen", "127.0.0.1:8081", "the console's `HOST:PORT`, on loopback")
	uiURL := set.String("ui-url", "http://localhost:8233", "the cluster's Web UI, for links")
	var model modelFlag
	set.Var(&model, "model", "the model that words the replies of a call that you try (default the playbook's)")
	cmd.RunE = untilStopped(func(ctx context.Context, _ []string) error {
		if !local.Host(*address) {
			return usagef("the console has no login, so --listen must be on loopback; reach it from elsewhere through an SSH tunnel")
		}
		if u, err := url.Parse(*uiURL); err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return usagef("--ui-url must begin with http:// or https://")
		}
		pages, err := listen(*address, "the console")
		if err != nil {
			return err
		}
		defer pages.close()
		return a.withSessions(ctx, connect, func(r remote) error {
			o, err := a.consoleOptions(r, *uiURL, model, talker.DefaultFillerAfter)
			if err != nil {
				return err
			}
			pages.serve(console.New(o), a.log)
			a.printf("ready: the console is at %s/, for namespace %s, at %s\n", pages.url, r.namespace, r.address)
			<-ctx.Done()
			return nil
		})
	})
	return cmd
}

// consoleOptions has a call that is tried spoken by that model, or else by its playbook's.
func (a *app) consoleOptions(r remote, uiURL string, model modelFlag, fillerAfter time.Duration) (console.Options, error) {
	// Typed words are final, so there is no revision to wait for.
	talk, err := model.talker(talker.Options{Settle: -1, FillerAfter: fillerAfter})
	return console.Options{
		Store:  r.calls(),
		Logger: a.log, Talker: talk, Files: new(console.Files),
		Cluster: console.Cluster{Address: r.address, Namespace: r.namespace, TaskQueue: r.taskQueue, Workflows: r.link(uiURL, "")},
	}, err
}

// forConsole describes a file that w has loaded.
func (f file) forConsole(w *worker.Worker) console.File {
	return console.File{Name: f.name, Path: f.path, Playbook: f.playbook, Warnings: f.diagnostics, NoModel: w.MissingModel(f.name)}
}

// mountConsole puts the console at the gateway's root, and says how to open it.
func (f *frontDoor) mountConsole(o console.Options) string {
	address := f.browserURL() + "/"
	if u, _ := url.Parse(address); !local.Host(u.Host) {
		return "not served beyond loopback; run `offstage console`"
	}
	// A gateway with a key may be behind a proxy, whose requests look like this machine's own.
	if f.APIKey != "" {
		o.Pass = rand.Text()
		address += "#pass=" + o.Pass
	}
	f.Console = console.New(o)
	return address
}
