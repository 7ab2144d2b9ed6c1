package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

var (
	sessions = flag.Int("sessions", 60, "how many sessions the storm runs")
	seed     = flag.Uint64("seed", 1, "the seed of the storm's choices")
)

// shop returns to ask after each order, so a caller can try to pay again.
const shop = `
env: {BASE: "${BASE}", TOKEN: stale, WORKER: "${WORKER}"}
journeys:
  shop:
    checkpoints:
      - {id: ask, advance_when: [{when: ready to pay, to: shop.pay}, {when: wants a gift, to: shop.gift}]}
      - {id: gift, pipeline: gift, auto: true, advance_when: [{when: always, to: shop.ask}]}
      - id: pay
        pipeline: order
        on_failure: shop.ask
        advance_when: [{when: pipeline.ok, judge: expr, to: shop.ask}]
tools:
  - {id: look_up, url: "{{ env.BASE }}/item/{{ slots.order }}"}
  - id: charge
    method: POST
    url: "{{ env.BASE }}/charge/{{ slots.order }}"
    headers: {Authorization: "Bearer {{ env.TOKEN }}", X-Worker: "{{ env.WORKER }}"}
    store_response_as: charge
    run_once: true
    timeout: 5
  - {id: ship, method: POST, url: "{{ env.BASE }}/ship/{{ slots.order }}", headers: {X-Worker: "{{ env.WORKER }}"}}
  - {id: renew, method: POST, url: "{{ env.BASE }}/renew", env_updates: {TOKEN: token}}
  - {id: in_stock, url: "{{ env.BASE }}/stock/{{ slots.order }}"}
  - {id: voucher, method: POST, url: "{{ env.BASE }}/voucher/{{ slots.order }}", run_once: true, timeout: 5}
  - {id: wrap, method: POST, url: "{{ env.BASE }}/wrap/{{ slots.order }}"}
  - {id: report, method: POST, url: "{{ env.BASE }}/report/{{ slots.order }}", body: {outcome: "{{ session.outcome }}"}}
handlers: [{id: crm, on: session.end, pipeline: crm}]
pipelines:
  - id: gift
    background: true
    steps: [{tool: in_stock, on: {failed: {retry: 3}}}, {tool: voucher}, {tool: wrap}]
  - {id: crm, steps: [{tool: report}]}
  - id: order
    steps:
      - {tool: look_up, on: {failed: {retry: 3}}}
      - {tool: charge, on: {failed: {retry: 3}}}
      - {tool: ship}
middleware: {on_status: 401, refresh_with: renew}
`

// storm is one run of TestStorm.
type storm struct {
	*cluster
	bank *bank
	done atomic.Int32
	// weathered is closed once each kind of fault has been injected.
	weathered chan struct{}
	// killed and paused hold when that was done to each worker, by its name.
	killed, paused map[string][]time.Time

	mu     sync.Mutex
	counts map[string]int
}

func (s *storm) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func TestStorm(t *testing.T) {
	t.Parallel()
	b := &bank{random: rand.New(rand.NewPCG(*seed, 0)), ledger: map[string][]entry{}}
	backend := httptest.NewServer(b)
	defer backend.Close()
	s := &storm{
		cluster: newCluster(t, shop, 2, "BASE="+backend.URL), bank: b, counts: map[string]int{},
		weathered: make(chan struct{}), killed: map[string][]time.Time{}, paused: map[string][]time.Time{},
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute+time.Duration(*sessions)*2*time.Second)
	defer cancel()

	calls := make([]*call, *sessions)
	callers, callersCtx := errgroup.WithContext(ctx)
	callers.SetLimit(min(40, max(1, *sessions/3)))
	finished := make(chan error)
	go func() {
		for i := range calls {
			if i == max(faultKinds*faultEvery(), len(calls)*5/6) {
				<-s.weathered
			}
			calls[i] = &call{storm: s, id: fmt.Sprint("call-", i), random: rand.New(rand.NewPCG(*seed, uint64(i+2)))}
			callers.Go(func() error { return calls[i].play(callersCtx) })
		}
		finished <- callers.Wait()
	}()
	require.NoError(t, s.rage(finished))
	for i := range s.workers { // so that whatever they still hold has left, or never will
		stop(s.workers[i], syscall.SIGTERM)
		s.links[i].roundTrip.Store(0)
		s.startWorker(i)
	}

	for _, c := range calls {
		c.verify(ctx)
	}
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%6d %s", s.counts[what], what)
	}
	for _, what := range []string{"DUPLICATE run_once requests", "DUPLICATE plain POSTs", "LOST inputs", "inputs applied TWICE", "inputs OUT OF ORDER", "charges CLAIMED but not made", "writes AFTER their session closed", "DUPLICATE background writes", "LOST background pipelines", "LOST background writes"} {
		require.Zero(t, s.counts[what], what)
	}
	for _, what := range []string{"charges", "plain POSTs", "background writes: voucher", "background writes: wrap", "background writes: report", "resets", "server kills", "worker kills", "worker stops", "worker pauses", "server pauses", "cuts of all connections"} {
		require.Positive(t, s.counts[what], what)
	}
}

