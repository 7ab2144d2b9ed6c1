package workflows_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

func (r *rig) runs() int {
	n := 1
	for run := ""; ; n++ {
		if run = r.history(r.id, run)[0].GetWorkflowExecutionStartedEventAttributes().GetContinuedExecutionRunId(); run == "" {
			return n
		}
	}
}

func TestContinueAsNewLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	opening := r.start()
	r.send(pay("pay", 5))

	const senders, each = 4, 200
	var wg sync.WaitGroup
	for sender := range senders {
		wg.Go(func() {
			for i := range each {
				var err error
				in := chat(fmt.Sprintf("s%d n%03d", sender, i))
				if sender == 0 {
					_, err = r.session.Signal(r.ctx, in)
				} else {
					_, err = r.session.Send(r.ctx, in)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	recent := r.send(chat("recent"))
	require.Greater(t, r.runs(), 1)

	last := map[string]string{}
	heard := r.events(wire.EventUtterance)
	require.Len(t, heard, senders*each+2)
	for _, e := range heard[1 : len(heard)-1] {
		sender, n, _ := strings.Cut(e.Text, " ")
		require.Greater(t, n, last[sender], "each sender's inputs are applied once, in order")
		last[sender] = n
	}

	require.True(t, r.send(pay("pay", 5)).Forgotten, "an old id is still a repeat")
	require.Equal(t, recent, r.await("recent"))
	require.Equal(t, opening, r.start())
	r.on("/ship", nil)
	require.True(t, r.send(pay("again", 5)).Ended)
	require.Len(t, r.seen("/charge"), 1)
}

func TestFullInboxRefusesUpdatesAndKeepsSignals(t *testing.T) {
	t.Parallel()
	r := newRig(t, strings.Replace(shop, "run_once: true", "run_once: true\n    timeout: 110", 1)) // the charge must outlast the flood
	release := r.hold("/charge")
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	r.signal(pay("pay", 5))
	const flood = 1700 // past the point where a run stops waiting for its inbox to empty
	for i := range flood {
		r.signal(chat(fmt.Sprint(i)))
	}
	_, err := r.session.Send(r.ctx, chat("one more"))
	require.ErrorIs(t, err, client.ErrInboxFull)
	release()
	r.await(fmt.Sprint(flood - 1))
	require.Len(t, r.events(wire.EventUtterance), flood+1)
	require.Greater(t, r.runs(), 1)
}

func TestIdleTimeoutAndLinger(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop+`
policies: {idle_timeout: 0.2, linger: 3600}
handlers: [{id: late, on: webhook.paid, pipeline: order}]`)
	r.start()
	r.eventually("the call goes idle", func() bool { return r.state().Outcome == "idle" })
	_, err := r.client.Start(r.ctx, r.id, "shop", nil)
	require.ErrorIs(t, err, client.ErrEnded)

	late := r.send(wire.Input{Kind: wire.KindWebhook, Name: "paid"})
	require.Len(t, late.Tools, 3)
	require.Equal(t, "shop.ask", late.Checkpoint)
	require.NoError(t, r.temporal.CancelWorkflow(r.ctx, r.id, ""))
	_, err = r.session.Result(r.ctx)
	require.ErrorContains(t, err, "canceled")
}

func TestCancellingLetsTheTurnFinish(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	release := r.hold("/charge")
	r.start()
	r.signal(pay("1", 5))
	r.awaitRequest("/charge")
	require.NoError(t, r.temporal.CancelWorkflow(r.ctx, r.id, ""))
	release()
	require.Equal(t, []string{"Paid 5."}, r.await("1").Say)
}

func TestHangUpWaitsForExpiry(t *testing.T) {
	t.Parallel()
	r := newRig(t, `
env: {BASE: "${BASE}"}
journeys: {j: {checkpoints: [{id: a, on_enter: [hold]}]}}
tools:
  - {id: hold, method: POST, url: "{{ env.BASE }}/hold", store_response_as: hold, ttl_seconds: 0.5, on_expire: lapse}
  - {id: release, method: POST, url: "{{ env.BASE }}/release"}
pipelines: [{id: free, steps: [{tool: release}]}]
handlers: [{id: lapse, on: timer.lapse, pipeline: free}]`)
	r.start()
	r.send(wire.Input{Kind: wire.KindEnd})
	result, err := r.session.Result(r.ctx)
	require.NoError(t, err)
	require.Equal(t, "hangup", result.Outcome)
	require.Len(t, r.seen("/release"), 1)
}

func TestLargeResponseIsRequestedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, strings.Replace(shop, "store_response_as: item}", "store_response_as: item, slot_updates: {sku: sku}}", 1))
	r.on("/item", reply(http.StatusOK, `{"blob": "`+strings.Repeat("x", 5<<20)+`", "sku": 7}`))
	r.on("/ship", reply(http.StatusOK, strings.Repeat("x", 9<<20)))
	r.start()
	require.Equal(t, wire.Outcome("sold"), r.send(pay("1", 5)).Outcome)
	state := r.state()
	require.Equal(t, wire.ToolResult{OK: true, Status: 200, Truncated: true}, state.Results["item"])
	require.Equal(t, wire.ToolResult{OK: true, Status: 200, Truncated: true}, state.Results["shipment"])
	require.EqualValues(t, 7, state.Slots["sku"].Value)
	require.Len(t, r.events(wire.EventDegraded), 2)
	require.Len(t, r.seen("/item"), 1)
	require.Len(t, r.seen("/ship"), 1)
}

func TestOversizedStateShedsItsOldestResults(t *testing.T) {
	t.Parallel()
	const results = 12
	var tools, ids []string
	for i := range results {
		ids = append(ids, fmt.Sprintf("t%d", i))
		tools = append(tools, fmt.Sprintf(`{id: t%[1]d, url: "{{ env.BASE }}/noise", store_response_as: r%[1]d}`, i))
	}
	r := newRig(t, fmt.Sprintf(`
env: {BASE: "${BASE}"}
journeys: {j: {checkpoints: [{id: a, on_enter: [%s]}]}}
tools: [%s]`, strings.Join(ids, ","), strings.Join(tools, ",")))
	random := rand.NewChaCha8([32]byte{})
	r.on("/noise", func(w http.ResponseWriter, _ *http.Request) {
		noise := make([]byte, 180<<10)
		_, _ = random.Read(noise)
		_ = json.NewEncoder(w).Encode(noise)
	})
	r.start()
	for i := range 501 {
		r.send(chat(fmt.Sprint(i)))
	}
	require.Equal(t, 2, r.runs())
	state := r.state()
	require.True(t, state.Results["r0"].Truncated)
	require.NotNil(t, state.Results[fmt.Sprint("r", results-1)].Data)
	require.Contains(t, r.events(wire.EventDegraded)[0].Detail, "results.r0")
}

func TestSessionKeepsItsPlaybookAndReadsTheEnvAfresh(t *testing.T) {
	r := newRig(t, shop)
	r.setEnv("TOKEN", "first-token")
	r.start()
	r.book = ""
	r.setEnv("TOKEN", "rotated-token")
	r.restartWorker()
	require.Equal(t, []string{"Paid 5."}, r.send(pay("1", 5)).Say)
	require.Equal(t, "Bearer rotated-token", r.seen("/charge")[0].header.Get("Authorization"))
}

func TestStopLetsAToolFinish(t *testing.T) {
	r := newRig(t, shop)
	release := r.hold("/ship")
	r.start()
	r.signal(pay("1", 5))
	r.awaitRequest("/ship")
	stopping, stopped := r.worker, make(chan struct{})
	go func() {
		stopping.Stop()
		close(stopped)
	}()
	r.startWorker()
	require.True(t, r.state().Busy)
	release()
	<-stopped
	require.Equal(t, wire.Outcome("sold"), r.await("1").Outcome)
	require.Len(t, r.seen("/ship"), 1)
}

func TestBinarySecretInASlotHarmsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	_, err := r.client.Start(r.ctx, r.id, "shop", wire.Values{"link": "https://files.test/a?signature=%9F%A3abcdefgh"})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("sold"), r.send(pay("1", 5)).Outcome)
}

func TestSendToASessionTerminatedMidTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	defer r.hold("/ship")()
	r.start()
	sent := make(chan error)
	go func() {
		_, err := r.session.Send(r.ctx, pay("1", 5))
		sent <- err
	}()
	r.awaitRequest("/ship")
	require.NoError(t, r.temporal.TerminateWorkflow(r.ctx, r.id, "", "test"))
	require.ErrorIs(t, <-sent, client.ErrEnded)
}
