package main

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/cli/mermaid"
	"github.com/offstage/offstage/playbook"
)

func (a *app) graphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph FILE [SESSION]",
		Short: "Draw a playbook in Mermaid, with the path that a session took",
		Args:  takes(1, 2),
	}
	id := cmd.Flags().String("session", "", "highlight the path of the session with this `ID`")
	flags := addSessionFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 2 {
			if *id != "" {
				return usagef("give the session as an argument or with --session, not both")
			}
			*id = args[1]
		}
		f, err := a.loadFile(args[0], playbook.Load)
		if err != nil {
			return err
		}
		var path []playbook.Ref
		if *id != "" {
			if path, err = a.pathTaken(cmd.Context(), flags, *id, f); err != nil {
				return err
			}
		}
		_, err = io.WriteString(a.stdout, mermaid.Graph(f.playbook, path))
		return err
	}
	return cmd
}

func (a *app) pathTaken(ctx context.Context, flags *sessionFlags, id string, f file) (path []playbook.Ref, err error) {
	err = a.withSession(ctx, flags, id, func(ctx context.Context, s *client.Session, _ client.Info) error {
		state, err := s.State(ctx)
		if err != nil {
			return err
		}
		for _, ref := range state.Path {
			path = append(path, playbook.Ref(ref))
		}
		if !slices.ContainsFunc(path, func(ref playbook.Ref) bool {
			return f.playbook.Checkpoint(ref) != nil || f.playbook.Node(string(ref)) != nil
		}) {
			return fmt.Errorf("session %s ran the playbook %q, and entered no checkpoint of %s", id, state.Playbook, f.path)
		}
		return nil
	})
	return path, err
}
