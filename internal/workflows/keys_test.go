package workflows_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

func TestWrongKeyLeavesTheSessionWaiting(t *testing.T) {
	r := newRig(t, shop)
	r.start()
	right := r.options.Key
	r.options.Key = worker.NewKey()
	r.restartWorker()
	r.signal(pay("1", 5))
	r.eventually("the workflow task fails with the reason", func() bool {
		for _, event := range r.history(r.id, "") {
			if strings.Contains(event.GetWorkflowTaskFailedEventAttributes().GetFailure().GetMessage(), "wrong key: sealed under key") {
				return true
			}
		}
		return false
	})
	info, err := r.session.Describe(r.ctx)
	require.NoError(t, err)
	require.Equal(t, client.Running, info.Status)

	r.options.Key += "," + right
	r.restartWorker()
	require.Equal(t, wire.Outcome("sold"), r.await("1").Outcome)
	require.Len(t, r.seen("/charge"), 1)
}

func TestOldKeyRetiresWithTheRun(t *testing.T) {
	r := newRig(t, shop)
	r.start()
	fresh := worker.NewKey()
	r.options.Key = fresh + "," + r.options.Key
	r.restartWorker()
	rotated, err := client.New(testserver.Client(t), client.Options{TaskQueue: r.options.TaskQueue, Key: r.options.Key})
	require.NoError(t, err)
	r.session = rotated.Session(r.id)
	for i := range 501 {
		r.send(chat(fmt.Sprint(i)))
	}
	r.options.Key = fresh
	r.restartWorker()
	require.Equal(t, wire.Outcome("sold"), r.send(pay("pay", 5)).Outcome)
}

func TestClientSealsSecretFields(t *testing.T) {
	t.Parallel()
	const card = "4000056655665556"
	r := newRig(t, strings.Replace(shop, `body: {amount:`, `body: {pan: "{{ slots.card_number }}", code: "{{ slots.pin }}", amount:`, 1))
	r.on("/charge", reply(http.StatusPaymentRequired, `{"error": "card `+card+` was declined"}`))
	_, err := r.client.Start(r.ctx, r.id, "shop", wire.Values{"pin": "x731"})
	require.NoError(t, err)
	in := pay("1", 5)
	in.Text, in.Verdict.Slots["card_number"] = "It is "+card+".", card

	r.useClientKey(worker.NewKey())
	_, err = r.session.Send(r.ctx, in)
	require.ErrorIs(t, err, client.ErrBadInput)
	require.ErrorContains(t, err, "wrong key")

	r.useClientKey(r.options.Key)
	r.send(in)
	require.JSONEq(t, `{"pan": "`+card+`", "code": "x731", "amount": "5"}`, r.seen("/charge")[0].body)
	stored := fmt.Sprint(r.history(r.id, "")) + r.query("state") + r.query("speech") + r.query("events", wire.EventsQuery{})
	require.Contains(t, stored, "card *** was declined")
	require.NotContains(t, stored, card)
	require.NotContains(t, stored, `x731`)
}

func TestAClientWithNoKeyStoresNothingInTheClear(t *testing.T) {
	t.Setenv("OFFSTAGE_KEY", "")
	r := newRig(t, shop)
	r.on("/charge", reply(http.StatusGatewayTimeout, "{}"))
	r.useClientKey("")
	_, err := r.client.StartWith(r.ctx, r.id, wire.Start{Playbook: "shop", Slots: wire.Values{"name": "Zephyrine"}, Session: wire.Session{Caller: "+15550177"}})
	require.NoError(t, err)

	// This one is for another task queue, and finds the session's.
	elsewhere, err := client.New(r.temporal, client.Options{})
	require.NoError(t, err)
	r.session = elsewhere.Session(r.id)
	r.signal(wire.Input{Kind: wire.KindNote, Text: "Zephyrine is a regular."})
	in := pay("1", 5)
	in.Text = "Zephyrine will pay."
	require.True(t, r.send(in).Tools[1].Unknown)
	stored := fmt.Sprint(r.history(r.id, ""))

	turn, err := r.session.Resolve(r.ctx, "charge", client.Resolution{
		WentThrough: true, Data: []byte(`{"payer": "Zephyrine"}`), Operator: client.Operator{Reason: "Zephyrine rang"},
	})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("sold"), turn.Outcome)
	result, err := r.session.Result(r.ctx)
	require.NoError(t, err)
	require.Equal(t, "Zephyrine", result.Slots["name"])
	stored += fmt.Sprint(r.history(r.id, ""))
	require.NotContains(t, stored, "Zephyrine")
	require.NotContains(t, stored, "5550177")

	_, err = elsewhere.Session(r.id+"-none").Send(r.ctx, in)
	require.ErrorIs(t, err, client.ErrNotFound)
}
