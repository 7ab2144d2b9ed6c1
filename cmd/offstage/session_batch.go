package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/printer"
)

// batchWidth is how many sessions are worked on at once. Their backend has only just recovered.
const batchWidth = 4

// batch is the flags of a command that can work on many failed sessions.
type batch struct {
	*calls.Filter
	dryRun bool
}

func addBatchFlags(cmd *cobra.Command) *batch {
	b := &batch{Filter: addFilterFlags(cmd.Flags())}
	cmd.Flags().BoolVar(&b.dryRun, "dry-run", false, "list the sessions that the filter picks, and change nothing")
	return b
}

func (b *batch) refuseWithID() error {
	if *b.Filter != (calls.Filter{}) || b.dryRun {
		return usagef("give an ID or a filter, not both; --dry-run is for a filter")
	}
	return nil
}

type action func(context.Context, *client.Session) error

// batchResult is what came of one session of a batch.
type batchResult struct {
	ID string `json:"id"`
	// Caller is who to tell.
	Caller  string       `json:"caller,omitempty"`
	Outcome wire.Outcome `json:"outcome,omitempty"`
	// Error says why the session is still on the failed list.
	Error string `json:"error,omitempty"`
}

// forEach works on each failed session that a filter picks. choose gives the work, or the reason for none.
func (a *app) forEach(ctx context.Context, flags *sessionFlags, b *batch, asJSON bool, choose func(wire.State) (action, error)) error {
	if *b.Filter == (calls.Filter{}) {
		return usagef("give a session's ID, or a filter such as --failed")
	}
	b.Failed = true
	return a.withSessions(ctx, flags.connectFlags, func(r remote) error {
		listing, cancel := context.WithTimeout(ctx, flags.timeout)
		defer cancel()
		sessions, _, err := r.find(listing, *b.Filter, 0)
		if err != nil {
			return err
		}
		var (
			group      errgroup.Group
			mu         sync.Mutex
			done, left int
		)
		results := make([]batchResult, len(sessions))
		group.SetLimit(batchWidth)
		for i, info := range sessions {
			group.Go(func() error {
				result, text := batchResult{ID: info.ID}, ""
				err := r.watch(ctx, info.ID, flags.timeout, func(ctx context.Context) (err error) {
					var state wire.State
					state, text, err = workOn(ctx, r.client.Session(info.ID), b.dryRun, choose)
					result.Outcome, result.Caller = state.Outcome, state.Caller
					return err
				})
				mu.Lock()
				defer mu.Unlock()
				if done++; err != nil {
					left++
					result.Error, text = err.Error(), "left: "+err.Error()
				}
				if results[i] = result; !asJSON {
					a.printf("[%d/%d] %s  %s\n", done, len(sessions), printer.Escape(strings.TrimSpace(info.ID+" "+result.Caller)), printer.Reason(text))
				}
				return nil
			})
		}
		_ = group.Wait() // each reports its own error
		switch {
		case asJSON:
			err = a.printJSON(results)
		case b.dryRun:
			a.printf("%d would be taken, and %d left. Nothing was changed.\n", done-left, left)
		default:
			a.printf("%d off the failed list. Callers who had gone have not been told.\n", done-left)
		}
		if left > 0 && !b.dryRun {
			err = errors.Join(err, fmt.Errorf("%d still on the failed list; `offstage session show ID` gives the next step for each", left))
		}
		return err
	})
}

// workOn returns an error if the session is left with a failure.
func workOn(ctx context.Context, s *client.Session, dryRun bool, choose func(wire.State) (action, error)) (wire.State, string, error) {
	state, err := s.State(ctx)
	if err != nil || len(state.Failures) == 0 {
		return state, "has been mended since", err
	}
	work, err := choose(state)
	if err != nil || dryRun {
		return state, calls.Cause(state.Failures), err
	}
	if err = work(ctx, s); err == nil {
		state, err = s.Settled(ctx)
	}
	if err == nil && len(state.Failures) > 0 {
		err = errors.New(calls.Cause(state.Failures))
	}
	return state, cmp.Or(string(state.Outcome), "goes on at "+state.Checkpoint), err
}
