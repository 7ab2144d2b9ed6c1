package bench

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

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
func awaitRunning(t *testing.T, want int64) {
	c := testserver.Client(t)
	const withClaims = " AND (TemporalNamespaceDivision IS NULL OR TemporalNamespaceDivision = 'OffstageClaim')"
	assert.Eventually(t, func() bool {
		running, err := c.CountWorkflow(t.Context(), &workflowservice.CountWorkflowExecutionsRequest{Query: "ExecutionStatus = 'Running'" + withClaims})
		return err == nil && running.GetCount() == want
	}, 30*time.Second, 10*time.Millisecond, "%d open workflows", want)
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
		awaitRunning(t, 3)
	}()
	require.Error(t, Run(ctx, o, func(row Row) { t.Errorf("it measured %v", row) }))
	awaitRunning(t, 0)
}
