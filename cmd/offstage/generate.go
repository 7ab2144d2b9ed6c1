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
		Short: "Write a stub for each function that is missing, in Go or Python",
		Long: `Write a Go worker, with a stub for each function that is missing.
With --lang python, write the stubs for offstage-tools to serve instead.

For an agent file, it also writes stubs of resolvers, hooks, the access check
and prompt files.

No file is ever overwritten, so run it again whenever FILE gains a function.
Each item is listed as create, skip (the folder has it) or ignore (it needs no
code).`,
		Example: `  offstage generate repairs.yaml
  go mod init repairs && go mod tidy && go run .
  offstage generate agents.yaml --lang python && offstage-tools agents.yaml`,
		Args: takes(1, 1),
	}
	out := cmd.Flags().StringP("out", "o", "", "write to `DIR` (default the folder of FILE)")
	language := cmd.Flags().String("lang", "go", "the `LANGUAGE`: go or python")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		write := generate.Write
		if *language == "python" {
			write = generate.WritePython
		} else if *language != "go" {
			return usagef("--lang is go or python, not %q", *language)
		}
		f, err := a.loadFile(args[0], playbook.LoadDraft)
		if err != nil {
			return err
		}
		items, err := write(f.playbook, f.path, cmp.Or(*out, filepath.Dir(f.path)))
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
