package main

import (
	"context"
	"crypto/rand"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/cli/console"
	"github.com/offstage/offstage/internal/local"
)

func (a *app) consoleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Open the calls of any cluster in the browser",
		Long: `Serve the console on loopback, for any cluster: its calls, the failed ones
among them, and where callers drop out.

Give it the workers' OFFSTAGE_KEY. Keys stay in this process, and never reach the browser.`,
		Example: "  offstage console --profile production --ui-url https://temporal.example.com",
		Args:    takes(0, 0),
	}
	set := cmd.Flags()
	connect := addConnectFlags(set)
	addDataFlag(set, &connect.dataDir)
	address := set.String("listen", "127.0.0.1:8081", "the console's `HOST:PORT`, on loopback")
	uiURL := set.String("ui-url", "http://localhost:8233", "the cluster's Web UI, for links")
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
			pages.serve(console.New(a.consoleOptions(r, *uiURL)), a.log)
			a.printf("ready: the console is at %s/, for namespace %s, at %s\n", pages.url, r.namespace, r.address)
			<-ctx.Done()
			return nil
		})
	})
	return cmd
}

func (a *app) consoleOptions(r remote, uiURL string) console.Options {
	return console.Options{
		Client: r.client, Temporal: r.temporal, Keys: r.keys, Logger: a.log,
		Cluster: console.Cluster{Address: r.address, Namespace: r.namespace, TaskQueue: r.taskQueue, Workflows: r.link(uiURL, "")},
	}
}

// mountConsole puts the console at the gateway's root, and says how to open it.
func (a *app) mountConsole(front *frontDoor, r remote) string {
	address := front.browserURL() + "/"
	if u, _ := url.Parse(address); !local.Host(u.Host) {
		return "not served beyond loopback; run `offstage console`"
	}
	o := a.consoleOptions(r, r.server.UIURL())
	// A gateway with a key may be behind a proxy, whose requests look like this machine's own.
	if front.APIKey != "" {
		o.Pass = rand.Text()
		address += "#pass=" + o.Pass
	}
	front.Console = console.New(o)
	return address
}
