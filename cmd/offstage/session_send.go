package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

func (a *app) sendCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send ID [INPUT]",
		Short: "Send a session an input, and print its turn",
		Long: `Send a session an input, and print its turn.

INPUT is the input as JSON, or "-" to read that from standard input. Without
it, the flags make one. An input whose id the session has seen is not applied
again, and gets the first one's turn.`,
		Example: `  offstage session send call-1 --text "Yes, please" --verdict '{"advance": "booking.pay"}'
  offstage session send call-1 --kind webhook --name paid --payload '{"amount": 40}' --signal
  offstage session send call-1 '{"id": "bye", "kind": "end"}'`,
		Args: takes(1, 2),
	}
	input, asJSON := addInputFlags(cmd.Flags()), jsonFlag(cmd)
	bySignal := cmd.Flags().Bool("signal", false, "send by signal, and return once Temporal has stored the input")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in, err := input.build(args[1:], a.stdin)
		if err != nil {
			return usageError{err}
		}
		return a.send(cmd.Context(), flags, args[0], in, *bySignal, *asJSON)
	}
	return cmd
}

func (a *app) send(ctx context.Context, flags *sessionFlags, id string, in wire.Input, bySignal, asJSON bool) error {
	inDoubt := false
	err := a.withSessions(ctx, flags.connectFlags, func(r remote) error {
		info, err := r.describe(ctx, id)
		if err == nil && !bySignal { // a signal is stored with no worker
			err = r.calls().RequireWorker(ctx, info.TaskQueue)
		}
		if err != nil {
			return err
		}
		if r, err = a.remote(ctx, r.cluster, info.TaskQueue, flags.dataDir); err != nil {
			return err
		}
		return r.watch(ctx, id, flags.timeout, func(ctx context.Context) error {
			s := r.client.Session(id)
			if bySignal {
				return a.signal(ctx, s, in, asJSON)
			}
			turn, err := s.Send(ctx, in)
			switch {
			case err != nil:
				inDoubt = ctx.Err() != nil
				return err
			case asJSON:
				return a.printJSON(turn)
			case in.Kind == wire.KindUtterance:
				a.printer().Degraded(eventsOf(ctx, s, turn))
			}
			a.printTurnWaiting(turn, waitingLine(ctx, s, turn))
			return nil
		})
	})
	if inDoubt {
		return fmt.Errorf("%w\nThe input may still be applied. It is safe to send it again with --id %s", err, shellWord(in.ID))
	}
	return err
}

// eventsOf returns the last events of an utterance's turn. They only add
// remarks to a turn that has succeeded, so a failure to get them is not reported.
func eventsOf(ctx context.Context, s *client.Session, turn wire.Turn) []wire.Event {
	const most = 50
	page, _ := s.Events(ctx, max(turn.Version-most, 0))
	events := slices.DeleteFunc(page.Events, func(e wire.Event) bool { return e.Version > turn.Version })
	for i, e := range slices.Backward(events) {
		if e.Role == wire.RoleUser {
			return events[i:]
		}
	}
	return events
}

func (a *app) signal(ctx context.Context, s *client.Session, in wire.Input, asJSON bool) error {
	if _, err := s.Signal(ctx, in); err != nil {
		return err
	}
	if asJSON {
		return a.printJSON(wire.TurnQuery{ID: in.ID})
	}
	a.printf("stored; read its turn with: offstage session show %s --turn %s\n", shellWord(s.ID()), shellWord(in.ID))
	return nil
}
