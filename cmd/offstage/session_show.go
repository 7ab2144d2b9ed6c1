package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/printer"
	"github.com/offstage/offstage/internal/engine/journal"
	"github.com/offstage/offstage/internal/pause"
)

// followInterval is how often a command asks a session for news.
const followInterval = 200 * time.Millisecond

// shown is what show --json prints.
type shown struct {
	ID      string        `json:"id"`
	RunID   string        `json:"run_id"`
	Status  client.Status `json:"status"`
	Started time.Time     `json:"started"`
	wire.State
	// Writes are the tool_result events of the latest writes.
	Writes []wire.Event `json:"writes,omitempty"`
}

const shownWrites = 50

// writes leaves out their data, and an answer that only repeats the one before.
func writes(ctx context.Context, s *client.Session) (found []wire.Event, err error) {
	for page := (wire.Events{More: true}); page.More && err == nil; {
		page, err = s.Events(ctx, page.Version)
		for _, e := range page.Events {
			if e.Data = nil; e.Sent != (wire.Sent{}) && !slices.ContainsFunc(found, func(earlier wire.Event) bool { return earlier.Sent == e.Sent }) {
				found = journal.AppendRecent(found, e, shownWrites)
			}
		}
	}
	return found, err
}

func describeWrite(e wire.Event) string {
	result := wire.ToolResult{OK: *e.OK, Unknown: e.Unknown, Error: &e.Error}
	text := e.Tool + ": " + describeResult(result)
	if e.Recorded {
		text += ", a recorded answer"
	}
	if !e.Sent.At.IsZero() {
		text += ", sent " + e.Sent.At.Local().Format(time.DateTime+" MST")
	}
	if e.Sent.Key != "" {
		text += ", Idempotency-Key " + e.Sent.Key
	}
	return text
}

func (a *app) showCommand(flags *sessionFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show where a session is, and what to do if it has failed",
		Args:  takes(1, 1),
	}
	input := cmd.Flags().String("turn", "", "show only the turn of the input with this `ID`")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.withRemoteSession(cmd.Context(), flags, args[0], func(ctx context.Context, r remote, info client.Info) error {
			s := r.client.Session(args[0])
			if *input != "" {
				return a.showTurn(ctx, s, *input, *asJSON)
			}
			state, err := r.calls().State(ctx, info)
			if err != nil {
				return err
			}
			session := shown{ID: info.ID, RunID: info.RunID, Status: info.Status, Started: info.Started, State: state}
			if session.Writes, err = writes(ctx, s); err != nil {
				return err
			}
			if *asJSON {
				return a.printJSON(session)
			}
			a.printSession(session)
			return nil
		})
	}
	return cmd
}

// showTurn waits for an input's turn for as long as the session is busy.
func (a *app) showTurn(ctx context.Context, s *client.Session, input string, asJSON bool) error {
	for busy := true; ; {
		turn, err := s.Turn(ctx, input)
		switch {
		case err != nil:
			return err
		case turn != nil:
			return a.printTurn(*turn, asJSON)
		case !busy:
			return fmt.Errorf("session %s has had no input with the id %q", s.ID(), input)
		}
		state, err := s.State(ctx)
		if err != nil {
			return err
		}
		if busy = state.Busy; busy {
			pause.For(ctx, followInterval)
		}
	}
}

func (a *app) printSession(s shown) {
	status := string(s.Status)
	if s.Busy {
		status += ", busy"
	}
	rows := table{{"session", s.ID}, {"playbook", s.Playbook}, {"status", status}, {"started", localTime(s.Started)}}
	list := func(label string, items ...string) {
		for _, item := range items {
			if item != "" {
				rows.add(label, item)
				label = ""
			}
		}
	}
	list("caller", s.Caller)
	list("checkpoint", s.Checkpoint)
	list("outcome", string(s.Outcome))
	list("path", strings.Join(s.Path, " → "))
	list("slots", describeEach(s.Slots, func(slot wire.Slot) string {
		return fmt.Sprintf("%s (%s)", printer.Value(slot.Value), slot.Status)
	})...)
	list("results", describeEach(s.Results, describeResult)...)
	var sent []string
	for _, e := range s.Writes {
		sent = append(sent, describeWrite(e))
	}
	list("writes", sent...)
	if ask := s.Approval; ask != nil {
		list("approval", fmt.Sprintf("%s: %s wants to call %s with %s", ask.ID, ask.Agent, ask.Tool, ask.Arguments))
	}
	for _, f := range s.Failures {
		list("failure", printer.Reason(f.Message))
	}
	list("late answer", describeEach(lateAnswers(s.Failures), wire.LateAnswer.String)...)
	a.printTable(rows)
	if len(s.Failures) > 0 {
		a.printf("\n%s\n", advice(s.ID, s.State))
	}
}

func localTime(t time.Time) string { return t.Local().Format(time.DateTime) }

func describeEach[V any](m map[string]V, describe func(V) string) []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		lines = append(lines, key+": "+describe(m[key]))
	}
	return lines
}

func describeResult(r wire.ToolResult) string {
	switch {
	case r.OK && r.Status != 0:
		return fmt.Sprintf("ok (%d)", r.Status)
	case r.OK:
		return "ok"
	case r.Error == nil:
		return "failed"
	case r.Unknown:
		return "unknown (" + *r.Error + ")"
	}
	return "failed (" + *r.Error + ")"
}

// lateAnswers returns those of failures by tool.
func lateAnswers(failures []wire.Failure) map[string]wire.LateAnswer {
	answers := map[string]wire.LateAnswer{}
	for _, f := range failures {
		if f.Late != nil {
			answers[f.Tool] = *f.Late
		}
	}
	return answers
}
