package workflows_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
)

// quoted tells a price, and charges it if the caller agrees.
const quoted = `
env: {BASE: "${BASE}"}
journeys:
  shop:
    checkpoints:
      - {id: quote, pipeline: quote, say_verbatim: "That is {{ results.quote.data.amount }}. May I?", advance_when: [{when: pipeline.ok, judge: expr, to: shop.ask}]}
      - {id: ask, advance_when: [{when: agrees, to: shop.pay}]}
      - {id: pay, pipeline: pay, on_failure: shop.sorry, advance_when: [{when: pipeline.ok, judge: expr, to: shop.done}]}
      - {id: done, terminal: true, outcome: sold, say_verbatim: "Receipt {{ results.charge.data.id }}."}
      - {id: sorry, terminal: true, outcome: sorry, say_verbatim: Sorry., on_enter: [ticket]}
tools:
  - {id: quote, url: "{{ env.BASE }}/quote", store_response_as: quote}
  - {id: charge, method: POST, url: "{{ env.BASE }}/charge", body: {amount: "{{ results.quote.data.amount }}"}, store_response_as: charge, run_once: true}
  - {id: ship, method: POST, url: "{{ env.BASE }}/ship"}
  - {id: ticket, method: POST, url: "{{ env.BASE }}/ticket"}
pipelines:
  - {id: quote, steps: [{tool: quote}]}
  - {id: pay, steps: [{tool: charge}, {tool: ship}]}
`

// agreeTo40 plays a call that fails at path with status. The backend is then mended, and its price raised.
func (r *rig) agreeTo40(path string, status int) {
	r.Helper()
	r.on("/quote", reply(http.StatusOK, `{"amount": 40}`))
	r.on(path, reply(status, "{}"))
	require.Equal(r, []string{"That is 40. May I?"}, r.start().Say)
	r.send(wire.Input{ID: "yes", Kind: wire.KindUtterance, Text: "yes", Verdict: &wire.Verdict{Advance: "shop.pay"}})
	r.requireFailed("")
	r.on(path, nil)
	r.on("/quote", reply(http.StatusOK, `{"amount": 90}`))
}

func (r *rig) requireFailed(message string) {
	r.Helper()
	_, err := r.session.Result(r.ctx)
	require.ErrorIs(r, err, client.ErrFailed)
	require.ErrorContains(r, err, message)
}

func (r *rig) requireOutcome(outcome string) {
	r.Helper()
	result, err := r.session.Result(r.ctx)
	require.NoError(r, err)
	require.Equal(r, outcome, result.Outcome)
}

func (r *rig) texts(kind wire.EventType) (texts []string) {
	for _, event := range r.events(kind) {
		texts = append(texts, event.Text+event.Detail)
	}
	return texts
}

func TestAYesIsToThePriceThatWasHeard(t *testing.T) {
	broken := strings.Replace(quoted, `BASE }}/charge"`, `BASE }}/charge/{{ slots.missing }}"`, 1)
	t.Run("the charge is mended", func(t *testing.T) {
		r := newRig(t, broken)
		r.agreeTo40("/none", 0)
		r.book = quoted
		r.restartWorker()
		_, err := r.session.Reset(r.ctx, client.ResetOptions{FromStart: true, Operator: client.Operator{By: "night shift", Reason: "a bad template"}})
		require.NoError(t, err)
		r.requireOutcome("sold")
		require.Len(t, r.seen("/charge"), 1)
		require.Contains(t, r.seen("/charge")[0].body, "40")
		require.Equal(t, []string{"That is 40. May I?", "yes"}, r.texts(wire.EventUtterance)[:2])
		require.Regexp(t, `reset at \S+ by night shift: a bad template\n.*last line was "Sorry."`, strings.Join(r.texts(wire.EventDegraded), "\n"))
	})
	t.Run("the quote is mended too", func(t *testing.T) {
		r := newRig(t, broken)
		r.agreeTo40("/none", 0)
		r.book = strings.Replace(quoted, "/quote", "/quote?v=2", 1)
		r.restartWorker()
		for range 2 {
			_, err := r.session.Reset(r.ctx, client.ResetOptions{FromStart: true})
			require.NoError(t, err)
			r.requireFailed("it has come to shop.ask, where it needs the caller")
			require.Empty(t, r.seen("/charge"))
			require.Contains(t, r.texts(wire.EventUtterance), "yes")
			state, err := r.session.State(r.ctx)
			require.NoError(t, err)
			require.Equal(t, wire.Outcome("sorry"), state.Outcome, "the caller did not hang up")
		}
	})
}

