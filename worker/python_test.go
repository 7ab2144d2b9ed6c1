package worker_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	temporal "go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

func TestASessionThatBeganBeforeThePythonWorkerUsesIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.run(r.worker(`
journeys:
  j:
    checkpoints:
      - {id: a, gate: soft, advance_when: [{when: go, to: j.b}]}
      - {id: b, gate: soft, on_enter: [greet, guess], advance_when: [{when: back, to: j.a}]}
tools:
  - {id: greet, type: python, args: {name: {}}, store_response_as: greeting}
  - {id: guess, type: python}`))
	s := r.start(wire.Values{"name": "Ada"})
	visit := func() wire.Turn {
		defer s.send(judged(wire.Verdict{Advance: "j.a"}))
		return s.send(judged(wire.Verdict{Advance: "j.b"}))
	}
	require.Contains(t, visit().Tools[0].Error, "no function named greet")

	// This stands in for offstage-tools.
	keys, err := seal.ParseKeys(r.options.Key)
	require.NoError(t, err)
	type envelope struct {
		Sealed seal.Box[json.RawMessage] `json:"sealed"`
	}
	c, queue := testserver.Client(t), send.PythonQueue(r.options.TaskQueue)
	python := sdkworker.New(c, queue, sdkworker.Options{DisableWorkflowWorker: true})
	python.RegisterActivityWithOptions(func(_ context.Context, in envelope) (envelope, error) {
		argument, err := in.Sealed.Open(keys)
		return envelope{seal.Seal(keys, json.RawMessage(`{"data": `+string(argument)+`}`))}, err
	}, activity.RegisterOptions{Name: "greet"})
	require.NoError(t, python.Start())
	t.Cleanup(python.Stop)
	catalog := json.RawMessage(`{"tools": {"greet": {}, "guess": {"schema": {"properties": {"name": {"type": "string"}}}}}}`)
	_, err = c.ExecuteWorkflow(r.ctx, temporal.StartWorkflowOptions{ID: wire.TaskIDPrefix + queue, TaskQueue: queue, StartDelay: time.Hour},
		"Catalog", envelope{seal.Seal(keys, catalog)})
	require.NoError(t, err)

	require.Eventually(t, func() bool { return strings.Contains(r.log.String(), "New sessions get what the Python worker has") }, 20*time.Second, 20*time.Millisecond)
	turn := visit()
	require.True(t, turn.Tools[0].OK, turn.Tools[0].Error)
	require.Contains(t, s.data("greeting"), `"args":{"name":"Ada"}`)
	require.Contains(t, s.data("greeting"), `"checkpoint":"j.b"`)
	require.Contains(t, turn.Tools[1].Error, "does not know its arguments")
}
