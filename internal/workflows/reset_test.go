package workflows_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
)

// failShipping plays a call in which the charge, after a refresh, succeeds and
// the shipment fails. It then mends the backend.
func (r *rig) failShipping(give func(wire.Input)) {
	r.Helper()
	r.on("/renew", reply(http.StatusOK, `{"access_token": "fresh"}`))
	r.on("/charge", func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer fresh" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply(http.StatusCreated, `{"receipt": 7}`)(w, req)
	})
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	give(chat("hello"))
	give(pay("pay", 5))
	give(leave())
	result, err := r.session.Result(r.ctx)
	require.ErrorIs(r, err, client.ErrFailed)
	require.ErrorContains(r, err, "pipeline order stopped at ship: HTTP 503 Service Unavailable")
	require.Equal(r, "left", result.Outcome)
	require.Len(r, r.seen("/charge"), 2)
	r.on("/ship", nil)
}

func (r *rig) byUpdate(in wire.Input) { r.send(in) }

func (r *rig) requireSoldWithOneCharge() {
	r.Helper()
	result, err := r.session.Result(r.ctx)
	require.NoError(r, err)
	require.Equal(r, "sold", result.Outcome)
	require.Len(r, r.seen("/charge"), 2, "the 401 and its replay")
	require.Len(r, r.seen("/renew"), 1)
	require.Equal(r, map[string]any{"receipt": 7.0}, r.state().Results["charge"].Data)
	ships := r.seen("/ship")
	require.Len(r, ships, 2)
	require.Equal(r, ships[0].header.Get("Idempotency-Key"), ships[1].header.Get("Idempotency-Key"))
}

func TestFailedSessionIsFoundAndReset(t *testing.T) {
	for name, give := range map[string]func(*rig, wire.Input){"update": (*rig).byUpdate, "signal": (*rig).signal} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, shop)
			r.failShipping(func(in wire.Input) { give(r, in) })
			r.eventually("the session is found by its attributes", func() bool {
				for info := range r.client.List(r.ctx, "OffstagePlaybook = 'shop' AND OffstageOutcome = 'left' AND OffstageFailedTool = 'ship'") {
					if info.ID == r.id && info.Status == client.Failed {
						return true
					}
				}
				return false
			})
			turn, err := r.session.Reset(r.ctx, client.ResetOptions{})
			require.NoError(t, err)
			require.Equal(t, []string{"Paid 5."}, turn.Say)
			require.True(t, turn.Tools[1].Recorded)
			r.requireSoldWithOneCharge()
			_, err = r.session.Reset(r.ctx, client.ResetOptions{})
			require.ErrorIs(t, err, client.ErrNothingToReset)
		})
	}
}

func TestResetFromTheUI(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.failShipping(r.byUpdate)
	r.resetAsTheUIDoes()
	r.requireSoldWithOneCharge()
}

func TestResetFromTheStartAppliesAMendedPlaybook(t *testing.T) {
	r := newRig(t, shop)
	r.failShipping(r.signal)
	r.book = strings.Replace(shop, "Paid", "Received", 1)
	r.restartWorker()
	_, err := r.session.Reset(r.ctx, client.ResetOptions{FromStart: true})
	require.NoError(t, err)
	require.Equal(t, []string{"Received 5."}, r.await("pay").Say)
	r.requireSoldWithOneCharge()
}

func TestResetLongAfterTheIdleTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop+"policies: {idle_timeout: 2}")
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	r.send(pay("pay", 5))
	_, err := r.session.Result(r.ctx)
	require.ErrorIs(t, err, client.ErrFailed)
	r.on("/ship", nil)
	turn, err := r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("sold"), turn.Outcome)
}

func TestResetKeepsTheDirectorsVerdict(t *testing.T) {
	t.Parallel()
	var asked atomic.Int32
	r := newRig(t, shop, func(r *rig) {
		r.options.Director = model.Func(func(context.Context, model.Request, func(string)) (model.Response, error) {
			asked.Add(1)
			return model.Response{Text: `{"slots": {"amount": 5}, "advance": "shop.pay"}`}, nil
		})
	})
	r.failShipping(func(in wire.Input) {
		if in.ID == "pay" {
			in.Verdict = nil
		}
		r.send(in)
	})
	_, err := r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	r.requireSoldWithOneCharge()
	require.EqualValues(t, 1, asked.Load())
}

func TestResetKeepsInputsThatTemporalWasToldToDrop(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.failShipping(r.byUpdate)
	r.resetAsTheUIDoes(enumspb.RESET_REAPPLY_EXCLUDE_TYPE_UPDATE)
	r.requireSoldWithOneCharge()
}

