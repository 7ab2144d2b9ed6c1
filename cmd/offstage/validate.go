package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/internal/engine/snapshot"
	"github.com/offstage/offstage/playbook"
)

// validation is what validate --json prints.
type validation struct {
	OK          bool                 `json:"ok"`
	Diagnostics playbook.Diagnostics `json:"diagnostics"`
}

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate FILE...",
		Short: "Report every mistake in playbooks, as file:line:col: message",
		Args:  takes(1, -1),
	}
	strict, asJSON := cmd.Flags().Bool("strict", false, "fail on warnings too"), jsonFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		all := validation{OK: true, Diagnostics: playbook.Diagnostics{}}
		for _, arg := range args {
			f, err := parseFile(arg)
			if err != nil {
				return err
			}
			found := diagnose(f.path)
			ok := found.Err() == nil && (!*strict || len(found) == 0)
			all.OK, all.Diagnostics = all.OK && ok, append(all.Diagnostics, found...)
			if *asJSON {
				continue
			}
			if len(found) > 0 {
				a.printf("%s\n", found)
			}
			if ok {
				a.printf("%s: ok\n", f.path)
			}
		}
		return a.conclude(all.OK, *asJSON, all)
	}
	return cmd
}

// diagnose adds to a file's own mistakes what would keep a worker from loading it.
func diagnose(path string) playbook.Diagnostics {
	p, found := playbook.Load(path)
	if p == nil {
		return found
	}
	if err := snapshot.Check(p); err != nil {
		return slices.Insert(found, 0, playbook.Diagnostic{File: path, Line: 1, Column: 1, Severity: playbook.SeverityError, Code: "too-large", Message: err.Error()})
	}
	return found
}
