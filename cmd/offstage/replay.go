package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	historypb "go.temporal.io/api/history/v1"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/codec"
	"github.com/offstage/offstage/internal/secret/seal"
)

func (a *app) replayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [ID|FILE]",
		Short: "Replay a session's history against this build, or against an edited playbook",
		Long: `Replay a session's history against this build, and print the call.

No tool or model is called, and no worker or playbook file is needed. FILE is a
history from the Temporal UI or from "temporal workflow show --output json";
"-" reads one from standard input.

With --playbook, the call's verdicts and answers are played against that file, and
what differs is printed. With no ID, that is done for each call of the playbook
that the filters pick. It exits with 1 if any would have gone differently.

The key is OFFSTAGE_KEY, or the one that "offstage dev" keeps in --data.`,
		Example: "  offstage replay call-1\n  offstage replay --playbook booking.yaml --since 7d",
		Args:    takes(0, 1),
	}
	var dataDir string
	addDataFlag(cmd.Flags(), &dataDir)
	connect, asJSON := addConnectFlags(cmd.Flags()), jsonFlag(cmd)
	edited := cmd.Flags().String("playbook", "", "show what would have differed with the playbook in this `FILE`")
	filter := addNarrowingFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *edited != "" {
			return a.replayEdited(cmd.Context(), editedReplay{connect, dataDir, *edited, *filter, *asJSON}, args)
		}
		if len(args) == 0 || *filter != (calls.Filter{}) {
			return usagef("replay needs an ID or a FILE; a filter is for --playbook")
		}
		keys, err := a.replayKeys(dataDir)
		if err != nil {
			return err
		}
		runs, err := a.histories(cmd.Context(), connect, args[0])
		if err != nil {
			return err
		}
		call, err := replay.Run(keys, runs...)
		if errors.Is(err, seal.ErrWrongKey) && a.key() == "" {
			err = fmt.Errorf("%w\n%s is not set, so the key that was tried is the one in %s", err, seal.EnvVar, keyPath(dataDir))
		}
		switch {
		case err != nil && (*asJSON || len(call.Turns) == 0):
			return err
		case *asJSON:
			return a.printJSON(call)
		}
		a.printCall(call, err == nil)
		return err
	}
	return cmd
}

// replayKeys are all that might have sealed a history.
func (a *app) replayKeys(dataDir string) (*seal.Keys, error) {
	kept, err := keptKey(dataDir)
	if err != nil {
		return nil, err
	}
	keys, err := seal.ParseKeys(a.key() + "," + kept)
	if errors.Is(err, seal.ErrNoKey) {
		return nil, fmt.Errorf("a replay needs the key that sealed the session: set %s, or point --data at the folder of `offstage dev`", seal.EnvVar)
	}
	return keys, err
}

// histories reads source as a file if it is one or is named like one, and else as a session's id.
func (a *app) histories(ctx context.Context, connect *connectFlags, source string) ([]*historypb.History, error) {
	in := a.stdin
	switch info, err := os.Stat(source); {
	case source == "-":
	case err == nil && !info.IsDir(), strings.HasSuffix(source, ".json"):
		f, err := os.Open(source)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	default:
		return a.fetchHistories(ctx, connect, source)
	}
	_, own, err := a.settings(connect)
	if err != nil {
		return nil, err
	}
	history, err := replay.Read(in)
	if err == nil && own != nil {
		err = codec.Decode(ctx, own, history)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return []*historypb.History{history}, nil
}

func (a *app) fetchHistories(ctx context.Context, connect *connectFlags, id string) (runs []*historypb.History, err error) {
	err = a.withSessions(ctx, connect, func(r remote) error {
		if _, err := r.describe(ctx, id); err != nil {
			return err
		}
		runs, err = replay.Fetch(ctx, r.temporal, id)
		return err
	})
	return runs, err
}

// printCall prints a replayed call; whole is false if the replay stopped short.
func (a *app) printCall(call replay.Call, whole bool) {
	if call.Partial {
		a.printer().Note("the call began in an earlier run, which is not in this history")
	}
	a.printTurns(call.Turns)
	if !whole {
		return
	}
	a.printf("replayed %s in %s; status: %s\n", count(len(call.Turns), "turn"), count(call.Runs, "run"), call.Status)
	if call.Failure != "" {
		a.printTable(table{{"failure:", call.Failure}})
	}
}

// printTurns prints a call as a script.
func (a *app) printTurns(turns []replay.Turn) {
	p := a.printer()
	for _, step := range turns {
		if step.Reset {
			p.Note("the session was reset here")
		}
		if step.Input.Kind != "" {
			p.Input(step.Input)
		} else if step.Input.ID == "" {
			p.Note("time passed")
		}
		p.Degraded(step.Events)
		p.Turn(step.Turn)
		if step.Input.Kind != wire.KindSpoke {
			p.Position(step.Turn)
		}
		p.Gap()
	}
}
