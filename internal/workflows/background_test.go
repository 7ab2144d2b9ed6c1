package workflows_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

// desk orders in the background, and reports how each call ended.
const desk = `
env: {BASE: "${BASE}"}
journeys:
  shop:
    checkpoints:
      - {id: ask, slots: {amount: {type: int}}, advance_when: [{when: orders, to: shop.pay}, {when: leaving, to: shop.bye}]}
      - {id: pay, pipeline: order, auto: true, advance_when: [{when: always, to: shop.ask}]}
      - {id: bye, terminal: true, outcome: left, say_verbatim: Bye.}
      - {id: person, terminal: true, outcome: handover, handover: true, say_verbatim: Putting you through.}
interrupts: [{id: person, when: wants a person, to: shop.person}]
tools:
  - {id: look_up, url: "{{ env.BASE }}/item"}
  - {id: charge, method: POST, url: "{{ env.BASE }}/charge", body: {amount: "{{ slots.amount }}"}, store_response_as: charge, run_once: true}
  - {id: ship, method: POST, url: "{{ env.BASE }}/ship", store_response_as: shipment}
  - {id: crm, method: POST, url: "{{ env.BASE }}/crm", body: {outcome: "{{ session.outcome }}", shipped: "{{ results.shipment.ok if results.shipment else false }}"}}
pipelines:
  - {id: order, background: true, steps: [{tool: look_up}, {tool: charge}, {tool: ship}], say: Shipped., say_failed: Not shipped.}
  - {id: crm, steps: [{tool: crm}]}
handlers: [{id: crm, on: session.end, pipeline: crm}]
`

var waitingDesk = strings.NewReplacer("background: true, ", "", ", say: Shipped., say_failed: Not shipped.", "").Replace(desk)

func (r *rig) requireSent(counts map[string]int) {
	r.Helper()
	for path, n := range counts {
		require.Len(r, r.seen(path), n, path)
	}
}

func TestAPersonIsNotKeptWaitingByALookUp(t *testing.T) {
	t.Parallel()
	director := fakemodel.New(t, func(req fakemodel.Request) fakemodel.Reply {
		if strings.HasSuffix(req.LastUser(), `"get me a human"`) {
			return fakemodel.Reply{Text: `{"interrupt": "person"}`}
		}
		return fakemodel.Reply{Text: "{}"}
	})
	r := newRig(t, waitingDesk, func(r *rig) { r.options.Director = director.Model(model.Anthropic) })
	release, releaseReport := r.hold("/item"), r.hold("/crm")
	defer release()
	defer releaseReport()
	r.start()
	r.signal(pay("pay", 5))
	r.awaitRequest("/item")
	r.signal(wire.Input{Kind: wire.KindUtterance, Text: "hello?"})

	turn := r.send(wire.Input{Kind: wire.KindUtterance, Text: "get me a human"})
	require.Equal(t, []string{"Putting you through."}, turn.Say)
	require.Equal(t, wire.ActionTransfer, turn.Action.Kind)
	require.Contains(t, turn.Action.Summary, "get me a human")
	require.Equal(t, []string{"Go ahead.", "hello?", "get me a human", "Putting you through."}, r.texts(wire.EventUtterance))
	require.Len(t, director.Requests(), 2, "no words are judged twice")

	release()
	releaseReport()
	r.requireOutcome("handover")
	r.resetAsTheUIDoes()
	r.requireOutcome("handover")
	r.requireSent(map[string]int{"/item": 1, "/charge": 0, "/crm": 1})
}

func TestListeningAddsNothingToATurnWithNoWords(t *testing.T) {
	t.Parallel()
	var histories [2][]enumspb.EventType
	for i, book := range []string{waitingDesk, strings.Replace(waitingDesk, "interrupts:", "x-interrupts:", 1)} {
		t.Run("", func(t *testing.T) {
			r := newRig(t, book, func(r *rig) { r.options.Dispatch = "plain" })
			r.start()
			r.send(pay("pay", 5))
			r.send(chat("thanks"))
			for _, event := range r.history(r.id, "") {
				histories[i] = append(histories[i], event.GetEventType())
			}
		})
	}
	require.Equal(t, histories[1], histories[0])
}

func TestTheBackgroundOutlastsACancelAndARestart(t *testing.T) {
	r := newRig(t, desk)
	release := r.hold("/item")
	r.start()
	require.Equal(t, "shop.ask", r.send(pay("pay", 5)).Checkpoint)
	r.awaitRequest("/item")
	r.send(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"amount": 500}})
	require.Equal(t, []string{"shop.pay#1"}, r.state().Background)
	require.NoError(t, r.temporal.CancelWorkflow(r.ctx, r.id, ""))
	r.eventually("the call ends", func() bool { return r.state().Ended })
	release()
	r.restartWorker()
	_, _ = r.session.Result(r.ctx) // it was cancelled
	r.requireSent(map[string]int{"/charge": 1, "/ship": 1, "/crm": 1})
	require.JSONEq(t, `{"amount": "5"}`, r.seen("/charge")[0].body)
	require.JSONEq(t, `{"outcome": "hangup", "shipped": "True"}`, r.seen("/crm")[0].body)
}

