package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/stored"
)

func (a *app) eraseCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase [ID]",
		Short: "Delete all that Temporal holds of a session, or of a caller's sessions",
		Long: `Delete every run of a session, with its claims and tasks. This cannot be undone.
A once_per value stays claimed, without the backend's answer.

A call that is still going is ended first, once its turn is over. Temporal may
take half a minute over each session.`,
		Example: "  offstage session erase call-1\n  offstage session erase --caller +15550100 --dry-run",
		Args:    takes(0, 1),
	}
	caller := cmd.Flags().String("caller", "", "erase every session from this `NUMBER`")
	dryRun := cmd.Flags().Bool("dry-run", false, "list the sessions, and erase nothing")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if (len(ids) == 0) == (*caller == "") {
			return usagef("erase needs a session's ID or --caller, and not both")
		}
		return a.withSessions(cmd.Context(), flags.connectFlags, func(r remote) error {
			if *caller != "" {
				ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
				defer cancel()
				sessions, _, err := r.find(ctx, calls.Filter{Caller: *caller}, 0)
				if err != nil {
					return err
				}
				for _, info := range sessions {
					ids = append(ids, info.ID)
				}
				if len(ids) == 0 {
					return errors.New("no session is from that number; give all of its digits as `session show` prints them, with any country code")
				}
			}
			for _, id := range ids {
				if *dryRun {
					a.printf("would erase %s\n", printer.Escape(id))
					continue
				}
				erased, err := r.erase(cmd.Context(), id, flags.timeout)
				if err != nil {
					return err
				}
				a.printf("erased %s: %s and %s\n", printer.Escape(id), count(erased.Runs, "run"), count(erased.Claims, "claim"))
				if erased.Kept > 0 {
					a.printf("  %s kept without the backend's answer, so that nothing is sent again\n", count(erased.Kept, "once_per claim"))
				}
			}
			return nil
		})
	}
	return cmd
}

// erase lets a turn finish first, or a charge could be left without its refund.
func (r remote) erase(ctx context.Context, id string, timeout time.Duration) (stored.Erased, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if info, err := r.describe(ctx, id); err == nil && info.Status == client.Running {
		if err = r.calls().RequireWorker(ctx, info.TaskQueue); err == nil {
			err = atRest(ctx, r.client.Session(id))
		}
		if err != nil {
			return stored.Erased{}, fmt.Errorf("session %s is running, and may be in a turn; terminate it, or else: %w", id, err)
		}
	}
	erased, err := r.calls().Stored().Erase(ctx, id)
	switch {
	case errors.Is(err, stored.ErrNothingStored):
		err = r.noSession(id)
	case err != nil:
		err = fmt.Errorf("session %s may be only partly erased; run this again: %w", id, err)
	}
	return erased, err
}

// atRest waits until a session has neither a turn nor a background pipeline under way.
func atRest(ctx context.Context, s *client.Session) error {
	for _, err := range s.Changes(ctx) {
		var state wire.State
		if err == nil {
			state, err = s.State(ctx)
		}
		if err != nil || !state.Busy && len(state.Background) == 0 {
			return err
		}
	}
	return nil
}