const faultKinds = 7

// faultEvery is how many calls finish between two faults.
func faultEvery() int { return min(12, max(1, *sessions/(faultKinds+1))) }

// rage injects a fault each time a few more calls have finished, so that faults
// land on calls in flight however fast the machine is.
func (s *storm) rage(finished <-chan error) error {
	random := rand.New(rand.NewPCG(*seed, 1))
	between := func(least, most time.Duration) time.Duration {
		return least + time.Duration(random.Int64N(int64(most-least)))
	}
	// A short storm cannot afford the longest pauses. A worker's still outlasts its calls.
	longest := min(10*time.Second, 2*time.Second+time.Duration(*sessions)*10*time.Millisecond)
	pause := func(what string, cmd *exec.Cmd, d time.Duration) {
		s.count(what, 1)
		defer freeze(cmd)()
		time.Sleep(d)
	}
	faults := [faultKinds]func(){
		func() { pause("server pauses", s.server, between(time.Second, longest)) },
		func() {
			i := random.IntN(2)
			s.paused[s.names[i]] = append(s.paused[s.names[i]], time.Now())
			pause("worker pauses", s.workers[i], 4*time.Second+between(0, longest))
		},
		func() {
			s.count("server kills", 1)
			stop(s.server, syscall.SIGKILL)
			s.startServer()
		},
		func() { s.replaceWorker("worker kills", random.IntN(2), syscall.SIGKILL) },
		func() { s.replaceWorker("worker kills", random.IntN(2), syscall.SIGKILL) },
		func() { s.replaceWorker("worker stops", random.IntN(2), syscall.SIGTERM) },
		func() {
			s.count("cuts of all connections", 1)
			for _, link := range s.links {
				link.cut()
			}
		},
	}
	for n, due := 0, int32(1); ; {
		select {
		case err := <-finished:
			return err
		case <-time.After(time.Duration(random.IntN(50)) * time.Millisecond):
		}
		if s.done.Load() < due {
			continue
		}
		// One worker is always far from the server, and the other half the time.
		for i, link := range s.links[:2] {
			link.roundTrip.Store(int64(between(20*time.Millisecond, 50*time.Millisecond)) * int64(max(1-i, random.IntN(2))))
		}
		if n%len(faults) == 0 {
			random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		faults[n%len(faults)]()
		if n, due = n+1, due+int32(faultEvery()); n == faultKinds {
			close(s.weathered)
		}
	}
}

func (s *storm) replaceWorker(what string, i int, how syscall.Signal) {
	s.count(what, 1)
	if how == syscall.SIGKILL {
		s.killed[s.names[i]] = []time.Time{time.Now()}
	}
	stop(s.workers[i], how)
	s.startWorker(i)
}

// call is one caller.
type call struct {
	*storm
	id     string
	random *rand.Rand
	// acknowledged lists the inputs that the session has accepted, by id and text.
	acknowledged []wire.Input
	wasReset     bool
	// giftAt is the input that starts the background pipeline.
	giftAt int
}

func (c *call) play(ctx context.Context) error {
	defer c.done.Add(1)
	if _, err := c.client.Start(ctx, c.id, "shop", wire.Values{"order": c.id}); err != nil {
		return err
	}
	c.giftAt = []int{0, 3, 5}[c.random.IntN(3)] // beside a payment, or the end of the call
	for i := range 6 {
		in := wire.Input{ID: fmt.Sprint("input ", i), Text: fmt.Sprint("input ", i), Kind: wire.KindUtterance, Verdict: &wire.Verdict{}}
		switch i {
		case 1, 4:
			in.Verdict.Advance = "shop.pay"
		case c.giftAt:
			in.Verdict.Advance = "shop.gift"
		}
		if err := c.give(ctx, in); err != nil {
			return err
		}
		c.acknowledged = append(c.acknowledged, in)
		if c.random.IntN(4) == 0 {
			c.count("repeated inputs", 1)
			if err := c.give(ctx, c.acknowledged[c.random.IntN(len(c.acknowledged))]); err != nil {
				return err
			}
		}
		if c.random.IntN(12) == 0 {
			c.reset(ctx)
		}
	}
	session := c.client.Session(c.id)
	if _, err := session.Send(ctx, wire.Input{ID: "last", Kind: wire.KindSilence}); err != nil {
		return err
	}
	if _, err := session.Signal(ctx, wire.Input{ID: "end", Kind: wire.KindEnd}); err != nil && !errors.Is(err, client.ErrEnded) {
		return err
	}
	if _, err := session.Result(ctx); !errors.Is(err, client.ErrFailed) {
		return err
	}
	return nil
}

func (c *call) give(ctx context.Context, in wire.Input) (err error) {
	if session := c.client.Session(c.id); c.random.IntN(2) == 0 {
		_, err = session.Signal(ctx, in)
	} else {
		_, err = session.Send(ctx, in)
	}
	return err
}

// reset does what an operator can in the UI, to a workflow task picked at
// random. The storm may defeat it, which is no matter.
func (c *call) reset(ctx context.Context) {
	var tasks []int64
	for it := c.temporal.GetWorkflowHistory(ctx, c.id, "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); it.HasNext(); {
		event, err := it.Next()
		if err != nil {
			return
		}
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			tasks = append(tasks, event.GetEventId())
		}
	}
	if len(tasks) == 0 {
		return
	}
	c.wasReset = true
	_, err := c.temporal.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: "default", WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: c.id},
		WorkflowTaskFinishEventId: tasks[c.random.IntN(len(tasks))], RequestId: uuid.NewString(),
	})
	if err == nil {
		c.count("resets", 1)
	}
}

