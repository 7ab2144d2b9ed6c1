package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/secret/seal"
	"github.com/offstage/offstage/worker"
)

// bills pays invoices, and says which branch each payment took.
const bills = `
env: {BASE: "${BASE}"}
journeys:
  shop:
    checkpoints:
      - {id: ask, gate: soft, slots: {amount: {type: int}, invoice: {}}, advance_when: [{when: pays, to: shop.pay}, {when: leaves, to: shop.bye}]}
      - {id: pay, pipeline: pay, on_failure: shop.ask, advance_when: [{when: pipeline.ok, judge: expr, to: shop.paid}]}
      - {id: paid, auto: true, say_verbatim: paid, advance_when: [{when: said, to: shop.ask}]}
      - {id: declined, auto: true, say_verbatim: declined, advance_when: [{when: said, to: shop.ask}]}
      - {id: again, auto: true, say_verbatim: again, advance_when: [{when: said, to: shop.ask}]}
      - {id: bye, terminal: true, outcome: left}
tools:
  - {id: look_up, url: "{{ env.BASE }}/item"}
  - id: charge
    method: POST
    url: "{{ env.BASE }}/charge"
    body: {amount: "{{ slots.amount }}"}
    store_response_as: charge
    run_once: true
    once_per: "{{ slots.invoice }}"
    refused: [402]
    compensate: refund
  - {id: refund, method: POST, url: "{{ env.BASE }}/refund"}
  - {id: ship, method: POST, url: "{{ env.BASE }}/ship"}
pipelines:
  - {id: pay, steps: [{tool: look_up}, {tool: charge, on: {http_402: shop.declined, repeat: shop.again}}, {tool: ship}]}
`

var billsOncePerSession = strings.Replace(bills, `once_per: "{{ slots.invoice }}"`, "", 1)

// invoice is a value that no other test has.
func (r *rig) invoice(name string) string { return "INV-" + name + "-" + r.options.TaskQueue }

func (r *rig) bill(id, invoice string, amount int) wire.Input {
	in := pay(id, amount)
	in.Verdict.Slots["invoice"] = r.invoice(invoice)
	return in
}

func (r *rig) claims() claim.Store {
	return claim.Store{Service: r.temporal.WorkflowService(), Namespace: "default"}
}

func (r *rig) sharedClaim(invoice string) claim.ID {
	keys, err := seal.ParseKeys(r.options.Key)
	require.NoError(r, err)
	salt, err := r.claims().Salt(r.ctx, "shop", keys)
	require.NoError(r, err)
	return claim.Shared(tool.Once{Per: tool.Digest("once_per", "shop", "charge", strings.ToLower(r.invoice(invoice)))}.Salted(salt).Per)
}

// ringBack makes a new session the rig's, and returns a function that goes back to the last.
func (r *rig) ringBack() (goBack func()) {
	id, session := r.id, r.session
	r.id += "+"
	r.session = r.client.Session(r.id)
	r.start()
	return func() { r.id, r.session = id, session }
}

func (r *rig) requireSaid(want string, turn wire.Turn) {
	r.Helper()
	require.Equal(r, want, strings.Join(turn.Say, " "), turn.ToolsUsed())
}

func (r *rig) declineOnce() {
	var charges atomic.Int32
	r.on("/charge", func(w http.ResponseWriter, _ *http.Request) {
		if charges.Add(1) == 1 {
			w.WriteHeader(http.StatusPaymentRequired)
		}
	})
}

func TestSessionsAtOncePayAnInvoiceOnce(t *testing.T) {
	for _, mode := range []worker.Dispatch{worker.Fast, worker.Plain} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, bills, func(r *rig) { r.options.Dispatch = mode })
			r.declineOnce()
			var sessions []*client.Session
			for range 6 {
				r.ringBack()
				sessions = append(sessions, r.session)
			}
			for _, r.session = range sessions {
				r.signal(r.bill("pay", "A", 5))
			}
			var said []string
			for _, r.session = range sessions {
				said = append(said, r.await("pay").Say...)
			}
			require.ElementsMatch(t, []string{"declined", "paid", "again", "again", "again", "again"}, said)
			require.Len(t, r.seen("/charge"), 2)
			require.Len(t, r.seen("/ship"), 1)
			r.requireSaid("paid", r.send(r.bill("other", "B", 5)))

			id := r.sharedClaim("A").String()
			require.Regexp(t, `^offstage-claim:per:[0-9a-f]{32}:0$`, id)
			require.NotContains(t, fmt.Sprint(r.history(id, "")), "INV-")
		})
	}
}

