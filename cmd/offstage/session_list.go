package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

type listFlags struct {
	failed   bool
	playbook string
	limit    int
}

func (a *app) listCommand(flags *sessionFlags) *cobra.Command {
	var f listFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List sessions, running ones first",
		Args:  takes(0, 0),
	}
	cmd.Flags().BoolVar(&f.failed, "failed", false, "only those that have let their caller down")
	cmd.Flags().StringVar(&f.playbook, "playbook", "", "only those of the playbook with this `NAME`")
	cmd.Flags().IntVar(&f.limit, "limit", 50, "the most to list; 0 lists all")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.limit < 0 {
			return usagef("--limit cannot be negative")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		return a.withSessions(ctx, flags.connectFlags, func(r remote) error {
			sessions, err := r.find(ctx, f)
			switch {
			case err != nil:
				return err
			case *asJSON:
				return a.printJSON(sessions)
			}
			rows := table{{"SESSION", "PLAYBOOK", "STATUS", "OUTCOME", "FAILED TOOL", "STARTED"}}
			for _, s := range sessions {
				rows.add(s.ID, s.Playbook, string(s.Status), s.Outcome, s.FailedTool, localTime(s.Started))
			}
			a.printTable(rows)
			return nil
		})
	}
	return cmd
}

// find lists the sessions that f asks for, as far as the namespace's search attributes allow.
func (r remote) find(ctx context.Context, f listFlags) ([]client.Info, error) {
	const closedFailed = "ExecutionStatus = 'Failed'"
	var terms []string
	if f.failed {
		terms = append(terms, fmt.Sprintf("(%s OR %s IS NOT NULL)", closedFailed, wire.AttrFailedTool))
	}
	if f.playbook != "" {
		terms = append(terms, fmt.Sprintf("%s = '%s'", wire.AttrPlaybook, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(f.playbook)))
	}
	sessions, err := r.list(ctx, strings.Join(terms, " AND "), f.limit)
	switch {
	case !is[*serviceerror.InvalidArgument](err):
	case f.playbook != "":
		err = fmt.Errorf("--playbook needs the search attribute %s in namespace %q: %w", wire.AttrPlaybook, r.namespace, err)
	case f.failed:
		return r.list(ctx, closedFailed, f.limit)
	}
	return sessions, err
}

// list leaves out the runs that a reset has replaced, which Temporal goes on listing.
func (r remote) list(ctx context.Context, filter string, limit int) ([]client.Info, error) {
	sessions := []client.Info{}
	for run, err := range r.client.List(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if run.Status != client.Running {
			if latest, err := r.client.Session(run.ID).Describe(ctx); err == nil && latest.RunID != run.RunID {
				continue
			}
		}
		if sessions = append(sessions, run); len(sessions) == limit {
			break
		}
	}
	return sessions, nil
}