// verify compares what the session did with what it acknowledged, and with the ledger.
func (c *call) verify(ctx context.Context) {
	session := c.client.Session(c.id)
	events := eventsOf(ctx, c, session)
	heard := utterances(events)

	var want []string
	for _, in := range c.acknowledged {
		want = append(want, in.Text)
		times := len(slices.DeleteFunc(slices.Clone(heard), func(text string) bool { return text != in.Text }))
		c.count("acknowledged inputs", 1)
		c.count("LOST inputs", max(0, 1-times))
		c.count("inputs applied TWICE", max(0, times-1))
	}
	// After a reset, Temporal hands over signals and updates with no order between them.
	if !c.wasReset && !slices.Equal(want, heard) {
		c.count("inputs OUT OF ORDER", 1)
	}

	state, err := session.State(ctx)
	require.NoError(c, err)
	run, err := c.temporal.DescribeWorkflowExecution(ctx, c.id, "")
	require.NoError(c, err)
	closed := run.GetWorkflowExecutionInfo().GetCloseTime().AsTime()
	charges, ships := c.bank.requests("charge", c.id), c.bank.requests("ship", c.id)
	refused := tally(charges, func(e entry) bool { return e.refused })
	charged := len(charges) - refused
	c.count("sessions", 1)
	c.count("charges", charged)
	c.count("DUPLICATE run_once requests", max(0, charged-1)+max(0, refused-1))
	c.count("writes AFTER their session closed", tally(slices.Concat(charges, ships), func(e entry) bool { return e.at.After(closed) }))
	if state.Results["charge"].OK && charged == 0 {
		c.count("charges CLAIMED but not made", 1)
	}
	if state.Results["charge"].Unknown {
		c.explain("charge", 1, 1-charged, charges, closed)
	}
	c.verifyBackground(events, state, closed)
	c.count("late answers recorded", tally(events, func(e wire.Event) bool { return strings.Contains(e.Detail, "given up as unknown") }))
	if c.wasReset { // which sends plain POSTs again
		return
	}
	keys := map[string]bool{}
	for _, e := range ships {
		keys[e.key] = true
	}
	c.count("plain POSTs", len(ships))
	c.count("DUPLICATE plain POSTs", len(ships)-len(keys))
	results := slices.DeleteFunc(events, func(e wire.Event) bool { return e.Type != wire.EventToolResult || e.Tool != "ship" })
	c.explain("ship", tally(results, func(e wire.Event) bool { return e.Unknown }), len(results)-len(ships), ships, closed)
}