func TestResetOntoAnotherPath(t *testing.T) {
	for name, c := range map[string]struct{ old, mended, want string }{
		"that never charges": {"{tool: charge}, ", "", "charge succeeded before a reset"},
		"that charges a 50":  {`"{{ slots.amount }}"}`, `"{{ slots.amount }}0"}`, "already sent with a different request"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, shop)
			r.failShipping(r.byUpdate)
			r.book = strings.Replace(shop, c.old, c.mended, 1)
			r.restartWorker()
			r.resetAsTheUIDoes()
			_, err := r.session.Result(r.ctx)
			require.ErrorIs(t, err, client.ErrFailed)
			require.ErrorContains(t, err, c.want)
			require.Len(t, r.seen("/charge"), 2)
		})
	}
}

func TestResetDuringTheChargeWaitsForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	release := r.hold("/charge")
	r.start()
	r.signal(pay("pay", 5))
	r.awaitRequest("/charge")
	r.resetAsTheUIDoes()
	r.eventually("the new run reaches the charge", func() bool {
		return slices.ContainsFunc(r.events(wire.EventToolCall), func(e wire.Event) bool { return e.Tool == "charge" })
	})
	release()
	require.Equal(t, wire.Outcome("sold"), r.await("pay").Outcome)
	require.Len(t, r.seen("/charge"), 1)
}

func TestOnlyResolveLiftsTheClaimOfAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.on("/charge", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	r.start()
	require.True(t, r.send(pay("pay", 5)).Tools[1].Unknown)
	r.send(pay("again", 5))
	r.send(leave())
	_, err := r.session.Result(r.ctx)
	require.ErrorContains(t, err, "charge: outcome unknown")
	r.on("/charge", nil)

	turn, err := r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	require.True(t, turn.Tools[1].Unknown)
	require.Len(t, r.seen("/charge"), 1)

	_, err = r.session.Reset(r.ctx, client.ResetOptions{Resend: []string{"ship"}})
	require.ErrorContains(t, err, `"ship" holds no claim`)
	_, err = r.session.Reset(r.ctx, client.ResetOptions{Resend: []string{"charge"}})
	require.ErrorIs(t, err, client.ErrUnresolved)
	require.Len(t, r.seen("/charge"), 1)
	turn, err = r.session.Resolve(r.ctx, "charge", client.Resolution{})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("sold"), turn.Outcome)
	charges := r.seen("/charge")
	require.Len(t, charges, 2)
	require.NotEqual(t, charges[0].header.Get("Idempotency-Key"), charges[1].header.Get("Idempotency-Key"))

	r.resetAsTheUIDoes()
	require.Equal(t, wire.Outcome("sold"), r.await("pay").Outcome)
	require.Len(t, r.seen("/charge"), 2, "the second call has a claim of its own")
}

func TestUnsentCallHoldsNoClaim(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.setEnv("TOKEN", "broken\nline")
	r.start()
	require.Contains(t, r.send(pay("pay", 5)).Tools[1].Error, "not sent")
	r.setEnv("TOKEN", "mended")
	require.Equal(t, wire.Outcome("sold"), r.send(pay("again", 5)).Outcome)
	_, err := r.session.Result(r.ctx)
	require.NoError(t, err, "a later success mends the failure")
}

func TestUndoOutlivesAReset(t *testing.T) {
	t.Parallel()
	r := newRig(t, strings.Replace(shop, "run_once: true", `run_once: true
    compensate: refund
  - {id: refund, method: POST, url: "{{ env.BASE }}/refund/{{ results.charge.data.receipt }}"}`, 1))
	r.failShipping(r.byUpdate)
	require.Len(t, r.seen("/refund/7"), 1)

	turn, err := r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	require.Equal(t, "shop.ask", turn.Checkpoint)
	_, err = r.session.Result(r.ctx)
	require.ErrorContains(t, err, "a reset cannot finish the call: charge has been undone by refund")
	require.Len(t, r.seen("/charge"), 2)
	require.Len(t, r.seen("/refund/7"), 1)
	require.Len(t, r.seen("/ship"), 1, "nothing ships against a refunded charge")

	turn, err = r.session.Reset(r.ctx, client.ResetOptions{Resend: []string{"charge"}})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("sold"), turn.Outcome)
}

func TestResetWillNotSpoilASuccess(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	r.send(pay("pay", 5))
	_, err := r.session.Result(r.ctx)
	require.NoError(t, err)
	for _, o := range []client.ResetOptions{{Resend: []string{"charge"}}, {FromStart: true}} {
		_, err = r.session.Reset(r.ctx, o)
		require.ErrorIs(t, err, client.ErrNothingToReset)
	}

	r = newRig(t, strings.Replace(shop, "pipelines:", "handlers: [{id: h, on: webhook.ping, pipeline: ping}]\npipelines:\n  - {id: ping, steps: [{tool: renew}]}", 1))
	r.on("/renew", reply(http.StatusInternalServerError, "{}"))
	r.start()
	r.send(wire.Input{ID: "ping", Kind: wire.KindWebhook, Name: "ping"})
	r.send(pay("pay", 5))
	_, err = r.session.Reset(r.ctx, client.ResetOptions{})
	require.ErrorIs(t, err, client.ErrWouldForget)
	require.ErrorContains(t, err, `input "ping" failed, but charge succeeded in the later input "pay"`)
}
