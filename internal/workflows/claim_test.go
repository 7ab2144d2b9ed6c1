package workflows_test

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/workflows"
)

const day = 24 * time.Hour

// keptClaim runs a claim's workflow on a clock that skips.
type keptClaim struct {
	*testsuite.TestWorkflowEnvironment
	// checks holds how old the claim was each time that it asked about its session.
	checks []time.Duration
	holder claim.Holder
}

func newKeptClaim() *keptClaim {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(slog.New(slog.DiscardHandler))
	return &keptClaim{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), holder: claim.Holder{Session: "call-1"}}
}

// run requires the claim to complete, and returns how old it was then.
func (c *keptClaim) run(t *testing.T, exists func(age time.Duration) (bool, error)) time.Duration {
	began := c.Now()
	c.SetTestTimeout(time.Minute)
	c.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute}) // a busy machine can stall for the default second
	new(workflows.Workflows).Register(c)
	c.RegisterActivityWithOptions(func(session string) (bool, error) {
		age := c.Now().Sub(began)
		if c.checks = append(c.checks, age); session != "call-1" {
			return false, nil
		}
		return exists(age)
	}, activity.RegisterOptions{Name: "offstage.SessionExists"})
	c.ExecuteWorkflow("OffstageClaim", c.holder)
	require.NoError(t, c.GetWorkflowError())
	return c.Now().Sub(began)
}

func goneAfter(retention time.Duration) func(time.Duration) (bool, error) {
	return func(age time.Duration) (bool, error) { return age < retention, nil }
}

func TestAClaimBacksOffUntilItsSessionIsGone(t *testing.T) {
	c := newKeptClaim()
	require.Equal(t, 31*day, c.run(t, goneAfter(30*day)))
	require.Equal(t, []time.Duration{0, day, 3 * day, 7 * day, 15 * day, 23 * day, 31 * day}, c.checks)
}

func TestAClaimWhoseSessionIsGoneClosesAtOnce(t *testing.T) {
	require.Zero(t, newKeptClaim().run(t, goneAfter(0)))
}

func TestASharedClaimOutlastsTheNext(t *testing.T) {
	c := newKeptClaim()
	c.holder = claim.Holder{Session: "gone", Next: "call-1"}
	require.Equal(t, 31*day, c.run(t, goneAfter(30*day)))
}

func TestCancellingAClaimDoesNotCloseIt(t *testing.T) {
	for _, age := range []time.Duration{0, 2 * day} {
		c := newKeptClaim()
		c.RegisterDelayedCallback(c.CancelWorkflow, age)
		require.Equal(t, 31*day, c.run(t, goneAfter(30*day)))
	}
}

func TestAClaimOutlastsChecksThatFail(t *testing.T) {
	c := newKeptClaim()
	closed := c.run(t, func(age time.Duration) (bool, error) {
		// The test environment gives up on an activity at its tenth attempt.
		if len(c.checks)%9 != 0 {
			return false, errors.New("the server is away")
		}
		return age < 30*day, nil
	})
	require.Equal(t, 31*day, closed.Truncate(day))
	require.Len(t, c.checks, 7*9)
}
