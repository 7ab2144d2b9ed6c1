package release_test

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// atConfirm opens shop.yaml where a yes makes a booking.
func (r *recorder) atConfirm() {
	r.open("shop", wire.Values{"fault": "brakes", "day": "2030-01-08"})
	r.send(advances("shop.confirm", nil))
}

func updates(r *recorder) {
	r.open("shop", nil)
	book := advances("shop.book", nil)
	book.ID = "book"
	r.send(
		wire.Input{Kind: wire.KindSpoke, Text: "Welcome to the workshop.", FromVersion: r.settled().Version},
		wire.Input{Kind: wire.KindUtterance, Text: "my brakes squeak", Language: "en"},
		wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"day": "2030-01-08"}, Provisional: true},
		wire.Input{Kind: wire.KindNote, Text: "A regular."},
		wire.Input{Kind: wire.KindSummary, Text: "Brakes, on the eighth."},
		wire.Input{Kind: wire.KindSilence},
		wire.Input{ID: "join", Kind: wire.KindStart},
		book,
		wire.Input{Kind: wire.KindWebhook, Name: "paid", Payload: json.RawMessage(`{"amount": 40}`)},
		wire.Input{Kind: wire.KindTimer, Name: "due", Payload: json.RawMessage(`{"amount": 5}`)},
		wire.Input{Kind: wire.KindWebhook, Name: "unhandled"},
		wire.Input{Kind: wire.KindApproval, Name: "none", Text: "allow_once"},
	)
	r.signal(book)
	r.updateRaw("again", `{"id": "book", "kind": "utterance", "text": "yes"}`)
	r.updateRaw("unnamed", `{"kind": "note", "text": "It has no id of its own."}`)
	r.hangUp()
	require.Len(r.t, r.backend.keys("/bookings"), 1)
	require.Len(r.t, r.backend.keys("/receipts"), 2)
}

func (r *recorder) updateRaw(id, in string) {
	update, err := r.temporal.UpdateWorkflow(patient(r.t), temporal.UpdateWorkflowOptions{
		WorkflowID: r.id, UpdateID: id, UpdateName: wire.InputName, Args: []any{json.RawMessage(in)},
		WaitForStage: temporal.WorkflowUpdateStageCompleted,
	})
	require.NoError(r.t, err)
	require.NoError(r.t, update.Get(patient(r.t), nil))
}

func revisions(r *recorder) {
	r.atConfirm()
	at := func(position, settle int, text string) wire.Input {
		return wire.Input{ID: fmt.Sprint(position, " ", text), Kind: wire.KindUtterance, Text: text, Position: position, SettleMS: settle}
	}
	// Overtaken during the hold.
	r.awaitTimer(func() { r.signal(at(1, wire.MaxSettleMS, "yes")) })
	r.send(at(1, wire.MaxSettleMS, "yes no wait"))

	// Overtaken while the Director reads, and before it is asked.
	stall := make(chan struct{})
	r.stalls.Store("um", stall)
	r.signal(at(2, 0, "um"))
	r.awaitWords("um")
	r.signal(at(2, 0, "um so"), at(2, 0, "um so maybe"))
	close(stall)
	r.settled()

	// The hold runs out, and the longer version comes too late.
	r.awaitTimer(func() { r.send(at(3, 1000, "yes")) })
	r.send(at(3, 0, "yes I said"))
	require.Len(r.t, r.backend.keys("/bookings"), 1)
	r.shows(`("revised":true.*){3}`)
}

func sealedInputs(r *recorder) {
	r.open("shop", wire.Values{"day": "2030-01-08", "auth_token": "made-up-token-1"})
	r.send(advances("shop.confirm", wire.Values{"fault": "brakes", "card_number": "4000000000000002"}))
	r.signal(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"card_number": "4000000000000010", "pin": "8642"}})
	r.send(
		advances("shop.book", nil),
		wire.Input{Kind: wire.KindWebhook, Name: "paid", Payload: json.RawMessage(`{"amount": 40, "auth_code": "made-up-code-2"}`)},
	)
	r.hangUp()
	sealed := 0
	for _, e := range history(r.t, r.temporal, r.id, "") {
		for _, p := range append(
			e.GetWorkflowExecutionSignaledEventAttributes().GetInput().GetPayloads(),
			e.GetWorkflowExecutionUpdateAcceptedEventAttributes().GetAcceptedRequest().GetInput().GetArgs().GetPayloads()...,
		) {
			if len(decode[wire.Input](r.t, p.GetData()).Sealed) > 0 {
				sealed++
			}
		}
	}
	require.Equal(r.t, 3, sealed)
}

