package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/cli/bench"
	"github.com/offstage/offstage/internal/cli/bench/paced"
	"github.com/offstage/offstage/internal/cli/devserver"
)

func (a *app) benchCommand() *cobra.Command {
	var o bench.Options
	var names []string
	var about strings.Builder
	for _, m := range bench.Measures {
		names = append(names, m.Name)
		fmt.Fprintf(&about, "\n  %-12s%s", m.Name, m.About)
	}
	cmd := &cobra.Command{
		Use:   "bench [MEASUREMENT...]",
		Short: "Measure the caller's wait, and turns against a hand-written Temporal workflow",
		Long: `Measure the caller's wait against plain function calling, and turns against a
hand-written Temporal workflow, on one server in one run. It prints Markdown.

The server is an embedded one on a synced SQLite file, unless --postgres, --address
or --profile names another; TEMPORAL_ADDRESS alone does not. The workers, the
callers and the mock backend are in this process. With no argument, it takes all
of these measurements, in about six minutes:
` + about.String(),
		Example: "  offstage bench wait --timelines\n  offstage bench turn throughput --rtt 20ms\n  offstage bench --address 127.0.0.1:7233 --workers 2 turn",
	}
	flags := cmd.Flags()
	flags.IntVar(&o.Turns, "turns", 100, "turns to time for each figure, at least 5; slow takes a third as many")
	flags.IntVar(&o.Sessions, "sessions", 32, "sessions at once, for throughput")
	flags.IntVar(&o.Workers, "workers", 1, "workers for each design")
	flags.IntVar(&o.LongTurns, "long-turns", 2500, "turns in the long session")
	flags.IntVar(&o.Open, "open", 2000, "sessions to hold open, for memory")
	flags.IntVar(&o.Calls, "calls", 5, "calls to time for each figure of wait")
	script := flags.String("script", "", "playbook `FILE` with an x-script, for wait to play in place of its own")
	timelines := flags.Bool("timelines", false, "after wait's tables, tell each turn event by event")
	serve := flags.Bool("serve", false, "measure nothing: serve wait's model, backend and gateway to other voice loops")
	rtt := flags.Duration("rtt", 0, "round trip to add between the embedded server and its clients and workers")
	postgres := flags.String("postgres", "", "`URL` of an empty PostgreSQL database for the embedded server")
	connect, asJSON := addConnectFlags(flags), jsonFlag(cmd)
	flags.Lookup("address").Usage = "`host:port` of a Temporal cluster to measure on"
	flags.Lookup("task-queue").Hidden = true // each run has its own
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if i := slices.IndexFunc(args, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
			return fmt.Errorf("unknown measurement %q; use %s", args[i], strings.Join(names, ", "))
		}
		if min(o.Turns, o.Sessions, o.Workers, o.LongTurns, o.Open, o.Calls) < 1 {
			return errors.New("--turns, --sessions, --workers, --long-turns, --open and --calls must be at least 1")
		}
		if *rtt < 0 || *rtt > time.Second || *rtt > 0 && connect.given() {
			return errors.New("--rtt must be from 0 to 1s, and is only for the embedded server")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, server := cmd.Context(), "the given cluster"
		if o.Script = paced.Restaurant; *script != "" {
			text, err := os.ReadFile(*script)
			if err != nil {
				return err
			}
			o.Script = string(text)
		}
		open := func() (*cluster, error) { return a.connect(ctx, connect) }
		if !connect.given() {
			dir, err := os.MkdirTemp("", "offstage-bench-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			options := devserver.Options{DataDir: dir}
			if server = "an embedded server on SQLite"; *postgres != "" {
				server, options = "an embedded server on PostgreSQL", devserver.Options{Postgres: *postgres}
			}
			embedded, err := a.embed(ctx, options, "")
			if err != nil {
				return err
			}
			defer a.disconnect(embedded)
			address := embedded.address
			if *rtt > 0 {
				if address, err = bench.Distant(ctx, address, *rtt); err != nil {
					return err
				}
				server += fmt.Sprintf(" at a round trip of %s", *rtt)
			}
			open = func() (*cluster, error) { return a.dial(ctx, temporal.Options{HostPort: address}, "") }
		}
		o.Only, o.Dial = args, func() (temporal.Client, string, error) {
			c, err := open()
			if err != nil {
				return nil, "", err
			}
			return c.temporal, c.namespace, nil
		}

		if *serve {
			return bench.Serve(ctx, o, func(stage, gateway string) {
				a.printf("ready: the model and backend are at %s and the gateway is at %s\n", stage, gateway)
			})
		}
		text := a.stdout
		if *asJSON {
			text = io.Discard
		}
		fmt.Fprintf(text, "%d cores, %s, %s. Lower is better, except for turns/s.\n\n", runtime.NumCPU(), runtime.Version(), server)
		o.Waits = func(report *paced.Report) {
			if fmt.Fprint(text, report.Tables()); *timelines {
				fmt.Fprint(text, report.Timelines())
			}
		}
		rows, heading := []bench.Row{}, sync.OnceFunc(func() { fmt.Fprintln(text, bench.Heading) })
		err := bench.Run(ctx, o, func(row bench.Row) {
			if rows = append(rows, row); row.Name != bench.Wait {
				heading()
				fmt.Fprintln(text, row)
			}
		})
		if err != nil || !*asJSON {
			return err
		}
		return a.printJSON(rows)
	}
	return cmd
}
