package workflows_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	temporal "go.temporal.io/sdk/client"
	"golang.org/x/sync/errgroup"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
)

func (r *rig) update(input string) (json.RawMessage, error) {
	handle, err := r.temporal.UpdateWorkflow(r.ctx, temporal.UpdateWorkflowOptions{
		WorkflowID: r.id, UpdateName: "input", Args: []any{json.RawMessage(input)}, WaitForStage: temporal.WorkflowUpdateStageCompleted,
	})
	var turn json.RawMessage
	if err == nil {
		err = handle.Get(r.ctx, &turn)
	}
	return turn, err
}

// The names here are literals on purpose: other SDKs depend on them.
func TestWireNeedsNothingOfOurs(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	run, err := r.temporal.ExecuteWorkflow(r.ctx, temporal.StartWorkflowOptions{ID: r.id, TaskQueue: r.id},
		"DialogSession", json.RawMessage(`{"playbook": "shop", "slots": {"amount": 40.0}}`))
	require.NoError(t, err)
	r.await("start")
	require.JSONEq(t, `{"id": "start", "version": 5, "checkpoint": "shop.ask", "say": [], "tools": [], "approval": null, "action": null, "ended": false, "outcome": null}`,
		r.query("turn", map[string]string{"id": "start"}))
	require.JSONEq(t, `{"playbook": "shop", "version": 5, "checkpoint": "shop.ask", "path": ["shop.ask"],
		"slots": {"amount": {"value": 40.0, "status": "confirmed"}}, "results": {}, "busy": false, "ended": false, "outcome": null, "takes_orders": true}`, r.query("state"))
	require.Equal(t, "null", r.query("turn", map[string]string{"id": "1"}))

	require.NoError(t, r.temporal.SignalWorkflow(r.ctx, r.id, "", "input",
		json.RawMessage(`{"id": "1", "kind": "utterance", "text": "Yes.", "verdict": {"slots": null, "advance": "shop.pay"}}`)))
	require.Equal(t, []string{"Paid 40.0."}, r.await("1").Say)

	var result json.RawMessage
	require.NoError(t, run.Get(r.ctx, &result))
	require.JSONEq(t, `{"outcome": "sold", "checkpoint": "shop.done", "slots": {"amount": 40.0}, "turns": 1}`, string(result))
	require.Contains(t, r.query("events", map[string]int{"after": 4}),
		`{"version":5,"type":"advance","by":"policy","to_checkpoint":"shop.ask","rule":"init"}`, "queries answer after the close")
	require.Contains(t, r.query("speech"), `"unsaid":["Paid 40.0."]`)
}

func TestEachCallShowsByNameInHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	require.Equal(t, []string{"look_up", "charge", "ship"}, toolNames(r.send(pay("1", 5))))
	var shown []string
	for _, event := range r.history(r.id, "") {
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			shown = append(shown, scheduled.GetActivityType().GetName()+string(scheduled.GetInput().GetPayloads()[0].GetData()))
		}
		if marker := event.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "LocalActivity" {
			shown = append(shown, string(marker.GetDetails()["data"].GetPayloads()[0].GetData()))
		}
	}
	require.Regexp(t, `(?s)look_up\{.*charge\{"request":\{"method":"POST"\},"asked":"b3M.*ship\{`, strings.Join(shown, "\n"))
}

func TestRepeatedIDGetsTheFirstTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	opening := r.start()
	first := r.send(chat("a"))
	r.signal(pay("a", 5))
	again, err := r.update(`{"id": "a", "kind": "end"}`)
	require.NoError(t, err)
	want, _ := json.Marshal(first)
	require.JSONEq(t, string(want), string(again))
	require.Equal(t, opening, r.start(), "joining answers with the opening")
	require.Len(t, r.events(wire.EventUtterance), 1)

	last := r.send(leave())
	_, err = r.session.Result(r.ctx)
	require.NoError(t, err)
	require.Equal(t, last, r.send(leave()), "even after the close")
	_, err = r.session.Send(r.ctx, chat("b"))
	require.ErrorIs(t, err, client.ErrEnded)
	_, err = r.client.Start(r.ctx, r.id, "shop", nil)
	require.ErrorIs(t, err, client.ErrEnded)
	_, err = r.client.Session("nobody").Send(r.ctx, chat("b"))
	require.ErrorIs(t, err, client.ErrNotFound)
}

func TestMalformedInputHarmsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	bad := map[string]string{
		`"hello"`:                            "expected a JSON object",
		`{"id": "x", "kind": "uttrance"}`:    "use one of utterance slots",
		`{"kind": "utterance", "text": 7}`:   `"text" cannot be a JSON number`,
		`{"kind": "webhook"}`:                `needs a "name"`,
		`{"kind": "note", "sealed": "AAAA"}`: "damaged",
		fmt.Sprintf(`{"kind": "note", "text": %q}`, strings.Repeat("x", 257<<10)): "over the limit of 256 KiB",
	}
	for input, want := range bad {
		_, err := r.update(input)
		require.ErrorContains(t, err, want)
		require.NoError(t, r.temporal.SignalWorkflow(r.ctx, r.id, "", "input", json.RawMessage(input)))
	}
	require.NoError(t, r.temporal.SignalWorkflow(r.ctx, r.id, "", "input", []byte{0xff}))
	require.NoError(t, r.temporal.SignalWorkflow(r.ctx, r.id, "", "input", nil))
	_, err := r.update(`{"kind": "utterance", "text": "Hi.", "verdict": {"slots": ["a"]}}`)
	require.NoError(t, err, "a malformed verdict costs only the verdict")
	require.Len(t, r.events(wire.EventDegraded), len(bad)+3)
	require.True(t, r.send(pay("x", 5)).Ended, "a malformed input's id may be used again")
}

func TestUnknownPlaybook(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	_, err := r.client.Start(r.ctx, r.id, "shoop", nil)
	require.ErrorIs(t, err, client.ErrCannotStart)
	require.ErrorContains(t, err, `unknown playbook "shoop"; the worker has: shop`)
	info, err := r.session.Describe(r.ctx)
	require.NoError(t, err)
	require.Equal(t, client.Failed, info.Status)

	_, err = r.client.Start(r.ctx, "Zoë", "shop", nil)
	require.ErrorIs(t, err, client.ErrBadInput)
	_, err = r.client.Session("Zoë").State(r.ctx)
	require.ErrorContains(t, err, "printable ASCII")

	_, err = r.client.Start(r.ctx, r.id+"-2", "shop", nil)
	require.NoError(t, err)
	_, err = r.client.Start(r.ctx, r.id+"-2", "other", nil)
	require.ErrorIs(t, err, client.ErrBadInput)
}

func TestQueriesAnswerWhileAToolRuns(t *testing.T) {
	for _, path := range []string{"/item", "/charge", "/ship"} {
		t.Run(path[1:], func(t *testing.T) {
			t.Parallel()
			r := newRig(t, shop)
			release := r.hold(path)
			r.start()
			r.signal(pay("1", 5))
			r.awaitRequest(path)
			r.signal(chat("Hello?"))

			speech, err := r.session.Speech(r.ctx)
			require.NoError(t, err)
			require.True(t, speech.Busy)
			require.True(t, speech.Barrier)
			require.Empty(t, speech.Verbatim, "no success before the pipeline has confirmed it")
			require.Equal(t, []wire.Message{{Role: "user", Content: "Go ahead."}, {Role: "user", Content: "Hello?"}}, speech.Messages)
			require.True(t, r.state().Busy)

			release()
			require.Equal(t, []string{"Paid 5."}, r.await("1").Say)
			require.Len(t, r.seen(path), 1)
		})
	}
}

func TestDirector(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop, func(r *rig) {
		r.options.Director = model.Func(func(_ context.Context, req model.Request, _ func(string)) (model.Response, error) {
			if !strings.HasSuffix(req.Messages[0].Content, `"Five, please."`) {
				return model.Response{Text: "I am not sure."}, nil
			}
			return model.Response{Text: "```json\n" + `{"slots": {"amount": "5"}, "advance": "shop.pay"}` + "\n```"}, nil
		})
	})
	r.start()
	require.Equal(t, "shop.ask", r.send(wire.Input{Kind: wire.KindUtterance, Text: "Hm."}).Checkpoint)
	require.Contains(t, r.events(wire.EventDegraded)[0].Detail, "malformed verdict")
	require.Equal(t, []string{"Paid 5."}, r.send(wire.Input{Kind: wire.KindUtterance, Text: "Five, please."}).Say)
}

func TestRevisionOvertakesAHeldTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	yes, wait := pay("yes", 5), chat("Yes, no wait.")
	yes.Position, yes.SettleMS, wait.Position, wait.SettleMS = 1, 10_000, 1, 10_000
	r.signal(yes)
	r.eventually("the turn is held", func() bool { return len(r.events(wire.EventUtterance)) == 1 })
	require.False(t, r.send(wait).Revised, "a turn that leads to no write is not held")
	require.True(t, r.await("yes").Revised)
	require.Empty(t, r.seen("/charge"))
}

func TestManyLargeInputsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.start()
	// Escaped as Go's encoder would, each is six times this size.
	text := strings.Repeat("<", 20<<10) + strings.Repeat("a", 230<<10)
	var all errgroup.Group
	for i := range 20 {
		all.Go(func() error {
			_, err := r.session.Send(r.ctx, wire.Input{ID: fmt.Sprint(i), Kind: wire.KindSummary, Text: text})
			return err
		})
	}
	require.NoError(t, all.Wait())
	require.Len(t, r.events(wire.EventSummary), 20)
	_, err := r.session.Send(r.ctx, wire.Input{Kind: wire.KindSummary, Text: text + strings.Repeat("é", 4<<10)})
	require.ErrorContains(t, err, "over the limit of 256 KiB")
}
