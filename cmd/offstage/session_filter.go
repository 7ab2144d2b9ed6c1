package main

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/secret/seal"
)

func addFilterFlags(set *pflag.FlagSet) *calls.Filter {
	f := addNarrowingFlags(set)
	set.StringVar(&f.Playbook, "playbook", "", "only those of the playbook with this `NAME`")
	return f
}

// addNarrowingFlags is addFilterFlags for a command that has a playbook already.
func addNarrowingFlags(set *pflag.FlagSet) *calls.Filter {
	f := &calls.Filter{}
	set.BoolVar(&f.Failed, "failed", false, "only sessions that have let their caller down")
	set.BoolVar(&f.Unknown, "unknown", false, "only those with a call whose outcome is unknown")
	set.BoolVar(&f.Waiting, "waiting", false, "only those that wait for an approval")
	set.BoolVar(&f.OldKey, "old-key", false, "only those that need a key other than the first of "+seal.EnvVar)
	set.StringVar(&f.Tool, "tool", "", "only those in which this `TOOL` failed")
	set.StringVar(&f.Caller, "caller", "", "only those from this `NUMBER`")
	set.StringVar(&f.Since, "since", "", "only those begun since a `TIME`, such as 2h, 7d, 2026-03-01 or \"2026-03-01 14:30\"")
	set.StringVar(&f.Query, "query", "", "only those that match this Temporal list `FILTER`")
	return f
}

func checkFilter(f calls.Filter) error {
	if _, err := calls.ParseSince(f.Since, time.Now()); f.Since != "" && err != nil {
		return usageError{err}
	}
	return nil
}

func (r remote) find(ctx context.Context, f calls.Filter, limit int) (sessions []client.Info, more bool, err error) {
	if err := checkFilter(f); err != nil {
		return nil, false, err
	}
	return r.calls().Find(ctx, f, limit)
}

func (r remote) calls() calls.Store {
	return calls.Store{Temporal: r.temporal, Namespace: r.namespace, Client: r.client, Keys: r.keys}
}
