package workflows_test

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/playbook"
	"github.com/offstage/offstage/worker"
)

func TestMain(m *testing.M) { testserver.Main(m) }

// shop looks an item up, charges for it once and ships it.
const shop = `
env: {BASE: "${BASE}", TOKEN: "${TOKEN:-stale}"}
journeys:
  shop:
    checkpoints:
      - id: ask
        gate: soft
        slots: {amount: {type: int}, card_number: {}}
        advance_when:
          - {when: ready to pay, to: shop.pay}
          - {when: leaving, to: shop.bye}
      - id: pay
        pipeline: order
        say_verbatim: "Paid {{ slots.amount }}."
        on_failure: shop.ask
        advance_when: [{when: pipeline.ok, judge: expr, to: shop.done}]
      - {id: done, terminal: true, outcome: sold}
      - {id: bye, terminal: true, outcome: left}
tools:
  - {id: look_up, url: "{{ env.BASE }}/item", store_response_as: item}
  - id: charge
    method: POST
    url: "{{ env.BASE }}/charge"
    headers: {Authorization: "Bearer {{ env.TOKEN }}"}
    body: {amount: "{{ slots.amount }}"}
    store_response_as: charge
    run_once: true
  - {id: ship, method: POST, url: "{{ env.BASE }}/ship", store_response_as: shipment}
  - {id: renew, method: POST, url: "{{ env.BASE }}/renew", env_updates: {TOKEN: access_token}}
pipelines:
  - {id: order, steps: [{tool: look_up}, {tool: charge}, {tool: ship}]}
middleware: {on_status: 401, refresh_with: renew}
`

// sharedKey is every rig's at first, since their playbooks have one name and so one salt for once_per.
var sharedKey = worker.NewKey()

// rig is a worker, a client and a backend on a task queue of their own.
type rig struct {
	*testing.T
	ctx      context.Context
	temporal temporal.Client
	client   *client.Client
	options  worker.Options
	worker   *worker.Worker
	book     string
	id       string
	session  *client.Session
	// workerClient is the worker's connection, which a tweak may replace.
	workerClient temporal.Client

	mu       sync.Mutex
	env      map[string]string
	handlers map[string]http.HandlerFunc
	requests map[string][]request
}

type request struct {
	header http.Header
	body   string
}

// newRig starts a worker that has book as "shop". The backend answers {} until told otherwise.
func newRig(t *testing.T, book string, tweaks ...func(*rig)) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{
		T: t, ctx: ctx, temporal: testserver.Client(t), book: book, id: testserver.TaskQueue(t),
		handlers: map[string]http.HandlerFunc{}, requests: map[string][]request{},
	}
	backend := httptest.NewServer(r)
	t.Cleanup(backend.Close)
	r.workerClient = r.temporal
	r.env = map[string]string{"BASE": backend.URL}
	r.options = worker.Options{
		TaskQueue: r.id, Key: sharedKey, Logger: slog.New(slog.DiscardHandler),
		LookupEnv: func(name string) (string, bool) {
			r.mu.Lock()
			defer r.mu.Unlock()
			value, ok := r.env[name]
			return value, ok
		},
	}
	for _, tweak := range tweaks {
		tweak(r)
	}
	r.useClientKey(r.options.Key)
	r.startWorker()
	t.Cleanup(func() { r.worker.Stop() })
	return r
}

func (r *rig) useClientKey(key string) {
	var err error
	r.client, err = client.New(r.temporal, client.Options{TaskQueue: r.options.TaskQueue, Key: key})
	require.NoError(r, err)
	r.session = r.client.Session(r.id)
}

func (r *rig) startWorker() {
	r.Helper()
	r.worker = r.startWorkerOn(r.workerClient)
}

func (r *rig) startWorkerOn(c temporal.Client) *worker.Worker {
	r.Helper()
	w, err := worker.New(c, r.options)
	require.NoError(r, err)
	if r.book != "" {
		p, diagnostics := playbook.Parse("shop.yaml", []byte(r.book))
		require.NoError(r, diagnostics.Err())
		require.NoError(r, w.Load("shop", p))
	}
	require.NoError(r, w.Start())
	return w
}

