package replay_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/cli/replay"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

const order = `
env: {BASE: "%s"}
journeys:
  order:
    checkpoints:
      - {id: ask, slots: {pin: {}}, advance_when: [{when: ready, to: order.place}]}
      - id: place
        pipeline: place
        say_verbatim: Ordered.
        on_failure: order.sorry
        advance_when: [{when: pipeline.ok, judge: expr, to: order.done}]
      - {id: done, terminal: true, outcome: ordered}
      - {id: sorry, terminal: true, outcome: failed}
tools: [{id: place_order, method: POST, url: "{{ env.BASE }}/orders"}]
pipelines: [{id: place, steps: [{tool: place_order}]}]
`

var placeOrder = wire.Input{
	ID: "yes", Kind: wire.KindUtterance, Text: "Go ahead with marker-4711.",
	Verdict: &wire.Verdict{Advance: "order.place", Slots: wire.Values{"pin": "marker-4711"}},
}

// call is a started session with a backend of its own.
type call struct {
	*client.Session
	ctx      context.Context
	keys     *seal.Keys
	requests atomic.Int64
	broken   atomic.Bool
}

func start(t *testing.T) *call {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	c := &call{ctx: ctx}
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if c.requests.Add(1); c.broken.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(backend.Close)

	key, queue := worker.NewKey(), testserver.TaskQueue(t)
	p, diagnostics := playbook.Parse("order.yaml", fmt.Appendf(nil, order, backend.URL))
	require.NoError(t, diagnostics.Err())
	w, err := worker.New(testserver.Client(t), worker.Options{TaskQueue: queue, Key: key})
	require.NoError(t, err)
	require.NoError(t, w.Load("order", p))
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)

	sessions, err := client.New(testserver.Client(t), client.Options{TaskQueue: queue, Key: key})
	require.NoError(t, err)
	_, err = sessions.Start(ctx, queue, "order", nil)
	require.NoError(t, err)
	c.Session = sessions.Session(queue)
	c.keys, err = seal.ParseKeys(key)
	require.NoError(t, err)
	return c
}

func (c *call) send(t *testing.T, in wire.Input) wire.Turn {
	turn, err := c.Send(c.ctx, in)
	require.NoError(t, err)
	return turn
}

// closed waits for the session to close, and returns its runs.
func (c *call) closed(t *testing.T) []*historypb.History {
	_, _ = c.Result(c.ctx) // each test checks how it closed
	runs, err := replay.Fetch(c.ctx, testserver.Client(t), c.ID())
	require.NoError(t, err)
	return runs
}

func TestDownloadedHistory(t *testing.T) {
	c := start(t)
	live := c.send(t, placeOrder)
	data, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(c.closed(t)[0])
	require.NoError(t, err)
	read := func(t *testing.T, data []byte) *historypb.History {
		history, err := replay.Read(bytes.NewReader(data))
		require.NoError(t, err)
		return history
	}

	t.Run("gives the same turns and calls nothing", func(t *testing.T) {
		got, err := replay.Run(c.keys, read(t, data))
		require.NoError(t, err)
		require.Equal(t, "order", got.Playbook)
		require.Equal(t, "Completed", got.Status)
		require.Len(t, got.Turns, 2)
		require.Equal(t, live, got.Turns[1].Turn)
		require.Equal(t, "Go ahead with ***.", got.Turns[1].Input.Text)
		require.EqualValues(t, 1, c.requests.Load())

		printed, err := json.Marshal(got)
		require.NoError(t, err)
		require.NotContains(t, string(printed), "marker-4711")
	})
	t.Run("needs the key", func(t *testing.T) {
		other, err := seal.ParseKeys(seal.NewKey())
		require.NoError(t, err)
		_, err = replay.Run(other, read(t, data))
		require.ErrorIs(t, err, seal.ErrWrongKey)
		require.ErrorContains(t, err, "sealed under key "+c.keys.String())
	})
	t.Run("fails if the build would do something else", func(t *testing.T) {
		_, err := replay.Run(c.keys, read(t, bytes.ReplaceAll(data, []byte(`"place_order"`), []byte(`"cancel_order"`))))
		require.ErrorIs(t, err, replay.ErrDiverged)
	})
	t.Run("must be a session's", func(t *testing.T) {
		_, err := replay.Run(c.keys, read(t, bytes.ReplaceAll(data, []byte(wire.WorkflowType), []byte("Payroll"))))
		require.ErrorContains(t, err, `"Payroll" workflow`)
	})
}

func TestOpenSession(t *testing.T) {
	c := start(t)
	runs, err := replay.Fetch(c.ctx, testserver.Client(t), c.ID())
	require.NoError(t, err)
	got, err := replay.Run(c.keys, runs...)
	require.NoError(t, err)
	require.Equal(t, "Running", got.Status)
	require.Len(t, got.Turns, 1)
}

func TestAcrossRunsAndAReset(t *testing.T) {
	const notes = 505 // more than one run takes
	c := start(t)
	for i := range notes {
		c.send(t, wire.Input{Kind: wire.KindNote, Text: fmt.Sprint(i)})
	}
	c.broken.Store(true)
	c.send(t, placeOrder)
	got, err := replay.Run(c.keys, c.closed(t)...)
	require.NoError(t, err)
	require.Equal(t, "Failed", got.Status)
	require.Contains(t, got.Failure, "place_order")

	c.broken.Store(false)
	_, err = c.Reset(c.ctx, client.ResetOptions{})
	require.NoError(t, err)
	runs := c.closed(t)
	got, err = replay.Run(c.keys, runs...)
	require.NoError(t, err)
	require.Equal(t, 2, got.Runs)
	require.False(t, got.Partial)
	require.Equal(t, "Completed", got.Status)
	require.Len(t, got.Turns, notes+2)
	for i, turn := range got.Turns {
		require.Equal(t, i == notes+1, turn.Reset, "turn %d", i)
	}
	require.EqualValues(t, "ordered", got.Turns[notes+1].Turn.Outcome)

	got, err = replay.Run(c.keys, runs[1])
	require.NoError(t, err)
	require.True(t, got.Partial)
}

func TestReadRefusesOtherFiles(t *testing.T) {
	for text, want := range map[string]string{
		"journeys: {}":   "not a Temporal history in JSON",
		`{"events": []}`: "begin with WorkflowExecutionStarted",
		`{"events": [{"workflowExecutionStartedEventAttributes": {"input": {"payloads": [{"data": {"playbook": "order"}}]}}}]}`: `as "Encoded"`,
	} {
		_, err := replay.Read(strings.NewReader(text))
		require.ErrorContains(t, err, want)
	}
}
