package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/secret/seal"
)

func (a *app) listCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List sessions, running ones first",
		Args:  takes(0, 0),
	}
	f, asJSON := addFilterFlags(cmd.Flags()), jsonFlag(cmd)
	limit := cmd.Flags().Int("limit", 50, "the most to list; 0 lists all, as --failed, --unknown, --tool and --old-key do without it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *limit < 0 {
			return usagef("--limit cannot be negative")
		}
		if (f.WantsFailures() || f.OldKey) && !cmd.Flags().Changed("limit") {
			*limit = 0
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		return a.withSessions(ctx, flags.connectFlags, func(r remote) error {
			sessions, more, err := r.find(ctx, *f, *limit)
			if f.OldKey && err == nil {
				var tokens []string
				fmt.Fprintf(a.stderr, "Sessions that need any key but %s, which is the first of %s:\n", r.keys.ID(), seal.EnvVar)
				if tokens, err = r.calls().Stored().TokensWithOldKey(ctx, r.keys); len(tokens) > 0 {
					defer fmt.Fprintf(a.stderr, "Shared tokens need an old key too, until their next refresh: %s\n", strings.Join(tokens, ", "))
				}
			}
			if more {
				defer fmt.Fprintf(a.stderr, "There are more than these %d; --limit 0 lists all.\n", *limit)
			}
			switch {
			case err != nil && len(sessions) == 0:
				return err
			case err != nil:
				err = fmt.Errorf("the list is not whole: %w", err)
			}
			if *asJSON {
				return errors.Join(a.printJSON(sessions), err)
			}
			a.printSessions(sessions)
			return err
		})
	}
	return cmd
}

func (a *app) printSessions(sessions []client.Info) {
	rows := table{{"SESSION", "PLAYBOOK", "STATUS", "OUTCOME", "FAILED TOOL", "STARTED"}}
	for _, s := range sessions {
		rows.add(s.ID, s.Playbook, string(s.Status), s.Outcome, s.FailedTool, localTime(s.Started))
	}
	a.printTable(rows)
}
