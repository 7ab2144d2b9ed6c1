package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
)

func (a *app) resetCommand(flags *sessionFlags) *cobra.Command {
	var options client.ResetOptions
	cmd := &cobra.Command{
		Use:   "reset ID",
		Short: "Go back to just before the input that failed, and apply it again",
		Long: `Go back to just before the input that failed, and apply it again with the
verdict that it had. Later inputs are dropped. Mend the backend first.

A run_once call that was sent is not sent again: it gets its recorded answer,
even a failed one. Use --resend only once the backend shows that it did not act.`,
		Args: takes(1, 1),
	}
	cmd.Flags().StringArrayVar(&options.Resend, "resend", nil, "send this run_once `TOOL` again; may be repeated")
	cmd.Flags().BoolVar(&options.FromStart, "from-start", false, "apply every input again, to the playbook that workers have now")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withSession(cmd.Context(), flags, args[0], func(ctx context.Context, s *client.Session, _ client.Info) error {
			turn, err := s.Reset(ctx, options)
			if err != nil {
				return err
			}
			if err := a.printTurn(turn, *asJSON); err != nil {
				return err
			}
			state, err := s.Settled(ctx)
			if err != nil || len(state.Failures) == 0 {
				return err
			}
			return fmt.Errorf("session %s was reset, and failed again: %s\n%s", s.ID(), state.Failures[0].Message, advice(s.ID(), state))
		})
	}
	return cmd
}
