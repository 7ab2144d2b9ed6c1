package main

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/cli/generate"
	"github.com/offstage/offstage/playbook"
)

func (a *app) generateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "generate FILE",
		Short: "Write a Go worker, with a stub for each function that is missing",
		Long: `Write a Go worker, with a stub for each function that is missing.

For an agent file, it also writes stubs of resolvers, hooks, the access check
and prompt files.

No file is ever overwritten, so run it again whenever FILE gains a function.
Each item is listed as create, skip (the folder has it) or ignore (it needs no
Go code).`,
		Example: `  offstage generate repairs.yaml
  go mod init repairs && go mod tidy && go run .`,
		Args: takes(1, 1),
	}
	out := cmd.Flags().StringP("out", "o", "", "write to `DIR` (default the folder of FILE)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		f, err := a.loadFile(args[0], playbook.LoadDraft)
		if err != nil {
			return err
		}
		items, err := generate.Write(f.playbook, f.path, cmp.Or(*out, filepath.Dir(f.path)))
		if *asJSON && items != nil {
			return cmp.Or(a.printJSON(items), err)
		}
		for _, item := range items {
			line := item.What
			if item.Path != "" {
				line = item.Path + " (" + item.What + ")"
			}
			if item.Note != "" {
				line += ": " + item.Note
			}
			a.printf("%-6s  %s\n", item.Action, line)
		}
		return err
	}
	return cmd
}