func TestAResetInTheMiddleOfTheBackground(t *testing.T) {
	t.Parallel()
	r := newRig(t, desk)
	release := r.hold("/charge")
	r.start()
	r.send(pay("pay", 5))
	r.awaitRequest("/charge")
	r.send(chat("meanwhile"))
	r.resetAsTheUIDoes()
	r.send(chat("after"))
	release()
	require.Equal(t, []string{"Shipped."}, r.await("background:shop.pay#1").Say)
	r.send(leave())
	r.requireOutcome("left")
	r.requireSent(map[string]int{"/item": 1, "/charge": 1, "/ship": 1, "/crm": 1})
}

func TestAResetMendsTheBackground(t *testing.T) {
	for _, broken := range []string{"/ship", "/crm"} {
		t.Run(broken, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, desk)
			r.on(broken, reply(http.StatusServiceUnavailable, "{}"))
			r.start()
			r.send(pay("pay", 5))
			r.await("background:shop.pay#1")
			r.send(leave())
			r.requireFailed("stopped at " + broken[1:])

			r.on(broken, nil)
			_, err := r.session.Reset(r.ctx, client.ResetOptions{})
			require.NoError(t, err)
			r.requireOutcome("left")
			sent := map[string]int{"/item": 1, "/charge": 1, "/ship": 1, "/crm": 1}
			sent[broken]++
			r.requireSent(sent)
		})
	}
}

func TestAResetCorrectsOrNamesWhatTheEndHandlerHasTold(t *testing.T) {
	for method, sends := range map[string]int{"PUT, idempotent: true": 2, "POST, idempotent: true": 1, "PUT": 1} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, strings.Replace(desk, "{id: crm, method: POST", "{id: crm, method: "+method, 1))
			r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
			r.start()
			r.send(pay("pay", 5))
			r.await("background:shop.pay#1")
			r.send(leave())
			r.requireFailed("stopped at ship")

			r.on("/ship", nil)
			for range 2 {
				r.resetAsTheUIDoes()
				r.requireOutcome("left")
				r.requireSent(map[string]int{"/charge": 1, "/ship": 2, "/crm": sends})
				noted := strings.Contains(fmt.Sprint(r.texts(wire.EventDegraded)), "crm told its backend how the call ended before the reset")
				require.Equal(t, sends == 1, noted)
			}
			require.Equal(t, sends == 2, strings.Contains(r.seen("/crm")[sends-1].body, `"True"`))
		})
	}
}

func TestTheEndHandlerOfAnIdleCallCanBeDismissed(t *testing.T) {
	t.Parallel()
	r := newRig(t, desk+"policies: {idle_timeout: 0.2}\n")
	r.on("/crm", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	r.requireFailed("pipeline crm stopped at crm")
	require.NoError(t, r.session.Dismiss(r.ctx, client.Operator{Reason: "entered by hand"}))
	r.requireOutcome("idle")
	r.requireSent(map[string]int{"/crm": 1})
}

func TestARunWaitsForTheBackgroundBeforeItContinuesAsNew(t *testing.T) {
	t.Parallel()
	r := newRig(t, strings.Replace(desk, `/item"}`, `/item", timeout: 100}`, 1))
	release := r.hold("/item")
	r.start()
	r.send(pay("pay", 5))
	for i := range 24 { // over a run's 4 MiB
		r.signal(wire.Input{ID: fmt.Sprint(i), Kind: wire.KindSummary, Text: noise(180 << 10)})
	}
	r.await("23")
	require.Equal(t, 1, r.runs())
	release()
	r.await("background:shop.pay#1")
	r.send(leave())
	r.requireOutcome("left")
	require.Equal(t, 2, r.runs())
	r.requireSent(map[string]int{"/charge": 1, "/ship": 1, "/crm": 1})
}

// noise is text that does not compress.
func noise(bytes int) string {
	var b strings.Builder
	for b.Len() < bytes {
		b.WriteString(rand.Text() + " ")
	}
	return b.String()
}

func TestEveryResetPointLeadsToTheSameCall(t *testing.T) {
	for name, book := range map[string]string{"in the background": desk, "interrupted": waitingDesk} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, book)
			release := r.hold("/charge")
			r.start()
			r.signal(pay("pay", 5))
			r.awaitRequest("/charge")
			r.signal(wire.Input{Kind: wire.KindUtterance, Text: "A person.", Verdict: &wire.Verdict{Interrupt: "person"}})
			r.state() // a query follows the signal's workflow task
			release()
			r.requireOutcome("handover")
			said, first := r.texts(wire.EventUtterance), r.history(r.id, "")
			for _, event := range first {
				if event.GetEventType() != enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
					continue
				}
				_, err := r.temporal.ResetWorkflowExecution(r.ctx, &workflowservice.ResetWorkflowExecutionRequest{
					Namespace: "default", WorkflowTaskFinishEventId: event.GetEventId(), RequestId: rand.Text(),
					WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: r.id, RunId: first[0].GetWorkflowExecutionStartedEventAttributes().GetOriginalExecutionRunId()},
				})
				require.NoError(t, err)
				r.requireOutcome("handover")
				require.Equal(t, said, r.texts(wire.EventUtterance))
				r.requireSent(map[string]int{"/item": 1, "/charge": 1, "/ship": 1, "/crm": 1})
			}
		})
	}
}
