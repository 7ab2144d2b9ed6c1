package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

func (a *app) sessionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "session",
		Short: "Start, drive, inspect and reset sessions",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("session needs one of: start, send, show, events, list, reset, resolve, dismiss, erase, export")
		},
	}
	flags := addSessionFlags(cmd.PersistentFlags())
	addDataFlag(cmd.PersistentFlags(), &flags.dataDir)
	cmd.AddCommand(a.startCommand(flags), a.sendCommand(flags), a.showCommand(flags), a.eventsCommand(flags), a.listCommand(flags))
	cmd.AddCommand(a.resetCommand(flags), a.resolveCommand(flags), a.dismissCommand(flags), a.eraseCommand(flags), a.exportCommand(flags))
	return cmd
}

func (a *app) startCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "start PLAYBOOK",
		Short:   "Start a session, or join a running one, and print its opening",
		Example: "  offstage session start booking --id call-1 --slot phone=+15550100",
		Args:    takes(1, 1),
	}
	given := cmd.Flags().String("id", "", "the session's id (default a random one)")
	var call wire.Session
	cmd.Flags().StringVar(&call.Caller, "caller", "", "the caller's `NUMBER`")
	cmd.Flags().StringVar(&call.Language, "language", "", "the caller's language, as a `TAG` such as es-MX")
	cmd.Flags().StringVar(&call.Timezone, "timezone", "", "the caller's `ZONE`, such as Europe/Madrid")
	slotFlags, asJSON := addSlotFlags(cmd.Flags()), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		slots, err := slotFlags.values()
		if err != nil {
			return err
		}
		ctx, id := cmd.Context(), cmp.Or(*given, uuid.NewString())
		var (
			turn    wire.Turn
			waiting string
		)
		err = a.withSessions(ctx, flags.connectFlags, func(r remote) error {
			// Asked first, so that a mistyped task queue does not use up the id.
			if err := r.calls().RequireWorker(ctx, r.taskQueue); err != nil {
				return err
			}
			return r.watch(ctx, id, flags.timeout, func(ctx context.Context) (err error) {
				if turn, err = r.client.StartWith(ctx, id, wire.Start{Playbook: args[0], Slots: slots, Session: call}); err == nil && !*asJSON {
					waiting = waitingLine(ctx, r.client.Session(id), turn)
				}
				return err
			})
		})
		switch {
		case errors.Is(err, client.ErrEnded):
			return fmt.Errorf("%w, and its id cannot be used again", err)
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(struct {
				Session string `json:"session"`
				wire.Turn
			}{id, turn})
		}
		a.printer().Heading("session %s", id)
		a.printTurnWaiting(turn, waiting)
		return nil
	}
	return cmd
}

// printTurn prints a turn as a command's result.
func (a *app) printTurn(turn wire.Turn, asJSON bool) error {
	if asJSON {
		return a.printJSON(turn)
	}
	a.printTurnWaiting(turn, "")
	return nil
}

// printTurnWaiting prints a turn, and the line that its checkpoint waits to say, if any.
func (a *app) printTurnWaiting(turn wire.Turn, waiting string) {
	p := a.printer()
	p.Turn(turn)
	if waiting != "" {
		p.Waiting(waiting)
	}
	p.Position(turn)
}

// waitingLine returns the own line of the checkpoint that a turn stopped at, unless
// the session has moved on. The turn has succeeded, so a failure to get it is not reported.
func waitingLine(ctx context.Context, s *client.Session, turn wire.Turn) string {
	if turn.Ended {
		return ""
	}
	view, err := s.Speech(ctx)
	if err != nil || view.Version != turn.Version {
		return ""
	}
	return view.Verbatim
}