// verifyBackground checks the background pipeline and the end handler, whether or not the session was reset.
func (c *call) verifyBackground(events []wire.Event, state wire.State, closed time.Time) {
	for _, pipeline := range []string{"gift", "crm"} {
		became := func(kinds ...string) int {
			return tally(events, func(e wire.Event) bool {
				return e.Type == wire.EventBackground && e.Name == pipeline && slices.Contains(kinds, e.Kind)
			})
		}
		if became(wire.BackgroundStarted) != 1 || became(wire.BackgroundOK, wire.BackgroundFailed) != 1 {
			c.count("LOST background pipelines", 1)
			c.Logf("%s in %s: %+v", pipeline, c.id, events)
		}
		failed := slices.ContainsFunc(state.Failures, func(f wire.Failure) bool { return strings.HasPrefix(f.Message, "pipeline "+pipeline) })
		if became(wire.BackgroundFailed) > 0 && !failed {
			c.count("LOST background pipelines", 1) // no operator would hear of it
		}
	}
	for _, tool := range []string{"voucher", "wrap", "report"} {
		requests := c.bank.requests(tool, c.id)
		succeeded := tally(events, func(e wire.Event) bool { return e.Type == wire.EventToolResult && e.Tool == tool && *e.OK })
		c.count("background writes: "+tool, len(requests))
		c.count("DUPLICATE background writes", max(0, len(requests)-1))
		c.count("LOST background writes", max(0, succeeded-len(requests)))
		c.count("writes AFTER their session closed", tally(requests, func(e entry) bool { return e.at.After(closed) }))
	}
}

// explain counts the unknown outcomes of a session's calls of one tool by their causes.
// One is false if the backend answered a worker that lived on.
func (c *call) explain(tool string, unknown, unsent int, requests []entry, closed time.Time) {
	befell := func(times map[string][]time.Time) int {
		return tally(requests, func(e entry) bool {
			return !e.spoiled && slices.ContainsFunc(times[e.worker], func(at time.Time) bool { return at.After(e.at.Add(-time.Second)) && at.Before(closed) })
		})
	}
	for _, cause := range []struct {
		name string
		most int
	}{
		{"the backend lost the answer", tally(requests, func(e entry) bool { return e.spoiled })},
		{"it never left", unsent},
		{"its worker was killed", befell(c.killed)},
		{"FALSE, its worker was paused", befell(c.paused)},
		{"FALSE, its worker was running", unknown},
	} {
		n := min(unknown, max(0, cause.most))
		if unknown -= n; n > 0 && strings.HasSuffix(cause.name, "running") {
			c.Logf("%s in %s: %+v", tool, c.id, requests)
		}
		c.count("unknown outcomes: "+cause.name, n)
	}
}

func eventsOf(ctx context.Context, t testing.TB, session *client.Session) (events []wire.Event) {
	for event, err := range session.AllEvents(ctx, 0) {
		require.NoError(t, err)
		events = append(events, event)
	}
	return events
}

func utterances(events []wire.Event) (heard []string) {
	for _, event := range events {
		if event.Type == wire.EventUtterance {
			heard = append(heard, event.Text)
		}
	}
	return heard
}
