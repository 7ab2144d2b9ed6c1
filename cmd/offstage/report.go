package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/printer"
)

func (a *app) reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Sum up outcomes, where callers drop out, and each tool's failures and latency",
		Long: `Sum up calls by playbook version: their outcomes, where callers hung up or went
idle, and each tool's failures and latency. It needs no worker and no key.`,
		Example: "  offstage report --playbook booking --since 7d",
		Args:    takes(0, 0),
	}
	flags := addSessionFlags(cmd.Flags())
	addDataFlag(cmd.Flags(), &flags.dataDir)
	f, asJSON := addFilterFlags(cmd.Flags()), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkFilter(*f); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		return a.withSessions(ctx, flags.connectFlags, func(r remote) error {
			report, err := r.calls().Report(ctx, *f)
			switch {
			case err != nil:
				return err
			case *asJSON:
				return a.printJSON(report)
			}
			for _, v := range report.Versions {
				a.printVersion(v)
			}
			if len(report.Versions) != 1 {
				a.printer().Heading("in all: %s", describeTotals(report.Totals))
			}
			return nil
		})
	}
	return cmd
}

func describeTotals(t calls.Totals) string {
	return fmt.Sprintf("%s, %d open, %d failed", count(t.Calls, "call"), t.Open, t.Failed)
}

func share(part, whole int) string {
	if part == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%.3g%%)", part, 100*float64(part)/float64(max(whole, part)))
}

func (a *app) printVersion(v *calls.Version) {
	p := a.printer()
	p.Heading("%s, version %s: %s", cmp.Or(v.Playbook, "unknown playbook"), cmp.Or(v.Version, "unknown"), describeTotals(v.Totals))
	p.Note("from %s to %s", localTime(v.First), localTime(v.Last))
	if v.Untallied > 0 {
		p.Note("%s kept no figures for checkpoints and tools", count(v.Untallied, "call"))
	}
	outcomes, dropped := table{{"OUTCOME", "CALLS"}}, table{{"CALLERS LEFT AT", "REACHED", "LEFT"}}
	tools := table{{"TOOL", "ATTEMPTS", "FAILED", "UNKNOWN", "MEDIAN", "P95", "MAX"}}
	for _, name := range slices.SortedFunc(maps.Keys(v.Outcomes), func(x, y string) int { return cmp.Or(v.Outcomes[y]-v.Outcomes[x], strings.Compare(x, y)) }) {
		outcomes.add(name, share(v.Outcomes[name], v.Calls-v.Open))
	}
	for _, c := range v.Checkpoints {
		if c.Dropped > 0 {
			dropped.add(c.Checkpoint, fmt.Sprint(c.Reached), share(c.Dropped, c.Reached))
		}
	}
	for _, t := range v.Tools {
		row := []string{t.Tool, fmt.Sprint(t.Attempts), share(t.Failed, t.Attempts), share(t.Unknown, t.Attempts)}
		if t.Timed > 0 {
			row = append(row, printer.Milliseconds(t.P50), printer.Milliseconds(t.P95), printer.Milliseconds(t.Max))
		}
		tools.add(row...)
	}
	for _, t := range []table{outcomes, dropped, tools} {
		if len(t) > 1 {
			p.Gap()
			a.printTable(t)
		}
	}
	p.Gap()
}
