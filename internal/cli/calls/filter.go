package calls

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/visibility"
)

// Filter picks sessions. Every part that is given must hold.
type Filter struct {
	Failed, Unknown, Waiting, OldKey     bool
	Playbook, Tool, Caller, Since, Query string
}

// WantsFailures reports whether f picks only sessions that have failed.
func (f Filter) WantsFailures() bool { return f.Failed || f.Unknown || f.Tool != "" }

// ParseSince reads an age, or a time that is local unless it says otherwise.
func ParseSince(text string, now time.Time) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age > 0 {
		return now.Add(-age), nil
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && days > 0 && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -days), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf(`--since is %q; give an age such as 90m, 48h or 7d, or a time such as 2026-03-01 or "2026-03-01 14:30"`, text)
}

// listFilter is the part of f that Temporal can judge. failure says how to find a failed session.
func (f Filter) listFilter(failure string) (string, error) {
	var terms []string
	if f.WantsFailures() {
		terms = append(terms, failure)
	}
	if f.Waiting {
		terms = append(terms, "ExecutionStatus = 'Running'")
	}
	if f.Playbook != "" {
		terms = append(terms, wire.AttrPlaybook+" = "+visibility.Quote(f.Playbook))
	}
	if f.Since != "" {
		at, err := ParseSince(f.Since, time.Now())
		if err != nil {
			return "", err
		}
		terms = append(terms, fmt.Sprintf("StartTime >= '%s'", at.UTC().Format(time.RFC3339)))
	}
	if f.Query != "" {
		terms = append(terms, "("+f.Query+")")
	}
	return strings.Join(terms, " AND "), nil
}

// earliest is when a call may have begun, or zero. Temporal also lists an older one that was reset, or continued, since then.
func (f Filter) earliest() time.Time {
	since, _ := ParseSince(f.Since, time.Now()) // listFilter reports a bad one
	return since.Truncate(time.Second)
}

// asksWorker reports whether f can be judged only from a session's state.
func (f Filter) asksWorker() bool { return f.Unknown || f.Waiting || f.Tool != "" || f.Caller != "" }

func (f Filter) matches(state wire.State) bool {
	return (!f.Waiting || state.Approval != nil) && (f.Caller == "" || state.Caller != "" && wire.Dialled(state.Caller) == wire.Dialled(f.Caller)) &&
		(!f.Unknown && f.Tool == "" || slices.ContainsFunc(state.Failures, func(failure wire.Failure) bool {
			return (f.Tool == "" || failure.Tool == f.Tool) && (!f.Unknown || failure.InDoubt())
		}))
}

// byHash has Temporal find a caller, if the key and the attribute allow. Otherwise each session is asked.
func (s Store) byHash(ctx context.Context, f Filter) Filter {
	if f.Caller == "" || s.Keys == nil {
		return f
	}
	hashed := fmt.Sprintf("%s IN ('%s')", wire.AttrCaller, strings.Join(s.Keys.Hashes(wire.Dialled(f.Caller)), "', '"))
	for _, err := range s.Client.List(ctx, hashed) {
		if err != nil {
			return f
		}
		break
	}
	if f.Query != "" {
		hashed += " AND (" + f.Query + ")"
	}
	f.Caller, f.Query = "", hashed
	return f
}

// Find lists up to limit of the sessions that f picks, or all with 0, and reports whether there are more.
func (s Store) Find(ctx context.Context, f Filter, limit int) (sessions []client.Info, more bool, err error) {
	if f.OldKey && s.Keys == nil {
		return nil, false, fmt.Errorf("--old-key needs %s, with the new key first", seal.EnvVar)
	}
	f = s.byHash(ctx, f)
	err = s.withQuery(f, func(query string) (err error) {
		sessions, more, err = s.list(ctx, f, query, limit)
		return err
	})
	return sessions, more, err
}

// withQuery gives use a list filter for f, and another if the namespace lacks the search attributes for the first.
func (s Store) withQuery(f Filter, use func(query string) error) (err error) {
	const closedFailed = "ExecutionStatus = 'Failed'"
	for _, failure := range []string{fmt.Sprintf("(%s OR %s IS NOT NULL)", closedFailed, wire.AttrFailedTool), closedFailed} {
		var query string
		if query, err = f.listFilter(failure); err == nil {
			err = use(query)
		}
		if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); !refused {
			return err
		}
	}
	switch {
	case f.Query != "":
		err = fmt.Errorf("check --query: %w", err)
	case f.Playbook != "":
		err = fmt.Errorf("--playbook needs the search attribute %s in namespace %q: %w", wire.AttrPlaybook, s.Namespace, err)
	}
	return err
}

// list leaves out the runs that a reset has replaced, which Temporal goes on listing. If some
// sessions have no worker to ask, it returns the others with its error.
func (s Store) list(ctx context.Context, f Filter, query string, limit int) ([]client.Info, bool, error) {
	sessions, polled, earliest := []client.Info{}, map[string]error{}, f.earliest()
	var unasked error
	for run, err := range s.Client.List(ctx, query) {
		if err != nil {
			return nil, false, err
		}
		if run.Started.Before(earliest) {
			continue
		}
		// The list lags, so ask about the run itself.
		if run.Status != client.Running || f.WantsFailures() {
			latest, err := s.Client.Session(run.ID).Describe(ctx)
			if err == nil && (latest.RunID != run.RunID || f.WantsFailures() && latest.Status != client.Failed && latest.FailedTool == "") {
				continue
			}
		}
		if f.asksWorker() {
			if _, known := polled[run.TaskQueue]; !known {
				polled[run.TaskQueue] = s.RequireWorker(ctx, run.TaskQueue)
			}
			if err := polled[run.TaskQueue]; err != nil {
				unasked = cmp.Or(unasked, fmt.Errorf("session %s: %w", run.ID, err))
				continue
			}
			state, err := s.Client.Session(run.ID).State(ctx)
			if err != nil {
				return nil, false, err
			}
			if !f.matches(state) {
				continue
			}
		}
		if f.OldKey {
			if needs, err := s.Stored().NeedsOldKey(ctx, run.ID, s.Keys); err != nil {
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
