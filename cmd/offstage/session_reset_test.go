package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/examples/booking"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

var wholeResets = flag.Bool("resets", false, "reset at every workflow task and not every fourth, and clear an outage of 60 calls and not 15")

// fault is how the booking example's backend breaks. With acts, it does the work first.
type fault struct {
	path   string
	status int
	acts   bool
}

var (
	tokensDown   = fault{"/token", 500, false}
	holdsDown    = fault{"/holds", 503, false}
	chargesDown  = fault{"/charges", 503, false}
	bookingsDown = fault{"/booking", 503, false}
	chargeLost   = fault{"/charges", 504, false}
	answerLost   = fault{"/charges", 504, true}
)

// outage is the booking example on a backend that breaks, and whose prices double when it is mended.
type outage struct {
	shell
	*booking.Backend
	sessions *client.Client

	// opening keeps a call's inputs ahead of its hold, however soon that expires.
	opening sync.RWMutex
	mu      sync.Mutex
	fault   fault
	// writes counts those that the backend acted on.
	writes map[string]int
}

func newOutage(t *testing.T, ttl string) *outage {
	o := &outage{shell: newShell(t), Backend: booking.NewBackend(0), writes: map[string]int{}}
	server := httptest.NewServer(o)
	t.Cleanup(server.Close)
	book := strings.Replace(booking.Playbook, "ttl_seconds: 600", "ttl_seconds: "+ttl, 1)
	o.with("BOOKING_URL", server.URL).worker(o.queue + "=" + o.write("booking.yaml", book))
	var err error
	o.sessions, err = client.New(testserver.Client(t), client.Options{TaskQueue: o.queue, Key: o.env[seal.EnvVar]})
	require.NoError(t, err)
	return o
}

func (o *outage) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	o.opening.RLock()
	defer o.opening.RUnlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	broken := o.fault.path != "" && strings.HasSuffix(req.URL.Path, o.fault.path)
	body, _ := io.ReadAll(req.Body)
	if o.fault == (fault{}) {
		body = bytes.Replace(body, []byte(`"party":2`), []byte(`"party":4`), 1)
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	answer := httptest.NewRecorder()
	if !broken || o.fault.acts {
		if o.Backend.ServeHTTP(answer, req); answer.Code < 300 && req.URL.Path != "/token" {
			o.writes[req.Method+" "+req.URL.Path]++
		}
	}
	if broken {
		w.WriteHeader(o.fault.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes())
}

func (o *outage) setFault(f fault) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fault = f
}

// fail plays a call that a fault lets down, and mends the backend.
func (o *outage) fail(id string, f fault) *client.Session {
	o.t.Helper()
	o.setFault(f)
	defer o.setFault(fault{})
	o.opening.Lock()
	_, err := o.sessions.StartWith(o.t.Context(), id, wire.Start{Playbook: o.queue, Session: wire.Session{Caller: id}})
	s := o.sessions.Session(id)
	for _, verdict := range []string{askForTable, agreeToPay} {
		if err == nil {
			_, err = s.Signal(o.t.Context(), wire.Input{Kind: wire.KindUtterance, Text: "Yes.", Verdict: decode[*wire.Verdict](o.t, verdict)})
		}
		if f == holdsDown || f == tokensDown {
			break
		}
	}
	o.opening.Unlock()
	require.NoError(o.t, err)
	_, err = s.Result(o.t.Context())
	require.ErrorIs(o.t, err, client.ErrFailed)
	return s
}

func (o *outage) tasks(id string) (completed []int64) {
	for history := testserver.Client(o.t).GetWorkflowHistory(o.t.Context(), id, "", false, 0); history.HasNext(); {
		event, err := history.Next()
		require.NoError(o.t, err)
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			completed = append(completed, event.GetEventId())
		}
	}
	return completed
}

// followAdvice runs the first command that show gives, for as long as it gives one.
func (o *outage) followAdvice(id string, f fault) {
	o.t.Helper()
	for step := 0; ; step++ {
		shown := o.ok("session", "show", id)
		commands := regexp.MustCompile(`(?m)^  offstage (session .*)$`).FindAllStringSubmatch(shown, -1)
		if len(commands) == 0 {
			return
		}
		require.Less(o.t, step, 3, shown)
		command := commands[0][1]
		if f == chargeLost && strings.Contains(command, "--went-through") {
			command = commands[1][1] // the backend shows that it did not act
		}
		command = strings.Replace(command, "JSON", fmt.Sprintf(`{"id":"C%d"}`, len(o.Ledger())), 1)
		require.NotEqual(o.t, exitUsage, o.start(strings.Fields(command)...).wait(), command)
	}
}

