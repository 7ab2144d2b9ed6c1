package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/internal/cli/bench"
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
		Short: "Measure turns against a hand-written Temporal workflow",
		Long: `Measure turns against a hand-written Temporal workflow, on one server in one run.

The server is an embedded one on a synced SQLite file, unless --postgres, --address
or --profile names another; TEMPORAL_ADDRESS alone does not. The workers, the
callers and the mock backend are in this process. With no argument, it takes all
of these measurements, in about five minutes:
` + about.String(),
		Example: "  offstage bench turn throughput\n  offstage bench --address 127.0.0.1:7233 --workers 2 turn",
	}
	flags := cmd.Flags()
	flags.IntVar(&o.Turns, "turns", 100, "turns to time for each figure, at least 5; slow takes a third as many")
	flags.IntVar(&o.Sessions, "sessions", 32, "sessions at once, for throughput")
	flags.IntVar(&o.Workers, "workers", 1, "workers for each design")
	flags.IntVar(&o.LongTurns, "long-turns", 2500, "turns in the long session")
	flags.IntVar(&o.Open, "open", 2000, "sessions to hold open, for memory")
	postgres := flags.String("postgres", "", "`URL` of an empty PostgreSQL database for the embedded server")
	connect, asJSON := addConnectFlags(flags), jsonFlag(cmd)
	flags.Lookup("address").Usage = "`host:port` of a Temporal cluster to measure on"
	flags.Lookup("task-queue").Hidden = true // each run has its own
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if i := slices.IndexFunc(args, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
			return fmt.Errorf("unknown measurement %q; use %s", args[i], strings.Join(names, ", "))
		}
		if min(o.Turns, o.Sessions, o.Workers, o.LongTurns, o.Open) < 1 {
			return errors.New("--turns, --sessions, --workers, --long-turns and --open must be at least 1")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, server := cmd.Context(), "the given cluster"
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
			open = func() (*cluster, error) { return a.dial(ctx, temporal.Options{HostPort: embedded.address}, "") }
		}
		o.Only, o.Dial = args, func() (temporal.Client, string, error) {
			c, err := open()
			if err != nil {
				return nil, "", err
			}
			return c.temporal, c.namespace, nil
		}

		rows := []bench.Row{}
		err := bench.Run(ctx, o, func(row bench.Row) {
			if rows = append(rows, row); *asJSON {
				return
			}
			if len(rows) == 1 {
				fmt.Fprintf(a.stdout, "%d cores, %s, %s. Lower is better, except for turns/s.\n\n", runtime.NumCPU(), runtime.Version(), server)
			}
			fmt.Fprintln(a.stdout, row)
		})
		if err != nil || !*asJSON {
			return err
		}
		return a.printJSON(rows)
	}
	return cmd
}
