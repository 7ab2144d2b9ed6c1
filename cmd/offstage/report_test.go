package main

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/cli/calls"
	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

var reportCalls = flag.Int("report", 0, "time a report on this many calls")

// week has a call that was booked after a reset, one that is still failed, one whose caller hung up, and one that is open.
func week(t *testing.T) (o *outage, mended, failed, left string) {
	o = newOutage(t, "0.5")
	mended, failed, left = o.queue+"-mended", o.queue+"-failed", o.queue+"-left"
	s := o.fail(mended, answerLost)
	before, err := s.Describe(t.Context())
	require.NoError(t, err)
	_, err = s.Resolve(t.Context(), "charge_deposit", client.Resolution{WentThrough: true, Data: []byte(`{"id":"C1"}`)})
	require.NoError(t, err)
	o.awaitClosed(mended)
	after, err := s.Describe(t.Context())
	require.NoError(t, err)
	require.Equal(t, before.Started, after.Started, "a reset is no new call")
	o.fail(failed, holdsDown)
	o.begin(o.queue)
	_, err = o.sessions.Start(t.Context(), left, o.queue, nil)
	require.NoError(t, err)
	o.ok("session", "send", left, "--kind", "end")
	return o, mended, failed, left
}

func TestLastWeeksCalls(t *testing.T) {
	o, mended, failed, left := week(t)
	report := func(filters ...string) calls.Report {
		return decode[calls.Report](t, o.ok(append([]string{"report", "--json", "--playbook", o.queue}, filters...)...))
	}
	var v *calls.Version
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		r := report("--since", "7d")
		require.Len(t, r.Versions, 1)
		v = r.Versions[0]
		require.Equal(t, 4, v.Calls)
		require.Equal(t, 1, v.Open)
		require.Equal(t, 1, v.Outcomes["hangup"])
		require.Zero(t, v.Untallied)
	}, patience, tick)
	require.Equal(t, calls.Checkpoint{Checkpoint: "booking.details", Reached: 3, Dropped: 1}, *v.Checkpoints[0])
	tools := map[string][3]int{}
	for _, tool := range v.Tools {
		tools[tool.Tool] = [3]int{tool.Attempts, tool.Failed, tool.Unknown}
	}
	require.Equal(t, [3]int{1, 0, 1}, tools["charge_deposit"], "what a reset went through again counts once")
	require.Equal(t, [3]int{5, 3, 0}, tools["hold_table"], "one expired token, one hold and three failures")
	stillFailed := len(decode[[]client.Info](t, o.ok("session", "list", "--json", "--failed", "--playbook", o.queue)))
	require.Equal(t, stillFailed, v.Failed)
	require.Equal(t, stillFailed, report("--failed").Calls)
	require.Regexp(t, `booking.details +3 +1 \(33.3%\)`, o.ok("report", "--playbook", o.queue))
	o.refuses(exitUsage, "--since", "report", "--since", "lately")

	for _, id := range []string{mended, failed, left, o.queue} {
		o.ok("test", o.write(id+".yaml", o.ok("session", "export", id)))
	}
	saved := o.dir + "/scenarios/call.yaml"
	o.ok("session", "export", failed, "--playbook", o.dir+"/booking.yaml", "--output", saved)
	o.ok("test", saved)

	same := o.queue + "=" + o.dir + "/booking.yaml"
	require.Contains(t, o.ok("replay", "--playbook", same), "0 of 4 calls would differ")
	edited := o.write("booking.yaml", strings.Replace(booking.Playbook, "failed: {retry: 2, on_exhaust: booking.handover}", "failed: booking.goodbye", 1))
	o.exits(exitFailed, "test", saved)
	writes := fmt.Sprint(o.writes)
	stdout, _ := o.exits(exitFailed, "replay", failed, "--playbook", edited)
	require.Contains(t, stdout, "  - enters booking.handover\n")
	require.Contains(t, stdout, "  + says No problem. Call us any time.\n")
	require.Contains(t, stdout, "was handover at booking.handover, failed, and would be abandoned at booking.goodbye")
	stdout, _ = o.exits(exitFailed, "replay", "--playbook", same, "--json", "--query", "OffstageFailedTool = 'hold_table'")
	require.Equal(t, wire.Outcome("abandoned"), decode[[]scenario.Comparison](t, stdout)[0].Now.Outcome)
	require.Equal(t, writes, fmt.Sprint(o.writes))
	o.refuses(exitFailed, "give --playbook NAME=FILE", "replay", "--playbook", "unheard-of="+edited)
	o.refuses(exitUsage, "a filter is for --playbook", "replay", failed, "--failed")
}

// The calls are listed as real ones are, but no worker runs them.
func TestAReportOnManyCalls(t *testing.T) {
	if *reportCalls == 0 {
		t.Skip("give -report 10000")
	}
	s, tally := newShell(t), wire.Tally{Outcome: wire.OutcomeHangup, Checkpoint: "j.step5"}
	for i := range 6 {
		tally.Enter(fmt.Sprint("j.step", i))
		tally.Count(wire.ToolUse{Name: fmt.Sprint("tool_", i), OK: true, MS: int64(100 * i)}, true)
	}
	var attributes []sdk.SearchAttributeUpdate
	for name, value := range map[string]string{wire.AttrPlaybook: s.queue, wire.AttrPlaybookVersion: "3fa85f64", wire.AttrOutcome: "hangup"} {
		attributes = append(attributes, sdk.NewSearchAttributeKeyKeyword(name).ValueSet(value))
	}
	var group errgroup.Group
	group.SetLimit(8)
	for i := range *reportCalls {
		group.Go(func() error {
			_, err := testserver.Client(t).ExecuteWorkflow(t.Context(), temporal.StartWorkflowOptions{
				ID: fmt.Sprint(s.queue, "-", i), TaskQueue: s.queue, StartDelay: time.Hour,
				Memo: map[string]any{wire.MemoTally: tally}, TypedSearchAttributes: sdk.NewSearchAttributes(attributes...),
			}, wire.WorkflowType)
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		began := time.Now()
		report := decode[calls.Report](t, s.ok("report", "--json", "--playbook", s.queue))
		t.Logf("%d calls in %v", report.Calls, time.Since(began))
		require.Equal(c, *reportCalls, report.Calls)
	}, 3*patience, 3*time.Second)
}

func TestACallThatWasResetTodayIsNotOneOfTodays(t *testing.T) {
	s := newShell(t)
	_, err := testserver.Client(t).ExecuteWorkflow(t.Context(), temporal.StartWorkflowOptions{
		ID: s.queue, TaskQueue: s.queue, StartDelay: time.Hour, Memo: map[string]any{wire.MemoTally: wire.Tally{Began: time.Now().AddDate(0, 0, -3)}},
	}, wire.WorkflowType)
	require.NoError(t, err)
	found := func(since string) [2]int {
		filter := []string{"--json", "--since", since, "--query", "WorkflowId = '" + s.queue + "'"}
		listed := decode[[]client.Info](t, s.ok(append([]string{"session", "list"}, filter...)...))
		return [2]int{len(listed), decode[calls.Report](t, s.ok(append([]string{"report"}, filter...)...)).Calls}
	}
	require.Eventually(t, func() bool { return found("7d") == [2]int{1, 1} }, patience, tick)
	require.Zero(t, found("1d"))
}