// restartWorker replaces the worker with one that has never seen the session.
// The SDK's cache belongs to the process, so the test must not be parallel.
func (r *rig) restartWorker() {
	r.Helper()
	r.worker.Stop()
	r.startWorker()
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	r.mu.Lock()
	r.requests[req.URL.Path] = append(r.requests[req.URL.Path], request{req.Header, string(body)})
	handler := r.handlers[req.URL.Path]
	r.mu.Unlock()
	if handler == nil {
		handler = reply(http.StatusOK, "{}")
	}
	handler(w, req)
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func (r *rig) on(path string, handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handlers[path] = handler
}

// hold makes a route wait until release is called.
func (r *rig) hold(path string) (release func()) { return r.holdThen(path, "{}") }

func (r *rig) holdThen(path, body string) (release func()) {
	released := make(chan struct{})
	r.on(path, func(w http.ResponseWriter, req *http.Request) {
		select {
		case <-released:
		case <-r.ctx.Done():
		}
		reply(http.StatusOK, body)(w, req)
	})
	return sync.OnceFunc(func() { close(released) })
}

func (r *rig) seen(path string) []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests[path]
}

func (r *rig) setEnv(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env[name] = value
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	require.Eventually(r, holds, time.Minute, 5*time.Millisecond, what)
}

func (r *rig) awaitRequest(path string) {
	r.Helper()
	r.eventually("a request for "+path, func() bool { return len(r.seen(path)) > 0 })
}

func (r *rig) start() wire.Turn {
	r.Helper()
	turn, err := r.client.Start(r.ctx, r.id, "shop", nil)
	require.NoError(r, err)
	return turn
}

func (r *rig) send(in wire.Input) wire.Turn {
	r.Helper()
	turn, err := r.session.Send(r.ctx, in)
	require.NoError(r, err)
	return turn
}

func (r *rig) signal(in wire.Input) {
	r.Helper()
	_, err := r.session.Signal(r.ctx, in)
	require.NoError(r, err)
}

func (r *rig) await(id string) wire.Turn {
	r.Helper()
	turn, err := r.session.Await(r.ctx, id)
	require.NoError(r, err)
	return turn
}

func (r *rig) state() wire.State {
	r.Helper()
	state, err := r.session.State(r.ctx)
	require.NoError(r, err)
	return state
}

// query returns an answer as it is on the wire.
func (r *rig) query(name string, args ...any) string {
	r.Helper()
	value, err := r.temporal.QueryWorkflow(r.ctx, r.id, "", name, args...)
	require.NoError(r, err)
	var raw json.RawMessage
	require.NoError(r, value.Get(&raw))
	return string(raw)
}

func (r *rig) events(kind wire.EventType) []wire.Event {
	r.Helper()
	var events []wire.Event
	for page, version := (wire.Events{More: true}), 0; page.More; {
		var err error
		page, err = r.session.Events(r.ctx, page.Version)
		require.NoError(r, err)
		for _, e := range page.Events {
			version++
			require.Equal(r, version, e.Version, "events have no gaps")
			if e.Type == kind {
				events = append(events, e)
			}
		}
	}
	return events
}

func (r *rig) history(workflowID, run string) []*historypb.HistoryEvent {
	r.Helper()
	var events []*historypb.HistoryEvent
	for it := r.temporal.GetWorkflowHistory(r.ctx, workflowID, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext(); {
		event, err := it.Next()
		require.NoError(r, err)
		events = append(events, event)
	}
	return events
}

// resetAsTheUIDoes goes back to the first workflow task.
func (r *rig) resetAsTheUIDoes(exclude ...enumspb.ResetReapplyExcludeType) {
	r.Helper()
	for _, event := range r.history(r.id, "") {
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			_, err := r.temporal.ResetWorkflowExecution(r.ctx, &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: "default", WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: r.id},
				WorkflowTaskFinishEventId: event.GetEventId(), RequestId: uuid.NewString(), ResetReapplyExcludeTypes: exclude,
			})
			require.NoError(r, err)
			return
		}
	}
	r.Fatal("no workflow task has completed")
}

func pay(id string, amount int) wire.Input {
	return wire.Input{ID: id, Kind: wire.KindUtterance, Text: "Go ahead.", Verdict: &wire.Verdict{Slots: wire.Values{"amount": amount}, Advance: "shop.pay"}}
}

func chat(id string) wire.Input {
	return wire.Input{ID: id, Kind: wire.KindUtterance, Text: id, Verdict: &wire.Verdict{}}
}

func leave() wire.Input {
	return wire.Input{ID: "leave", Kind: wire.KindUtterance, Text: "Bye.", Verdict: &wire.Verdict{Advance: "shop.bye"}}
}

func toolNames(turn wire.Turn) []string {
	var names []string
	for _, use := range turn.Tools {
		names = append(names, use.Name)
	}
	return names
}