func malformedInputs(r *recorder) {
	r.atConfirm()
	r.signalRaw(
		`{"id": "a", "kind": "keypad", "text": "1", "digits": "1"}`,
		`{"id": "b", "kind": "resolve", "name": "book", "text": "sent"}`,
		`{"kind": "keypad", "text": "#"}`,
		`"not an object"`,
		`{"id": "c", "kind": "utterance", "text": 7}`,
		`{"id": "d", "kind": "webhook"}`,
		`{"id": "e", "kind": "slots"}`,
		`{"id": "f", "kind": "utterance", "settle_ms": 99999}`,
		`{"id": "g", "kind": "slots", "slots": {}, "sealed": "ZGFtYWdlZA=="}`,
		`{"id": "start", "kind": "note"}`,
		`{"id": "h", "kind": "utterance", "text": "yes", "verdict": [1]}`,
		// A malformed input may be put right under the same id.
		`{"id": "c", "kind": "utterance", "text": "yes"}`,
	)
	r.hangUp()
	r.shows(`kind is \\"keypad`, `kind is \\"resolve`, `damaged`, `reference is R-1`)
}

func malformedStart(r *recorder) {
	r.work("testdata/shop.yaml")
	r.startRaw(`{"playbook": 7}`)
	r.closesAs(client.Failed)
}

func unknownFields(r *recorder) {
	r.work("testdata/shop.yaml")
	r.startRaw(`{"playbook": "shop", "slots": {"fault": "brakes", "day": "2030-01-08"}, "session": {"from": "+15550100"}, "env": {"API": "none"}}`)
	r.signalRaw(`{"id": "a", "kind": "utterance", "text": "Go on.", "session": "other", "verdict": {"advance": "shop.confirm", "action": "transfer"}}`)
	r.updateRaw("b", `{"id": "b", "kind": "utterance", "text": "yes", "session": {"id": 7}, "digits": "1", "confidence": 0.2}`)
	r.updateRaw("c", `{"id": "c", "kind": "end", "session": 7, "reason": "transferred"}`)
	r.closesAs(client.Completed)
	r.shows(`reference is R-1`)
}

func blankSlot(r *recorder) {
	r.open("shop", nil)
	r.send(
		advances("shop.confirm", wire.Values{"fault": ""}),
		wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"day": "  "}},
		advances("shop.book", nil),
	)
	r.hangUp()
}

func writeGets5xx(r *recorder) {
	r.atConfirm()
	for _, status := range []int{http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout} {
		r.backend.failNext("/bookings", status)
		r.send(advances("shop.book", nil))
	}
	r.send(advances("shop.book", nil), wire.Input{Kind: wire.KindEnd})
	_, _ = r.session().Result(patient(r.t)) // how it closes is for the release to say
	r.shows(`"status":500`, `"status":502`, `reference is R-5`)
}

func cancelled(r *recorder) {
	r.atConfirm()
	require.NoError(r.t, r.temporal.CancelWorkflow(patient(r.t), r.id, ""))
	_, _ = r.session().Result(patient(r.t)) // it reports the cancellation
	r.shows(`"status":"Canceled"`)
}

// carriedInbox has more signals waiting than a run may handle.
func carriedInbox(r *recorder) {
	const overdue = 1500
	r.open("shop", wire.Values{"fault": "brakes"})
	r.send(advances("shop.confirm", nil))
	r.stopWorker()
	for i := range overdue + 2 {
		r.signalRaw(fmt.Sprintf(`{"id": "n%d", "kind": "summary", "text": "Brakes."}`, i))
	}
	r.signalRaw(`{"id": "bad", "kind": "keypad"}`, `{"kind": "note", "text": "It has no id."}`)
	r.signal(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"day": "2030-01-08", "card_number": "4000000000000002"}})
	r.signalRaw(
		`{"id": "first", "kind": "utterance", "text": "yes no wait", "position": 2}`,
		`{"id": "second", "kind": "utterance", "text": "yes", "position": 2}`,
	)
	r.work("testdata/shop.yaml")
	r.settled()
	// The first run's ids are still known: one with its Turn, and one without.
	r.send(wire.Input{ID: "n1490", Kind: wire.KindEnd}, wire.Input{ID: "n900", Kind: wire.KindEnd})
	r.signalRaw(`{"kind": "note", "text": "Nor has this."}`)
	r.hangUp()
	r.shows(`"runs":2`, `"revised":true`, `reference is R-1`)
	require.Len(r.t, r.backend.keys("/bookings"), 1)
}