func TestAResetTakesTheSameWayThroughARefusal(t *testing.T) {
	for name, book := range map[string]string{"once_per": bills, "run_once": billsOncePerSession} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, book)
			r.declineOnce()
			r.start()
			r.signal(r.bill("fifty", "A", 50))
			r.signal(r.bill("ten", "A", 10))
			r.signal(r.bill("twice", "A", 10))
			for range 2 {
				r.requireSaid("declined", r.await("fifty"))
				r.requireSaid("paid", r.await("ten"))
				r.requireSaid("again", r.await("twice"))
				require.Len(t, r.seen("/charge"), 2)
				r.resetAsTheUIDoes()
			}
		})
	}
}

func TestAnAttemptThatFindsItsOwnRefusalSendsNothing(t *testing.T) {
	t.Parallel()
	// The first answer reaches the claim and never the session, as when its worker dies.
	var lost atomic.Bool
	r := newRig(t, bills, func(r *rig) {
		r.options.Dispatch = worker.Plain
		r.workerClient = r.dial(func(_ context.Context, request any, send func() error) error {
			answers := is[*workflowservice.RespondActivityTaskCompletedRequest](request) || is[*workflowservice.RespondActivityTaskCompletedByIdRequest](request)
			if answers && len(r.seen("/charge")) > 0 && !lost.Swap(true) {
				return nil
			}
			return send()
		})
	})
	r.declineOnce()
	r.start()
	turn := r.send(r.bill("pay", "A", 5))
	r.requireSaid("declined", turn)
	require.True(t, turn.Tools[1].Recorded)
	require.Len(t, r.seen("/charge"), 1)
}

func TestACallerWhoRingsBackLearnsThatAResolvedChargeWentThrough(t *testing.T) {
	t.Parallel()
	r := newRig(t, bills)
	r.on("/charge", reply(http.StatusGatewayTimeout, "{}"))
	r.start()
	require.True(t, r.send(r.bill("pay", "A", 5)).Tools[1].Unknown)
	turn, err := r.session.Resolve(r.ctx, "charge", client.Resolution{WentThrough: true, Data: []byte(`{"id": "C1"}`)})
	require.NoError(t, err)
	r.requireSaid("paid", turn)
	state, err := r.session.State(r.ctx)
	require.NoError(t, err)
	require.Equal(t, map[string]any{"id": "C1"}, state.Results["charge"].Data)

	r.ringBack()
	charge := r.send(r.bill("pay", "A", 5)).Tools[1]
	require.True(t, charge.OK && charge.Recorded, charge)
	require.Len(t, r.seen("/charge"), 1)
}

func TestResolveFreesOnlyTheSessionsOwnUnpaidInvoice(t *testing.T) {
	t.Parallel()
	r := newRig(t, bills)
	r.start()
	r.requireSaid("paid", r.send(r.bill("first", "A", 5)))
	r.on("/charge", reply(http.StatusGatewayTimeout, "{}"))
	require.True(t, r.send(r.bill("second", "B", 5)).Tools[1].Unknown)
	r.on("/charge", nil)

	goBack := r.ringBack()
	r.requireSaid("again", r.send(r.bill("pay", "B", 5)))
	turn, err := r.session.Reset(r.ctx, client.ResetOptions{Resend: []string{"charge"}})
	require.NoError(t, err)
	require.Equal(t, "shop.ask", turn.Checkpoint)
	require.Len(t, r.seen("/charge"), 2, "the claim is another session's")
	goBack()

	_, err = r.session.Resolve(r.ctx, "charge", client.Resolution{})
	require.NoError(t, err)
	r.requireSaid("paid", r.await("second"))
	charges := r.seen("/charge")
	require.Len(t, charges, 3)
	require.NotEqual(t, charges[1].header.Get("Idempotency-Key"), charges[2].header.Get("Idempotency-Key"))

	r.id += "+"
	r.ringBack()
	r.requireSaid("again", r.send(r.bill("a", "A", 5)))
	r.requireSaid("again", r.send(r.bill("b", "B", 5)))
	require.Len(t, r.seen("/charge"), 3)
}

func TestARefundedInvoiceIsPaidAnewOnlyByResend(t *testing.T) {
	t.Parallel()
	r := newRig(t, bills)
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	require.Equal(t, []string{"look_up", "charge", "ship", "refund"}, toolNames(r.send(r.bill("pay", "A", 5))))
	r.on("/ship", nil)

	goBack := r.ringBack()
	turn := r.send(r.bill("pay", "A", 5))
	r.requireSaid("again", turn)
	require.Contains(t, turn.Tools[1].Error, "was undone")
	goBack()

	_, err := r.session.Reset(r.ctx, client.ResetOptions{Resend: []string{"charge"}})
	require.NoError(t, err)
	r.requireSaid("paid", r.await("pay"))
	require.Len(t, r.seen("/charge"), 2)
	require.Len(t, r.seen("/refund"), 1)
}

