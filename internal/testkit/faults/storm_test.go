package faults

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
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
env: {BASE: "${BASE}", TOKEN: stale}
journeys:
  shop:
    checkpoints:
      - {id: ask, advance_when: [{when: ready to pay, to: shop.pay}]}
      - id: pay
        pipeline: order
        on_failure: shop.ask
        advance_when: [{when: pipeline.ok, judge: expr, to: shop.ask}]
tools:
  - {id: look_up, url: "{{ env.BASE }}/item/{{ slots.order }}"}
  - id: charge
    method: POST
    url: "{{ env.BASE }}/charge/{{ slots.order }}"
    headers: {Authorization: "Bearer {{ env.TOKEN }}"}
    store_response_as: charge
    run_once: true
    timeout: 5
  - {id: ship, method: POST, url: "{{ env.BASE }}/ship/{{ slots.order }}"}
  - {id: renew, method: POST, url: "{{ env.BASE }}/renew", env_updates: {TOKEN: token}}
pipelines:
  - id: order
    steps:
      - {tool: look_up, on: {failed: {retry: 3}}}
      - {tool: charge, on: {failed: {retry: 3}}}
      - {tool: ship}
middleware: {on_status: 401, refresh_with: renew}
`

// bank is a backend that is slow, drops connections, and honours no
// Idempotency-Key. Its ledger counts every charge request that reaches it.
type bank struct {
	mu      sync.Mutex
	random  *rand.Rand
	charged map[string]int
	refused map[string]int
	// shipped lists each order's requests by their Idempotency-Key.
	shipped map[string][]string
}

func (b *bank) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	order, isCharge := strings.CutPrefix(req.URL.Path, "/charge/")
	refuse := isCharge && req.Header.Get("Authorization") != "Bearer fresh"
	b.mu.Lock()
	switch {
	case refuse:
		b.refused[order]++
	case isCharge:
		b.charged[order]++
	}
	if order, ok := strings.CutPrefix(req.URL.Path, "/ship/"); ok {
		b.shipped[order] = append(b.shipped[order], req.Header.Get("Idempotency-Key"))
	}
	delay, drop := time.Duration(b.random.ExpFloat64()*float64(60*time.Millisecond)), b.random.IntN(20) == 0
	b.mu.Unlock()

	time.Sleep(delay)
	switch {
	case drop:
		panic(http.ErrAbortHandler)
	case refuse:
		w.WriteHeader(http.StatusUnauthorized)
	default:
		fmt.Fprint(w, `{"token": "fresh"}`)
	}
}

// storm is one run of TestStorm.
type storm struct {
	*cluster
	bank *bank
	done atomic.Int32

	mu     sync.Mutex
	counts map[string]int
}

func (s *storm) count(what string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what] += n
}

func TestStorm(t *testing.T) {
	b := &bank{random: rand.New(rand.NewPCG(*seed, 0)), charged: map[string]int{}, refused: map[string]int{}, shipped: map[string][]string{}}
	backend := httptest.NewServer(b)
	defer backend.Close()
	s := &storm{cluster: newCluster(t, shop, 2, "BASE="+backend.URL), bank: b, counts: map[string]int{}}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute+time.Duration(*sessions)*time.Second)
	defer cancel()

	calls := make([]*call, *sessions)
	callers, callersCtx := errgroup.WithContext(ctx)
	callers.SetLimit(min(40, max(1, *sessions/3)))
	finished := make(chan error)
	go func() {
		for i := range calls {
			calls[i] = &call{storm: s, id: fmt.Sprint("call-", i), random: rand.New(rand.NewPCG(*seed, uint64(i+2)))}
			callers.Go(func() error { return calls[i].play(callersCtx) })
		}
		finished <- callers.Wait()
	}()
	require.NoError(t, s.rage(finished))

	for _, c := range calls {
		c.verify(ctx)
	}
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%6d %s", s.counts[what], what)
	}
	for _, what := range []string{"DUPLICATE run_once requests", "DUPLICATE plain POSTs", "LOST inputs", "inputs applied TWICE", "inputs OUT OF ORDER", "charges CLAIMED but not made"} {
		require.Zero(t, s.counts[what], what)
	}
	for _, what := range []string{"charges", "plain POSTs", "resets", "server kills", "worker kills", "worker stops", "cuts of all connections"} {
		require.Positive(t, s.counts[what], what)
	}
}

// rage injects a fault each time a few more calls have finished, so that faults
// land on calls in flight however fast the machine is.
func (s *storm) rage(finished <-chan error) error {
	random := rand.New(rand.NewPCG(*seed, 1))
	faults := []func(){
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
			s.relay.cut()
		},
	}
	every := int32(min(12, max(1, *sessions/8)))
	for n, due := 0, int32(1); ; {
		select {
		case err := <-finished:
			return err
		case <-time.After(time.Duration(random.IntN(50)) * time.Millisecond):
		}
		if s.done.Load() < due {
			continue
		}
		if n%len(faults) == 0 {
			random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		faults[n%len(faults)]()
		n, due = n+1, due+every
	}
}

func (s *storm) replaceWorker(what string, i int, how syscall.Signal) {
	s.count(what, 1)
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
}

func (c *call) play(ctx context.Context) error {
	defer c.done.Add(1)
	if _, err := c.client.Start(ctx, c.id, "shop", wire.Values{"order": c.id}); err != nil {
		return err
	}
	for i := range 6 {
		in := wire.Input{ID: fmt.Sprint("input ", i), Text: fmt.Sprint("input ", i), Kind: wire.KindUtterance, Verdict: &wire.Verdict{}}
		if i == 1 || i == 4 {
			in.Verdict.Advance = "shop.pay"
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
	_, err := session.Send(ctx, wire.Input{ID: "last", Kind: wire.KindSilence})
	require.NoError(c, err)
	heard := heardBy(ctx, c, session)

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
	c.bank.mu.Lock()
	charged, refused, shipped := c.bank.charged[c.id], c.bank.refused[c.id], slices.Sorted(slices.Values(c.bank.shipped[c.id]))
	c.bank.mu.Unlock()
	c.count("sessions", 1)
	c.count("charges", charged)
	c.count("DUPLICATE run_once requests", max(0, charged-1)+max(0, refused-1))
	if !c.wasReset { // which sends them again
		c.count("plain POSTs", len(shipped))
		c.count("DUPLICATE plain POSTs", len(shipped)-len(slices.Compact(shipped)))
	}
	switch result := state.Results["charge"]; {
	case result.OK && charged == 0:
		c.count("charges CLAIMED but not made", 1)
	case result.Unknown:
		c.count("charges with an unknown outcome", 1)
	}
}

func heardBy(ctx context.Context, t testing.TB, session *client.Session) (heard []string) {
	for event, err := range session.AllEvents(ctx, 0) {
		require.NoError(t, err)
		if event.Type == wire.EventUtterance {
			heard = append(heard, event.Text)
		}
	}
	return heard
}
