package workflows_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/activities"
	"github.com/offstage/offstage/internal/claim"
)

func TestNewPlaybookWaitsForAWorkerThatHasIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, "")
	_, err := r.temporal.ExecuteWorkflow(r.ctx, temporal.StartWorkflowOptions{ID: r.id, TaskQueue: r.id}, wire.WorkflowType, wire.Start{Playbook: "shop"})
	require.NoError(t, err)
	r.eventually("the old worker asks around", func() bool { return slices.Contains(r.dispatched(), activities.NameLoad) })
	r.book = shop
	t.Cleanup(r.startWorkerOn(r.dial(activitiesOnly(directly))).Stop)
	require.Equal(t, wire.Outcome("sold"), r.send(pay("pay", 5)).Outcome)
}

func TestSessionCannotPoseAsAClaimOrATask(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	info, err := r.session.Describe(r.ctx)
	require.NoError(t, err)
	for _, id := range []string{claim.ID{FirstRun: info.FirstRunID, Name: "charge"}.String(), "offstage-task:" + r.id} {
		_, err = r.client.Start(r.ctx, id, "shop", nil)
		require.ErrorIs(t, err, client.ErrBadInput)
		run, err := r.temporal.ExecuteWorkflow(r.ctx, temporal.StartWorkflowOptions{ID: id, TaskQueue: r.id}, wire.WorkflowType, wire.Start{Playbook: "shop"})
		require.NoError(t, err)
		require.ErrorContains(t, run.Get(r.ctx, nil), "cannot be a session's id")
	}
	use := r.send(pay("pay", 5)).Tools[1]
	require.True(t, strings.HasPrefix(use.Error, "not sent: "), use)
	require.Contains(t, use.Error, "not a claim")
	require.Empty(t, r.seen("/charge"))
	r.send(leave())
	_, err = r.session.Result(r.ctx)
	require.ErrorIs(t, err, client.ErrFailed)
}
