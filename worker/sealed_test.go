package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/internal/visibility"
)

func TestATaskIsSealedForAWorkerThatHasTheKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	keys, err := seal.ParseKeys(r.options.Key)
	require.NoError(t, err)
	type envelope struct {
		Sealed seal.Box[json.RawMessage] `json:"sealed"`
	}
	c, queue := testserver.Client(t), testserver.TaskQueue(t)
	w := sdkworker.New(c, queue, sdkworker.Options{DisableWorkflowWorker: true, Identity: "scorer offstage-key:" + keys.ID()})
	w.RegisterActivityWithOptions(func(_ context.Context, in envelope) (envelope, error) {
		argument, err := in.Sealed.Open(keys)
		answer := `{"data": ` + string(argument) + `}`
		if string(argument) == `{"args":{},"slots":{"name":"Zephyrine"},"results":{}}` {
			answer = `{"error": {"type": "http_404", "message": "no Zephyrine"}}`
		}
		return envelope{seal.Seal(keys, json.RawMessage(answer))}, err
	}, activity.RegisterOptions{Name: "score"})
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	r.run(r.worker(fmt.Sprintf("journeys: {j: {checkpoints: [{id: a, tools: [score]}]}}\ntools: [{id: score, type: function, task_queue: %s}]", queue)))

	s := r.start(wire.Values{"name": "Zephyrine"})
	refused := only(t, s.call("score", nil))
	require.Equal(t, "no Zephyrine", refused.Error)
	require.EqualValues(t, 404, refused.Status)
	require.True(t, only(t, s.call("score", wire.Values{"street": "Quillfeather"})).OK)
	require.Contains(t, s.data("score"), `"args":{"street":"Quillfeather"}`)

	stored := map[string]string{}
	require.Eventually(t, func() bool {
		for run := range visibility.List(r.ctx, c, "TemporalNamespaceDivision = 'OffstageTask' AND TaskQueue = '"+r.options.TaskQueue+"'") {
			id := run.GetExecution().GetWorkflowId()
			for history := c.GetWorkflowHistory(r.ctx, id, "", false, 0); history.HasNext(); {
				stored[id] += fmt.Sprint(history.Next())
			}
		}
		return len(stored) == 2
	}, time.Minute, 10*time.Millisecond)
	require.Contains(t, fmt.Sprint(stored), "ACTIVITY_TASK_COMPLETED")
	require.NotRegexp(t, "Zephyrine|Quillfeather", fmt.Sprint(stored, s.history()))
}

func TestAnAnswerIsSealedOnlyIfItsRequestWas(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.run(r.worker(`
journeys: {j: {checkpoints: [{id: a, slots: {name: {}}, advance_when: [{when: done, to: j.b}]}, {id: b, terminal: true, say_verbatim: "Bye {{ slots.name }}."}]}}
policies: {linger: 0}`))
	c, bye := testserver.Client(t), judged(wire.Verdict{Advance: "j.b"})
	bye.ID = "bye"
	plainly := func(id string) (turn wire.Turn, result wire.Result) {
		update, err := c.UpdateWorkflow(r.ctx, temporal.UpdateWorkflowOptions{
			WorkflowID: id, UpdateID: bye.ID, UpdateName: wire.InputName, Args: []any{bye}, WaitForStage: temporal.WorkflowUpdateStageCompleted,
		})
		require.NoError(t, err)
		require.NoError(t, update.Get(r.ctx, &turn))
		require.NoError(t, c.GetWorkflow(r.ctx, id, "").Get(r.ctx, &result))
		return turn, result
	}

	plain := testserver.TaskQueue(t)
	_, err := c.ExecuteWorkflow(r.ctx, temporal.StartWorkflowOptions{ID: plain, TaskQueue: r.options.TaskQueue}, wire.WorkflowType,
		wire.Start{Playbook: "book", Slots: wire.Values{"name": "Ada"}})
	require.NoError(t, err)
	turn, result := plainly(plain)
	require.Equal(t, []string{"Bye Ada."}, turn.Say)
	require.Equal(t, wire.Result{Outcome: result.Outcome, Checkpoint: "j.b", Turns: 1, Slots: map[string]any{"name": "Ada"}}, result)

	s := r.start(wire.Values{"name": "Ada"})
	turn, result = plainly(s.ID())
	require.Equal(t, []string{"Bye Ada."}, turn.Say)
	require.Equal(t, "j.b", result.Checkpoint)
	require.Empty(t, result.Slots)

	// A client with another key asks a worker for what it cannot open.
	s = r.start(wire.Values{"name": "Ada"})
	_, err = s.Send(r.ctx, bye)
	require.NoError(t, err)
	other, err := client.New(c, client.Options{Key: seal.NewKey()})
	require.NoError(t, err)
	turn, err = other.Session(s.ID()).Send(r.ctx, bye)
	require.NoError(t, err)
	require.Equal(t, []string{"Bye Ada."}, turn.Say)
	result, err = other.Session(s.ID()).Result(r.ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]any{"name": "Ada"}, result.Slots)
}
