package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"go.temporal.io/api/serviceerror"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
)

// filter picks sessions. Every part that is given must hold.
type filter struct {
	failed, unknown, waiting, oldKey     bool
	playbook, tool, caller, since, query string
}

func addFilterFlags(set *pflag.FlagSet) *filter {
	f := &filter{}
	set.BoolVar(&f.failed, "failed", false, "only sessions that have let their caller down")
	set.BoolVar(&f.unknown, "unknown", false, "only those with a call whose outcome is unknown")
	set.BoolVar(&f.waiting, "waiting", false, "only those that wait for an approval")
	set.BoolVar(&f.oldKey, "old-key", false, "only those that need a key other than the first of "+seal.EnvVar)
	set.StringVar(&f.playbook, "playbook", "", "only those of the playbook with this `NAME`")
	set.StringVar(&f.tool, "tool", "", "only those in which this `TOOL` failed")
	set.StringVar(&f.caller, "caller", "", "only those from this `NUMBER`")
	set.StringVar(&f.since, "since", "", "only those begun since a `TIME`, such as 2h, 2026-03-01 or \"2026-03-01 14:30\"")
	set.StringVar(&f.query, "query", "", "only those that match this Temporal list `FILTER`")
	return f
}

func (f filter) wantsFailures() bool { return f.failed || f.unknown || f.tool != "" }

// parseSince reads an age, or a time that is local unless it says otherwise.
func parseSince(text string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, usagef(`--since is %q; give an age such as 90m or 48h, or a time such as 2026-03-01 or "2026-03-01 14:30"`, text)
}

// listFilter is the part of f that Temporal can judge. failure says how to find a failed session.
func (f filter) listFilter(failure string) (string, error) {
	var terms []string
	if f.wantsFailures() {
		terms = append(terms, failure)
	}
	if f.waiting {
		terms = append(terms, "ExecutionStatus = 'Running'")
	}
	if f.playbook != "" {
		terms = append(terms, wire.AttrPlaybook+" = "+visibility.Quote(f.playbook))
	}
	if f.since != "" {
		at, err := parseSince(f.since, time.Now())
		if err != nil {
			return "", err
		}
		terms = append(terms, fmt.Sprintf("StartTime >= '%s'", at.UTC().Format(time.RFC3339)))
	}
	if f.query != "" {
		terms = append(terms, "("+f.query+")")
	}
	return strings.Join(terms, " AND "), nil
}

// asksWorker reports whether f can be judged only from a session's state.
func (f filter) asksWorker() bool { return f.unknown || f.waiting || f.tool != "" || f.caller != "" }

func (f filter) matches(state wire.State) bool {
	return (!f.waiting || state.Approval != nil) && (f.caller == "" || state.Caller != "" && wire.Dialled(state.Caller) == wire.Dialled(f.caller)) &&
		(!f.unknown && f.tool == "" || slices.ContainsFunc(state.Failures, func(failure wire.Failure) bool {
			return (f.tool == "" || failure.Tool == f.tool) && (!f.unknown || failure.InDoubt())
		}))
}

// byHash has Temporal find a caller, if the key and the attribute allow. Otherwise each session is asked.
func (r remote) byHash(ctx context.Context, f filter) filter {
	if f.caller == "" || r.keys == nil {
		return f
	}
	hashed := fmt.Sprintf("%s IN ('%s')", wire.AttrCaller, strings.Join(r.keys.Hashes(wire.Dialled(f.caller)), "', '"))
	for _, err := range r.client.List(ctx, hashed) {
		if err != nil {
			return f
		}
		break
	}
	if f.query != "" {
		hashed += " AND (" + f.query + ")"
	}
	f.caller, f.query = "", hashed
	return f
}

// find lists up to limit of the sessions that f picks, or all with 0, and reports whether there are more.
func (r remote) find(ctx context.Context, f filter, limit int) (sessions []client.Info, more bool, err error) {
	if f.oldKey && r.keys == nil {
		return nil, false, fmt.Errorf("--old-key needs %s, with the new key first", seal.EnvVar)
	}
	f = r.byHash(ctx, f)
	const closedFailed = "ExecutionStatus = 'Failed'"
	// The second is for a namespace without the search attributes.
	for _, failure := range []string{fmt.Sprintf("(%s OR %s IS NOT NULL)", closedFailed, wire.AttrFailedTool), closedFailed} {
		if sessions, more, err = r.list(ctx, f, failure, limit); !is[*serviceerror.InvalidArgument](err) {
			return sessions, more, err
		}
	}
	switch {
	case f.query != "":
		err = fmt.Errorf("check --query: %w", err)
	case f.playbook != "":
		err = fmt.Errorf("--playbook needs the search attribute %s in namespace %q: %w", wire.AttrPlaybook, r.namespace, err)
	}
	return nil, false, err
}

// list leaves out the runs that a reset has replaced, which Temporal goes on listing. If some
// sessions have no worker to ask, it returns the others with its error.
func (r remote) list(ctx context.Context, f filter, failure string, limit int) ([]client.Info, bool, error) {
	query, err := f.listFilter(failure)
	if err != nil {
		return nil, false, err
	}
	sessions, polled := []client.Info{}, map[string]error{}
	var unasked error
	for run, err := range r.client.List(ctx, query) {
		if err != nil {
			return nil, false, err
		}
		// The list lags, so ask about the run itself.
		if run.Status != client.Running || f.wantsFailures() {
			latest, err := r.client.Session(run.ID).Describe(ctx)
			if err == nil && (latest.RunID != run.RunID || f.wantsFailures() && latest.Status != client.Failed && latest.FailedTool == "") {
				continue
			}
		}
		if f.asksWorker() {
			if _, known := polled[run.TaskQueue]; !known {
				polled[run.TaskQueue] = r.requireWorker(ctx, run.TaskQueue)
			}
			if err := polled[run.TaskQueue]; err != nil {
				unasked = cmp.Or(unasked, fmt.Errorf("session %s: %w", run.ID, err))
				continue
			}
			state, err := r.client.Session(run.ID).State(ctx)
			if err != nil {
				return nil, false, err
			}
			if !f.matches(state) {
				continue
			}
		}
		if f.oldKey {
			if needs, err := r.stored().NeedsOldKey(ctx, run.ID, r.keys); err != nil {
				return nil, false, fmt.Errorf("session %s: %w", run.ID, err)
			} else if !needs {
				continue
			}
		}
		if limit > 0 && len(sessions) == limit {
			return sessions, true, unasked
		}
		sessions = append(sessions, run)
	}
	return sessions, false, unasked
}
