package bench

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/internal/cli/bench/paced"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

func small(t *testing.T, only ...string) Options {
	dial := func() (temporal.Client, string, error) {
		c, err := temporal.Dial(temporal.Options{HostPort: testserver.Address(t), Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
		return c, temporal.DefaultNamespace, err
	}
	return Options{Dial: dial, Workers: 1, Turns: 2, Sessions: 2, LongTurns: 4, Only: only}
}

// awaitRunning waits until the server lists so many open workflows.
func awaitRunning(t *testing.T, want int) {
	c := testserver.Client(t)
	const withClaims = " AND (TemporalNamespaceDivision IS NULL OR TemporalNamespaceDivision = 'OffstageClaim')"
	assert.EventuallyWithT(t, func(collect *assert.CollectT) {
		running, err := c.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'" + withClaims})
		require.NoError(collect, err)
		var ids []string
		for _, e := range running.GetExecutions() {
			ids = append(ids, e.GetExecution().GetWorkflowId())
		}
		assert.Len(collect, ids, want)
	}, 30*time.Second, 10*time.Millisecond)
}

func TestTheQuickMeasurementsRun(t *testing.T) {
	only := []string{"turn", "throughput", "kinds", "engine", "long"} // the others spend seconds waiting
	var measured []string
	require.NoError(t, Run(t.Context(), small(t, only...), func(row Row) {
		require.NotZero(t, row.Offstage*row.Reference, "%+v", row)
		measured = append(measured, row.Name)
	}))
	require.Subset(t, measured, only)
	awaitRunning(t, 0)
}

func TestAnInterruptedRunLeavesNothingOpen(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	o := small(t, "throughput")
	o.Turns, o.Sessions = 10_000, 3
	go func() {
		defer interrupt()
		awaitRunning(t, o.Sessions+1) // and the workers' public key
	}()
	require.Error(t, Run(ctx, o, func(row Row) { t.Errorf("it measured %v", row) }))
	awaitRunning(t, 0)
}

func TestEveryContestantGetsThroughTheCall(t *testing.T) {
	script, err := paced.ParseScript(paced.Restaurant)
	require.NoError(t, err)
	for _, turn := range script.Turns {
		for i := range turn.Speech {
			turn.Speech[i].At /= 50
		}
	}
	r := newRun(small(t))
	defer r.close()
	require.NoError(t, r.connect())
	require.NoError(t, r.inTheatre(t.Context(), func(th *theatre) error {
		var calls errgroup.Group
		for _, fixed := range []bool{false, true} {
			for _, who := range contestants {
				c := th.Open(script, paced.Setup{Contestant: who.name, Against: who.against, Speed: paced.Speed{PerSecond: 10_000}, Fixed: fixed})
				calls.Go(func() error { return th.play(t.Context(), c, who.phone(th, c)) })
			}
		}
		require.NoError(t, calls.Wait())
		report, err := paced.NewReport(th.Calls(), paced.Final)
		require.NoError(t, err)
		assert.Len(t, report.Waits(), 14)
		return nil
	}))
	awaitRunning(t, 0)
}

func TestADistantServerIsARoundTripAway(t *testing.T) {
	server := httptest.NewServer(new(mock))
	defer server.Close()
	const rtt = 40 * time.Millisecond
	address, err := Distant(t.Context(), server.Listener.Addr().String(), rtt)
	require.NoError(t, err)
	began := time.Now()
	answer, err := baselineCall(t.Context(), baselineRequest{"GET", "http://" + address + "/item"})
	require.NoError(t, err)
	assert.Contains(t, string(answer), `"id": 812`)
	assert.GreaterOrEqual(t, time.Since(began), rtt)
}