// requireNoHarm checks the backend against calls whose callers each agreed to 20, of which booked got a table.
func (o *outage) requireNoHarm(holds, booked int) {
	o.t.Helper()
	kept := map[string]bool{}
	for _, charge := range o.Ledger() {
		require.Equal(o.t, 20, charge.Amount)
		if !charge.Refunded {
			require.False(o.t, kept[charge.Hold], "%s is charged for twice", charge.Hold)
			kept[charge.Hold] = true
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	require.Equal(o.t, holds, o.writes["POST /holds"])
	require.Len(o.t, kept, booked)
	for hold := range kept {
		require.Equal(o.t, 1, o.writes["PUT /holds/"+hold+"/booking"], hold)
	}
	for write, n := range o.writes {
		require.True(o.t, n == 1 || write == "POST /holds" || write == "POST /charges", "%s was made %d times", write, n)
	}
}

func TestAResetAtAnyWorkflowTaskEndsTheSameWay(t *testing.T) {
	for name, f := range map[string]fault{"token": tokensDown, "hold": holdsDown, "charge": chargesDown, "booking": bookingsDown, "lost charge": chargeLost, "lost answer": answerLost} {
		for _, ttl := range []string{"600", "0.001"} {
			t.Run(name+" ttl "+ttl, func(t *testing.T) {
				o, holds, booked := newOutage(t, ttl), 0, 0
				held := f != tokensDown && f != holdsDown
				// Calls differ in length, as tools become quick.
				stride := 4
				if *wholeResets {
					stride = 1
				}
				for task, last := len(name)%stride, false; !last; task += stride {
					id := fmt.Sprint(o.queue, "-", task)
					s := o.fail(id, f)
					tasks := o.tasks(id)
					last = task >= len(tasks)-1
					_, err := testserver.Client(t).ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
						Namespace: "default", WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: id},
						WorkflowTaskFinishEventId: tasks[min(task, len(tasks)-1)], RequestId: uuid.NewString(), Reason: "from the UI",
					})
					require.NoError(t, err)
					_, err = s.Result(t.Context())
					require.ErrorIs(t, err, client.ErrFailed, "none of these can be finished by a reset alone")

					if f == bookingsDown && ttl == "600" {
						require.ErrorContains(t, err, "charge_deposit has been undone by refund_deposit")
					}
					o.followAdvice(id, f)
					result, err := s.Result(t.Context())
					require.NoError(t, err)
					if held {
						holds++
					}
					want := "handover"
					if held && ttl == "600" {
						want, booked = "booked", booked+1
					}
					require.Equal(t, want, result.Outcome, "after a reset to task %d", task)
					o.requireNoHarm(holds, booked)
				}
			})
		}
	}
}

func TestAnOutageIsClearedInAFewCommands(t *testing.T) {
	o, calls, unknown := newOutage(t, "600"), 15, 2
	if *wholeResets {
		calls, unknown = 60, 8
	}
	// found is what finance finds in the ledger.
	found, holds := map[string][]string{}, 0
	for i := range calls {
		id, f := fmt.Sprint(o.queue, "-", i), []fault{holdsDown, chargesDown, bookingsDown}[i%3]
		if i < unknown {
			f = []fault{chargeLost, answerLost}[i%2]
		}
		o.fail(id, f)
		if found[id] = []string{"--did-not"}; f == answerLost {
			found[id] = []string{"--went-through", "--data", fmt.Sprintf(`{"id": "C%d"}`, len(o.Ledger()))}
		}
		if f != holdsDown {
			holds++
		}
	}
	o.awaitListing(slices.Repeat([]client.Status{client.Failed}, calls), "--failed")
	ours := func(args ...string) []string {
		return slices.Concat([]string{"session"}, args, []string{"--playbook", o.queue})
	}

	stdout, stderr := o.exits(exitOK, ours("list", "--failed", "--limit", "3")...)
	assert.Equal(t, 4, strings.Count(stdout, "\n"))
	assert.Contains(t, stderr, "There are more than these 3")
	assert.Len(t, decode[[]client.Info](t, o.ok(ours("list", "--json", "--caller", o.queue+"-1", "--since", "1h", "--tool", "charge_deposit")...)), 1)
	assert.Empty(t, decode[[]client.Info](t, o.ok(ours("list", "--json", "--since", "2999-01-01")...)))
	o.refuses(exitFailed, "check --query", ours("list", "--query", "Nothing = 1")...)
	o.refuses(exitFailed, "needs `session resolve`", "session", "reset", o.queue+"-0", "--resend", "charge_deposit")
	charged := len(o.Ledger())
	assert.Contains(t, o.ok(ours("reset", "--resend", "charge_deposit", "--dry-run")...), fmt.Sprintf("%d would be taken, and %d left", calls-unknown, unknown))
	require.Len(t, o.Ledger(), charged)

	// One list, a resolve for each unknown, one reset and one dismiss: 11 commands for 8 unknowns.
	listed := decode[[]client.Info](t, o.ok(ours("list", "--unknown", "--json")...))
	require.Len(t, listed, unknown)
	for _, info := range listed {
		assert.Contains(t, o.ok(append([]string{"session", "resolve", info.ID, "charge_deposit"}, found[info.ID]...)...), "ended: booked")
	}
	stdout, _ = o.exits(exitFailed, ours("reset", "--failed", "--resend", "charge_deposit")...)
	assert.Contains(t, stdout, fmt.Sprintf("%d off the failed list", holds-unknown))
	o.awaitListing(slices.Repeat([]client.Status{client.Failed}, calls-holds), "--failed")
	o.ok(ours("dismiss", "--failed", "--reason", "rang them back")...)
	o.awaitListing(nil, "--failed")
	o.requireNoHarm(holds, holds)
}