func TestAnUnknownOutcomeIsSentAgainOnlyIfItDidNotGoThrough(t *testing.T) {
	for _, tool := range []string{"charge", "ship"} {
		for _, wentThrough := range []bool{true, false} {
			t.Run(fmt.Sprint(tool, " ", wentThrough), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, quoted)
				r.agreeTo40("/"+tool, http.StatusGatewayTimeout)
				r.resetAsTheUIDoes()
				r.requireFailed("outcome unknown")
				require.Len(t, r.seen("/"+tool), 1)
				require.Len(t, r.seen("/ticket"), 1)

				_, err := r.session.Resolve(r.ctx, "quote", client.Resolution{})
				require.ErrorContains(t, err, `no call of "quote" has an unknown outcome`)
				if tool == "charge" {
					_, err = r.session.Resolve(r.ctx, tool, client.Resolution{WentThrough: true})
					require.ErrorContains(t, err, "the playbook keeps the answer")
				}
				resolution, sent := client.Resolution{WentThrough: wentThrough}, 2
				if wentThrough {
					resolution.Data, sent = json.RawMessage(`{"id": "ch_81"}`), 1
				}
				turn, err := r.session.Resolve(r.ctx, tool, resolution)
				require.NoError(t, err)
				if tool == "charge" && wentThrough {
					require.Equal(t, []string{"Receipt ch_81."}, turn.Say)
				}
				r.requireOutcome("sold")
				r.resetAsTheUIDoes()
				r.requireOutcome("sold")
				require.Len(t, r.seen("/"+tool), sent)
				require.Len(t, append(r.seen("/charge"), r.seen("/ship")...), sent+1)
			})
		}
	}
}

func TestADismissedCallSendsNothingAndCanStillBeFinished(t *testing.T) {
	t.Parallel()
	r := newRig(t, quoted)
	r.agreeTo40("/ship", http.StatusServiceUnavailable)
	require.NoError(t, r.session.Dismiss(r.ctx, client.Operator{Reason: "shipped by hand"}))
	r.requireOutcome("sorry")
	require.Len(t, r.seen("/ship"), 1)
	require.Regexp(t, "dismissed at .*: shipped by hand", r.texts(wire.EventDegraded))
	require.ErrorIs(t, r.session.Dismiss(r.ctx, client.Operator{}), client.ErrNothingToReset)

	r.resetAsTheUIDoes()
	r.requireOutcome("sold")
}

func TestResettingAnOldRunGoesByTheLatest(t *testing.T) {
	t.Parallel()
	r := newRig(t, quoted)
	r.agreeTo40("/ship", http.StatusServiceUnavailable)
	first, err := r.session.Describe(r.ctx)
	require.NoError(t, err)
	_, err = r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	r.requireOutcome("sold")
	r.eventually("the second run is listed", func() bool {
		for info := range r.client.List(r.ctx, "ExecutionStatus = 'Completed'") {
			if info.ID == r.id {
				return true
			}
		}
		return false
	})

	for _, event := range r.history(r.id, first.RunID) {
		if event.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			_, err := r.temporal.ResetWorkflowExecution(r.ctx, &workflowservice.ResetWorkflowExecutionRequest{
				Namespace: "default", WorkflowExecution: &commonpb.WorkflowExecution{WorkflowId: r.id, RunId: first.RunID},
				WorkflowTaskFinishEventId: event.GetEventId(), RequestId: uuid.NewString(),
			})
			require.NoError(t, err)
			r.requireOutcome("sold")
			require.Len(t, r.seen("/ship"), 2, "after a reset to event %d", event.GetEventId())
		}
	}
}

func TestAResetReachesBackOverContinueAsNew(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop)
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	r.start()
	r.send(pay("pay", 5))
	first, err := r.session.Describe(r.ctx)
	require.NoError(t, err)
	for i := range 500 {
		r.signal(wire.Input{ID: fmt.Sprint(i), Kind: wire.KindNote, Text: "x"})
	}
	r.eventually("a second run has begun", func() bool {
		info, err := r.session.Describe(r.ctx)
		return err == nil && info.RunID != first.RunID
	})
	r.send(wire.Input{ID: "last", Kind: wire.KindNote, Text: "the last"})
	r.on("/ship", nil)
	turn, err := r.session.Reset(r.ctx, client.ResetOptions{})
	require.NoError(t, err)
	require.Equal(t, wire.Outcome("sold"), turn.Outcome)
	r.requireOutcome("sold")
	require.Contains(t, r.texts(wire.EventUtterance), "the last")
	require.Len(t, r.seen("/charge"), 1)
}

func TestAHoldThatItsHandlerReleasedIsNotChargedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, strings.NewReplacer(
		`/quote", store`, `/quote", method: POST, ttl_seconds: 0.1, on_expire: lapse, store`,
		"{id: sorry, terminal: true, outcome: sorry,", "{id: sorry,",
		"pipelines:", "  - {id: release, method: POST, url: \"{{ env.BASE }}/release\"}\nhandlers: [{id: lapse, on: timer.lapsed, pipeline: lapse}]\npipelines:\n  - {id: lapse, steps: [{tool: release}]}",
	).Replace(quoted))
	r.on("/ship", reply(http.StatusServiceUnavailable, "{}"))
	answer := r.holdThen("/quote", `{"amount": 40}`)
	go func() { _, _ = r.client.Start(r.ctx, r.id, "shop", nil) }()
	r.awaitRequest("/quote")
	r.signal(wire.Input{ID: "yes", Kind: wire.KindUtterance, Text: "yes", Verdict: &wire.Verdict{Advance: "shop.pay"}})
	answer()
	r.awaitRequest("/release")
	r.signal(wire.Input{Kind: wire.KindEnd})
	r.requireFailed("stopped at ship")

	r.on("/ship", nil)
	r.resetAsTheUIDoes()
	r.requireFailed("a reset cannot finish the call: release has been called since")
	for _, path := range []string{"/quote", "/charge", "/ship", "/release", "/ticket"} {
		require.Len(t, r.seen(path), 1, path)
	}
}
