package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/cli/scenario"
)

func (a *app) exportCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export ID",
		Short: "Print a call as a scenario that passes, with its secrets replaced",
		Long: `Print a call as a scenario that passes "offstage test", with stand-ins for its
secrets and its caller's number. It needs the key, and no worker.

The scenario holds the playbook as the call ran it. With --playbook it names your
file instead, and so tests your later edits.`,
		Example: "  offstage session export call-1 --playbook booking.yaml --output scenarios/call-1.yaml",
		Args:    takes(1, 1),
	}
	book := cmd.Flags().String("playbook", "", "the playbook's `FILE`, for the scenario to name")
	output := cmd.Flags().StringP("output", "o", "", "write the scenario to this `FILE`, and name the playbook relative to it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var options scenario.ExportOptions
		if *book != "" {
			f, err := parseFile(*book)
			if err != nil {
				return err
			}
			options.Playbook = f.path
		}
		if *output != "" {
			options.Folder = filepath.Dir(*output)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		return a.withSessions(ctx, flags.connectFlags, func(r remote) (err error) {
			if _, err := r.describe(ctx, args[0]); err != nil {
				return err
			}
			if r.keys, err = a.replayKeys(flags.dataDir); err != nil {
				return err
			}
			exported, err := r.calls().Export(ctx, args[0], options)
			if err != nil {
				return fmt.Errorf("session %s: %w", args[0], err)
			}
			if exported.Departure != "" {
				fmt.Fprintf(a.stderr, "The scenario passes, but is not quite the same call: %s.\n", printer.Escape(exported.Departure))
			}
			if *output != "" {
				if err := os.MkdirAll(options.Folder, 0o755); err != nil {
					return err
				}
				return os.WriteFile(*output, []byte(exported.YAML), 0o644)
			}
			_, err = io.WriteString(a.stdout, exported.YAML)
			return err
		})
	}
	return cmd
}