func TestAPaidInvoiceThatAResetLeavesBehindFailsTheSession(t *testing.T) {
	r := newRig(t, bills)
	r.start()
	r.signal(r.bill("pay", "A", 5))
	r.requireSaid("paid", r.await("pay"))
	r.book = strings.Replace(bills, "{id: ask,", "{id: ask, goal: Ask something else.,", 1)
	r.restartWorker()
	r.resetAsTheUIDoes()
	r.signal(leave())
	_, err := r.session.Result(r.ctx)
	require.ErrorContains(t, err, "charge succeeded before a reset")

	r.ringBack()
	r.requireSaid("again", r.send(r.bill("pay", "A", 50)))
	r.signal(leave())
	_, err = r.session.Result(r.ctx)
	require.NoError(t, err, "the payment is not this session's to answer for")
}

func TestAddingOncePerDoesNotFreeASessionsClaim(t *testing.T) {
	r := newRig(t, billsOncePerSession)
	r.start()
	r.signal(r.bill("pay", "A", 5))
	r.requireSaid("paid", r.await("pay"))
	r.book = bills
	r.restartWorker()
	_, err := r.session.Reset(r.ctx, client.ResetOptions{FromStart: true})
	require.NoError(t, err)
	r.requireSaid("paid", r.await("pay"))
	require.Len(t, r.seen("/charge"), 1)
}

func TestAnInvoiceStaysPaidUnderAnotherKey(t *testing.T) {
	r := newRig(t, bills)
	r.on("/charge", reply(http.StatusOK, `{"token": "sealed-with-the-old-key"}`))
	r.start()
	r.requireSaid("paid", r.send(r.bill("pay", "A", 5)))
	fresh := worker.NewKey()
	payUnder := func(key, invoice string) wire.Turn {
		r.options.Key = key
		r.useClientKey(key)
		r.restartWorker()
		r.ringBack()
		return r.send(r.bill("pay", invoice, 5))
	}

	unsent := payUnder(fresh, "A").Tools[1].Error
	require.Contains(t, unsent, "not sent: cannot tell which once_per values have been spent: wrong key")
	require.Contains(t, unsent, "--workflow-id offstage-claim:salt:shop:0")

	// A worker that has both keys need only start.
	r.options.Key = fresh + "," + sharedKey
	r.restartWorker()
	again := payUnder(fresh, "A")
	r.requireSaid("again", again)
	require.True(t, again.Tools[1].OK, "it is known for the same request")
	require.Len(t, r.seen("/charge"), 1)
	r.requireSaid("paid", r.send(r.bill("other", "B", 5)))
}

func TestNoGuessCanBeTestedAgainstAClaim(t *testing.T) {
	t.Parallel()
	r := newRig(t, bills, func(r *rig) { r.options.Dispatch = worker.Plain })
	r.start()
	r.requireSaid("paid", r.send(r.bill("pay", "A", 5)))
	held, err := r.claims().Read(r.ctx, r.sharedClaim("A"))
	require.NoError(t, err)

	// These are what the playbook and a right guess give.
	keys, err := seal.ParseKeys(r.options.Key)
	require.NoError(t, err)
	var guesses []string
	for _, event := range r.history(r.id, "") {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled.GetActivityType().GetName() == "charge" {
			var in tool.Input
			require.NoError(t, json.Unmarshal(scheduled.GetInput().GetPayloads()[0].GetData(), &in))
			call, err := in.Open(keys, r.id)
			require.NoError(t, err)
			guesses = append(guesses, call.Once.Per, call.Once.Request)
			call.Fingerprint = call.Once.Request
			guesses = append(guesses, call.Key(in.FirstRun))
		}
	}
	require.Len(t, guesses, 3)
	note := claim.ID{FirstRun: held.Holder.FirstRun, Name: "charge"}
	stored := fmt.Sprint(r.history(r.id, ""), r.history(held.ID.String(), ""), r.history(note.String(), ""))
	for _, guess := range guesses {
		require.NotContains(t, stored, guess)
	}
}

func TestASharedClaimThatHasClosedIsTakenAfresh(t *testing.T) {
	t.Parallel()
	r := newRig(t, bills)
	r.declineOnce()
	r.start()
	r.requireSaid("declined", r.send(r.bill("pay", "A", 5)))
	store, first := r.claims(), r.sharedClaim("A")
	require.NoError(t, r.temporal.TerminateWorkflow(r.ctx, first.String(), "", "as if its session were gone"))

	r.ringBack()
	r.requireSaid("paid", r.send(r.bill("pay", "A", 5)))
	held, err := store.Read(r.ctx, first)
	require.NoError(t, err)
	require.Equal(t, r.id, held.Holder.Session)
	first.N++
	require.Equal(t, first.String(), held.Holder.Next)
}
