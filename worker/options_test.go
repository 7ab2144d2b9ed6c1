package worker_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/cli/devserver"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

const whoBook = `
journeys: {j: {checkpoints: [{id: a, tools: [who]}]}}
tools: [{id: who, type: function, idempotent: true}]
`

func answersAs(w *worker.Worker, name string) *worker.Worker {
	worker.Func(w, "who", func(context.Context, worker.Call, struct{}) (string, error) { return name, nil })
	return w
}

func (s session) who() string {
	s.r.Helper()
	require.Empty(s.r, only(s.r.T, s.call("who", nil)).Error)
	return s.data("who")
}

// activities counts the ordinary and the local ones in the history.
func (s session) activities() (ordinary, local int) {
	for _, event := range s.history().GetEvents() {
		if event.GetActivityTaskScheduledEventAttributes() != nil {
			ordinary++
		}
		if event.GetMarkerRecordedEventAttributes().GetMarkerName() == "LocalActivity" {
			local++
		}
	}
	return ordinary, local
}

func TestPlainDispatchMakesEachCallOneActivity(t *testing.T) {
	r := newRig(t, nil)
	r.options.Dispatch = worker.Plain
	stop := r.run(answersAs(r.worker(whoBook), "plain"))
	s := r.start(nil)
	for range 4 {
		s.who()
	}
	stop()
	r.options.Dispatch = worker.Fast
	r.run(answersAs(r.worker(whoBook), "fast"))
	for range 4 {
		require.Equal(t, `"fast"`, s.who())
	}
	ordinary, local := s.activities()
	require.Equal(t, 8, ordinary, "a session keeps the dispatch that it began with")
	require.Equal(t, 1, local, "which loads the playbook")

	r.options.Dispatch = "quick"
	_, err := worker.New(testserver.Client(t), r.options)
	require.EqualError(t, err, `dispatch may be fast or plain, and not "quick"`)
}

func TestTemporalOptionsArePassedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.options.Temporal.Identity = "desk-7"
	r.run(answersAs(r.worker(whoBook), ""))
	var identities []string
	for _, event := range r.start(nil).history().GetEvents() {
		if task := event.GetWorkflowTaskStartedEventAttributes(); task != nil {
			identities = append(identities, task.GetIdentity())
		}
	}
	require.Equal(t, []string{"desk-7"}, identities)

	r.options.Temporal.MaxConcurrentWorkflowTaskPollers = 1
	_, err := worker.New(testserver.Client(t), r.options)
	require.ErrorContains(t, err, "MaxConcurrentWorkflowTaskPollers")
}

func TestSharesAUsersWorker(t *testing.T) {
	t.Parallel()
	r, c := newRig(t, nil), testserver.Client(t)
	own := sdk.New(c, r.options.TaskQueue, worker.TemporalOptions(sdk.Options{}))
	own.RegisterActivityWithOptions(func(context.Context) (string, error) { return "theirs", nil }, activity.RegisterOptions{Name: "greet"})
	own.RegisterWorkflowWithOptions(func(ctx workflow.Context) (said string, err error) {
		ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
		return said, workflow.ExecuteActivity(ctx, "greet").Get(ctx, &said)
	}, workflow.RegisterOptions{Name: "Greeting"})
	r.options.On = own
	w := answersAs(r.worker(whoBook), "ours")
	r.run(w)

	s := r.start(nil)
	for local := 0; local < 2; _, local = s.activities() { // until it has taken the short lane too
		require.Equal(t, `"ours"`, s.who())
	}
	run, err := c.ExecuteWorkflow(r.ctx, temporal.StartWorkflowOptions{TaskQueue: r.options.TaskQueue}, "Greeting")
	require.NoError(t, err)
	var said string
	require.NoError(t, run.Get(r.ctx, &said))
	require.Equal(t, "theirs", said)

	require.NoError(t, w.Load("book", r.parse(whoBook)), "a tool keeps its own name")
	clash := r.parse(`{journeys: {j: {checkpoints: [{id: a, tools: [greet]}]}}, tools: [{id: greet, url: "http://127.0.0.1:1"}]}`)
	require.ErrorContains(t, w.Load("clash", clash), `does not take the tool greet: activity type "greet" is already registered`)
}

func TestWorkerVersioning(t *testing.T) {
	// Deployments are workflows of the system worker, which comes with the UI.
	server, err := devserver.Start(t.Context(), devserver.Options{UI: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Stop()) })
	c, err := temporal.Dial(temporal.Options{HostPort: server.Address(), Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	t.Cleanup(c.Close)

	for behavior, want := range map[workflow.VersioningBehavior]string{
		workflow.VersioningBehaviorUnspecified: `"new"`, workflow.VersioningBehaviorPinned: `"old"`,
	} {
		r := newRig(t, nil)
		r.client, err = client.New(c, client.Options{TaskQueue: r.options.TaskQueue})
		require.NoError(t, err)
		deploy := func(build string) {
			version := sdk.WorkerDeploymentVersion{DeploymentName: r.options.TaskQueue, BuildID: build}
			r.options.Temporal.DeploymentOptions = sdk.DeploymentOptions{UseVersioning: true, Version: version, DefaultVersioningBehavior: behavior}
			w, err := worker.New(c, r.options)
			require.NoError(t, err)
			require.NoError(t, w.Load("book", r.parse(whoBook)))
			r.run(answersAs(w, build))
			deployment := c.WorkerDeploymentClient().GetHandle(version.DeploymentName)
			require.Eventually(t, func() bool {
				_, err := deployment.SetCurrentVersion(r.ctx, temporal.WorkerDeploymentSetCurrentVersionOptions{BuildID: build})
				return err == nil
			}, 30*time.Second, 50*time.Millisecond)
			require.Eventually(t, func() bool { return r.start(nil).who() == `"`+build+`"` }, 30*time.Second, 50*time.Millisecond)
		}
		deploy("old")
		s := r.start(nil)
		deploy("new")
		require.Equal(t, want, s.who())

		run, err := c.DescribeWorkflowExecution(r.ctx, s.ID(), "")
		require.NoError(t, err)
		require.NotEqual(t, enumspb.VERSIONING_BEHAVIOR_UNSPECIFIED, run.GetWorkflowExecutionInfo().GetVersioningInfo().GetBehavior())
	}
}
