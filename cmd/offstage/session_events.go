package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/pause"
)

func (a *app) eventsCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events ID",
		Short: "Print a session's events, from all of its runs",
		Args:  takes(1, 1),
	}
	after := cmd.Flags().Int("after", 0, "start after this `VERSION`")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until the session closes")
	asJSON := cmd.Flags().Bool("json", false, "print a JSON object on each line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		show := a.printer().Event
		if *asJSON {
			show = func(e wire.Event) { fmt.Fprintln(a.stdout, printer.Value(e)) }
		}
		ctx := cmd.Context()
		err := a.withSessions(ctx, flags.connectFlags, func(r remote) error {
			info, err := r.attend(ctx, args[0])
			for page := (wire.Events{Version: *after}); err == nil; {
				// The status is read before the page, so a closed session's last events are in it.
				last := !*follow || info.Status != client.Running
				err = r.watch(ctx, info.ID, flags.timeout, func(ctx context.Context) (err error) {
					page, err = r.client.Session(info.ID).Events(ctx, page.Version)
					return err
				})
				for _, e := range page.Events {
					show(e)
				}
				if err != nil || last && !page.More {
					break
				}
				if !page.More {
					pause.For(ctx, followInterval)
					info, err = r.describe(ctx, info.ID)
				}
			}
			return err
		})
		if *follow && ctx.Err() != nil {
			return nil
		}
		return err
	}
	return cmd
}
