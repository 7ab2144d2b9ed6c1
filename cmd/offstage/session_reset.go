package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
)

func addOperatorFlags(cmd *cobra.Command, o *client.Operator) {
	o.By = calls.User()
	cmd.Flags().StringVar(&o.Reason, "reason", "", "`TEXT` for the session's record, which also keeps your user name")
}

func (a *app) resetCommand(flags *sessionFlags) *cobra.Command {
	var options client.ResetOptions
	cmd := &cobra.Command{
		Use:   "reset [ID]",
		Short: "Try again what failed, in one session or in all that a filter picks",
		Long: `Try again what failed. Mend the backend first. What succeeded is not sent again.

A run_once call that was sent gets its recorded answer, even a failed one. Use
--resend once the backend shows that it did not act, and "session resolve" if
its outcome was unknown.`,
		Example: "  offstage session reset call-1\n  offstage session reset --failed --since 2h --dry-run",
		Args:    takes(0, 1),
	}
	cmd.Flags().StringArrayVar(&options.Resend, "resend", nil, "send this run_once `TOOL` again; may be repeated")
	cmd.Flags().BoolVar(&options.FromStart, "from-start", false, "use the playbook that workers have now")
	addOperatorFlags(cmd, &options.Operator)
	many, asJSON := addBatchFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return a.forEach(cmd.Context(), flags, many, *asJSON, func(state wire.State) (action, error) {
				options := options
				options.Resend = slices.DeleteFunc(slices.Clone(options.Resend), func(tool string) bool {
					call, claimed := state.RunOnce[tool]
					return !claimed || call.Stands // what an outage left standing must stay so
				})
				return func(ctx context.Context, s *client.Session) error {
					_, err := s.Reset(ctx, options)
					return err
				}, withResolve(options.Check(state))
			})
		}
		if err := many.refuseWithID(); err != nil {
			return err
		}
		return a.withSession(cmd.Context(), flags, args[0], func(ctx context.Context, s *client.Session, _ client.Info) error {
			turn, err := s.Reset(ctx, options)
			if err != nil {
				return withResolve(err)
			}
			return a.reportReset(ctx, s, turn, *asJSON)
		})
	}
	return cmd
}

// withResolve names the command for a call that cannot be resent.
func withResolve(err error) error {
	if errors.Is(err, client.ErrUnresolved) {
		return fmt.Errorf("%w. It needs `session resolve`; `offstage session show` gives the commands", err)
	}
	return err
}

// reportReset prints a reset's turn, and fails if the session has.
func (a *app) reportReset(ctx context.Context, s *client.Session, turn wire.Turn, asJSON bool) error {
	if err := a.printTurn(turn, asJSON); err != nil {
		return err
	}
	state, err := s.Settled(ctx)
	if err == nil && !asJSON {
		a.printer().Degraded(slices.DeleteFunc(eventsOf(ctx, s, wire.Turn{Version: state.Version}), func(e wire.Event) bool { return e.Component != "reset" }))
	}
	if err != nil || len(state.Failures) == 0 {
		return err
	}
	return fmt.Errorf("session %s was reset, and failed again: %s\n%s", s.ID(), calls.Cause(state.Failures), advice(s.ID(), state))
}

func (a *app) resolveCommand(flags *sessionFlags) *cobra.Command {
	var r client.Resolution
	cmd := &cobra.Command{
		Use:   "resolve ID TOOL",
		Short: "Record what the backend shows of an unknown outcome, and finish the call",
		Example: `  offstage session resolve call-1 charge --went-through --data '{"id": "ch_81"}' --reason "in the ledger"
  offstage session resolve call-2 charge --did-not --reason "not in the ledger"`,
		Args: takes(2, 2),
	}
	cmd.Flags().BoolVar(&r.WentThrough, "went-through", false, "the backend acted; go on as if it had said so")
	didNot := cmd.Flags().Bool("did-not", false, "the backend did not act; send the call again")
	data := cmd.Flags().String("data", "", "the `JSON` that the backend would have answered, if later steps or lines read it")
	addOperatorFlags(cmd, &r.Operator)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if r.WentThrough == *didNot {
			return usagef("resolve needs one of --went-through and --did-not")
		}
		r.Data = json.RawMessage(*data)
		return a.withSession(cmd.Context(), flags, args[0], func(ctx context.Context, s *client.Session, _ client.Info) error {
			turn, err := s.Resolve(ctx, args[1], r)
			if err != nil {
				return err
			}
			return a.reportReset(ctx, s, turn, *asJSON)
		})
	}
	return cmd
}

func (a *app) dismissCommand(flags *sessionFlags) *cobra.Command {
	var operator client.Operator
	cmd := &cobra.Command{
		Use:   "dismiss [ID]",
		Short: "Take calls that were dealt with by hand off the failed list",
		Long: `Take a call that was dealt with by hand off the failed list, or all that a filter
picks. Nothing is sent again. A filter leaves unknown outcomes alone without --unknown.`,
		Args: takes(0, 1),
	}
	addOperatorFlags(cmd, &operator)
	many := addBatchFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dismiss := func(ctx context.Context, s *client.Session) error { return s.Dismiss(ctx, operator) }
		switch {
		case operator.Reason == "":
			return usagef("dismiss needs --reason, to say how the call was dealt with")
		case len(args) == 0:
			return a.forEach(cmd.Context(), flags, many, false, func(state wire.State) (action, error) {
				if i := slices.IndexFunc(state.Failures, wire.Failure.InDoubt); i >= 0 && !many.Unknown {
					return nil, fmt.Errorf("%s may have gone through; resolve it, or add --unknown", state.Failures[i].Tool)
				}
				return dismiss, nil
			})
		}
		if err := many.refuseWithID(); err != nil {
			return err
		}
		return a.withSession(cmd.Context(), flags, args[0], func(ctx context.Context, s *client.Session, _ client.Info) error {
			err := dismiss(ctx, s)
			if err == nil {
				a.printer().Heading("session %s is dismissed", s.ID())
			}
			return err
		})
	}
	return cmd
}
