package worker_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// rig is a task queue with a client, and the workers that a test puts on it.
type rig struct {
	*testing.T
	ctx     context.Context
	options worker.Options
	client  *client.Client
	log     syncBuffer
}

type syncBuffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}

func newRig(t *testing.T, env map[string]string) *rig {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx}
	r.options = worker.Options{
		TaskQueue: testserver.TaskQueue(t), Key: worker.NewKey(), Logger: slog.New(slog.NewTextHandler(&r.log, nil)),
		LookupEnv: func(name string) (string, bool) { value, ok := env[name]; return value, ok },
	}
	var err error
	r.client, err = client.New(testserver.Client(t), client.Options{TaskQueue: r.options.TaskQueue, Key: r.options.Key})
	require.NoError(t, err)
	return r
}

func (r *rig) parse(book string) *playbook.Playbook {
	r.Helper()
	p, diagnostics := playbook.Parse("book.yaml", []byte(book))
	require.NoError(r, diagnostics.Err())
	return p
}

// worker returns one that has loaded book and not yet started.
func (r *rig) worker(book string) *worker.Worker {
	r.Helper()
	w, err := worker.New(testserver.Client(r), r.options)
	require.NoError(r, err)
	require.NoError(r, w.Load("book", r.parse(book)))
	return w
}

func (r *rig) run(w *worker.Worker) (stop func()) {
	r.Helper()
	require.NoError(r, w.Start())
	stop = sync.OnceFunc(w.Stop)
	r.Cleanup(stop)
	return stop
}

type session struct {
	*client.Session
	r       *rig
	opening wire.Turn
}

func (r *rig) start(slots wire.Values) session {
	r.Helper()
	id := testserver.TaskQueue(r)
	turn, err := r.client.Start(r.ctx, id, "book", slots)
	require.NoError(r, err)
	return session{r.client.Session(id), r, turn}
}

func (s session) send(in wire.Input) wire.Turn {
	s.r.Helper()
	turn, err := s.Send(s.r.ctx, in)
	require.NoError(s.r, err)
	return turn
}

func judged(v wire.Verdict) wire.Input {
	return wire.Input{Kind: wire.KindUtterance, Text: "Please do.", Verdict: &v}
}

// call has the verdict pick a tool.
func (s session) call(tool string, args wire.Values) wire.Turn {
	s.r.Helper()
	return s.send(judged(wire.Verdict{Call: &wire.Call{Tool: tool, Args: args}}))
}

func (s session) data(key string) string {
	s.r.Helper()
	state, err := s.State(s.r.ctx)
	require.NoError(s.r, err)
	data, err := json.Marshal(state.Results[key].Data)
	require.NoError(s.r, err)
	return string(data)
}

func (s session) history() *historypb.History {
	s.r.Helper()
	var history historypb.History
	for it := testserver.Client(s.r).GetWorkflowHistory(s.r.ctx, s.ID(), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext(); {
		event, err := it.Next()
		require.NoError(s.r, err)
		history.Events = append(history.Events, event)
	}
	return &history
}

// only returns a turn's one attempt.
func only(t *testing.T, turn wire.Turn) wire.ToolUse {
	t.Helper()
	require.Len(t, turn.Tools, 1, turn.ToolsUsed())
	return turn.Tools[0]
}
