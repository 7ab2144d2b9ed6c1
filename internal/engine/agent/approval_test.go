package agent_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/engine/tool"
)

var refund = calls(`refund {"order": 1, "why": "broken"}`)

func TestACallWaitsForItsApproval(t *testing.T) {
	r := newRig(t, shop, nil)
	turn := r.ask("till", refund)
	require.NotNil(t, turn.Approval)
	id := turn.Approval.ID
	assert.Equal(t, &wire.Approval{
		ID: id, Agent: "till", Tool: "refund", Arguments: []byte(`{"order":1,"why":"broken"}`), Description: "Refunds an order.", Provider: wire.ProviderLocal,
	}, turn.Approval)
	assert.Equal(t, turn.Approval, r.engine.State().Approval)
	assert.Equal(t, turn.Approval, r.engine.Speech(nil).Approval)
	assert.Equal(t, "desk/till", turn.Checkpoint)
	assert.Equal(t, 7*24*time.Hour, r.engine.IdleTimeout())
	assert.Empty(t, turn.Say)

	turn = r.decide("another", "allow")
	assert.Equal(t, id, turn.Approval.ID)
	assert.Equal(t, []string{`no approval with the id "another" is waiting, so nothing was done`}, turn.Ignored)
	assert.Empty(t, r.sent())

	turn = r.decide(id, "Approved")
	assert.Equal(t, []string{"done"}, turn.Say)
	assert.Nil(t, turn.Approval)
	assert.Equal(t, &tool.Once{Tool: id}, r.calls[0].Once)
	assert.Contains(t, r.engine.State().RunOnce, id)
	assert.Equal(t, 30*time.Minute, r.engine.IdleTimeout())

	next := r.ask("till", refund).Approval.ID
	assert.Equal(t, next, r.decide(id, "allow").Approval.ID, "an old decision does not approve the same call again")
	assert.Len(t, r.sent(), 1)
	assert.Equal(t, []string{next}, r.engine.Uncalled())
}

// Histories store these ids, and claims are named for them.
func TestApprovalIDs(t *testing.T) {
	id := func(before, args string) string {
		r := newRig(t, shop, nil)
		r.say(before)
		return r.ask("till", calls("refund "+args)).Approval.ID
	}
	first := id("Hello.", `{"order": 1, "pin": "1"}`)
	assert.Equal(t, "refund-109b345fd8f0ce8b7f7b-1", first)
	assert.Equal(t, first, id("Other words.", `{"pin": "1", "order": 1}`))
	assert.Equal(t, first, id("Hello.", `{"order": 1.0, "pin": "1"}`))
	assert.Equal(t, id("Hello.", `{"a": [{"n": 100}, 0]}`), id("Hello.", `{"a": [{"n": 1e2}, -0.0]}`))
	assert.NotEqual(t, first, id("Hello.", `{"order": 1.5, "pin": "1"}`))
	assert.NotEqual(t, first, id("Hello.", `{"order": 2, "pin": "1"}`))
	assert.NotEqual(t, first, id("Hello.", `{"order": 1, "pin": "2"}`))
}

func TestDenial(t *testing.T) {
	for _, decision := range []string{"deny", "yes please", ""} {
		r := newRig(t, shop, nil)
		first := r.ask("till", refund).Approval.ID
		turn := r.decide(first, decision)
		assert.True(t, strings.HasPrefix(turn.Say[0], "[denied]"))
		assert.Equal(t, decision == "deny", len(turn.Ignored) == 0)
		assert.Equal(t, "refund [local] denied (0ms)", turn.Tools[0].String())

		second := r.ask("till", refund).Approval.ID
		r.decide(first, "allow")
		assert.Empty(t, r.sent(), "the first decision stands")
		r.decide(second, "allow")
		assert.Equal(t, first, r.calls[0].Once.Tool, "a history in which the first was allowed shares the claim")
		assert.Empty(t, r.engine.Uncalled())
	}
}

func TestEachCallOfAnAnswerHasItsOwnApproval(t *testing.T) {
	r := newRig(t, shop, nil)
	turn := r.ask("till", calls(`refund {"order": 1}`, `refund {"order": 2}`))
	turn = r.decide(turn.Approval.ID, "allow")
	assert.Len(t, turn.Tools, 1)
	assert.JSONEq(t, `{"order": 2}`, string(turn.Approval.Arguments))
	r.decide(turn.Approval.ID, "deny")
	assert.Len(t, r.sent(), 1)
	assert.Len(t, r.told("till"), 2)
}

func TestAGrantCoversOneCallerAgentAndTool(t *testing.T) {
	r := newRig(t, strings.Replace(shop, "tools: [refund]", "tools: [refund, order]", 1), wire.Values{"user_id": "ada"})
	r.decide(r.ask("till", refund).Approval.ID, "allow_for_session")
	assert.Nil(t, r.ask("till", calls(`refund {"order": 2}`)).Approval)
	assert.NotNil(t, r.calls[1].Once)

	r.decide(r.ask("till", calls(`order {}`)).Approval.ID, "deny")
	r.apply(wire.Input{Kind: wire.KindSlots, Slots: wire.Values{"user_id": "bob"}})
	assert.NotNil(t, r.ask("till", refund).Approval)
}

func TestWordsWaitForTheApproval(t *testing.T) {
	r := newRig(t, shop, nil)
	id := r.ask("till", refund).Approval.ID
	r.apply(wire.Input{Kind: wire.KindUtterance, Text: "And", Position: 2})
	r.apply(wire.Input{Kind: wire.KindUtterance, Text: "And when do you close?", Position: 2})
	turn := r.say("Hello?")
	assert.Equal(t, id, turn.Approval.ID)
	assert.Empty(t, turn.Say)
	assert.Len(t, r.asked["desk"], 1)
	assert.Equal(t, []wire.Message{
		{Role: wire.RoleUser, Content: "Hello."}, {Role: wire.RoleUser, Content: "And when do you close?"}, {Role: wire.RoleUser, Content: "Hello?"},
	}, r.engine.Speech(nil).Messages)
	assert.Equal(t, []string{"done", "And when do you close?\nHello?"}, r.decide(id, "allow").Say)

	r.ask("till", refund)
	turn = r.say(strings.Repeat("x", wire.MaxInputBytes))
	assert.True(t, turn.Tools[0].Denied)
	assert.Len(t, turn.Say, 2)
}

func TestEndingWithdrawsTheApproval(t *testing.T) {
	r := newRig(t, shop, nil)
	id := r.ask("till", refund).Approval.ID
	assert.Nil(t, r.apply(wire.Input{Kind: wire.KindEnd}).Approval)
	r.decide(id, "allow")
	assert.Empty(t, r.say("Hello?").Say)
	assert.Empty(t, r.sent())
}

func TestAnUnknownOutcomeIsRepeatedOnlyByAPerson(t *testing.T) {
	lost := tool.Unknown(errors.New("the worker stopped"))
	r := newRig(t, shop+"execution: {allow_duplicate_tool_calls: true}", nil)
	r.results["hours"], r.results["order"] = []tool.Result{lost}, []tool.Result{lost}
	r.ask("floor", calls(`hours {}`, `order {}`, `order {}`, `order {"n": 2}`))
	assert.Equal(t, []string{"hours", "order", "order"}, r.sent())
	assert.Contains(t, r.told("floor")[2], "outcome unknown: the worker stopped. It may have been carried out.")
	assert.Nil(t, r.calls[1].Once, "an idempotent tool needs no claim")

	failures := r.engine.Failures()
	require.Len(t, failures, 1)
	assert.Equal(t, "order", failures[0].Tool)
	assert.Contains(t, failures[0].Message, "--resend "+r.calls[2].Once.Tool)

	turn := r.ask("floor", calls(`order {}`))
	require.NotNil(t, turn.Approval, "though the agent is auto")
	r.decide(turn.Approval.ID, "allow")
	assert.Empty(t, r.engine.Failures())
}

func TestACallThatNeverLeftKeepsItsClaim(t *testing.T) {
	r := newRig(t, shop, nil)
	r.results["refund"] = []tool.Result{tool.Unsent(errors.New("connection refused"))}
	first := r.ask("till", refund).Approval.ID
	r.decide(first, "allow")
	second := r.ask("till", refund).Approval.ID
	r.decide(second, "allow")
	assert.NotEqual(t, first, second)
	assert.Equal(t, r.calls[0].Once, r.calls[1].Once)
}

// Whatever the models, the caller and the approver do, each model request is
// whole (the rig checks that), and the till's tool runs only on its approval.
func TestOnlyApprovedCallsAreSentAndNoClaimRepeats(t *testing.T) {
	wishes := rapid.SliceOfN(rapid.SampledFrom([]string{
		`refund {"n": 1}`, `refund {"n": 2}`, `order {}`, `find {}`, `till {"message": "m"}`, `floor {"message": "m"}`, `nothing 1`,
	}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, shop, nil)
		ids, claims := []string{"unheard-of"}, map[string]bool{}
		for range 30 {
			for _, node := range []string{"desk", "till", "floor"} {
				r.will(node, calls(wishes.Draw(t, node)...))
			}
			waiting, before, allowed := r.engine.State().Approval, len(r.calls), false
			var turn wire.Turn
			switch action := rapid.SampledFrom([]string{"say", "say", "allow", "allow", "deny", "shed"}).Draw(t, "action"); action {
			case "say":
				turn = r.say("Hello.")
			case "shed":
				r.engine.Shed(1)
			default:
				id := rapid.SampledFrom(ids[max(0, len(ids)-2):]).Draw(t, "id")
				turn, allowed = r.decide(id, action), action == "allow" && waiting != nil && waiting.ID == id
				require.False(t, waiting != nil && waiting.ID == id && turn.Approval != nil && turn.Approval.ID == id, "an id is asked twice")
			}
			if a := turn.Approval; a != nil && (waiting == nil || waiting.ID != a.ID) {
				require.False(t, slices.Contains(ids, a.ID), "the id %s repeats", a.ID)
				ids = append(ids, a.ID)
			}
			for i, call := range r.calls[before:] {
				require.Equal(t, allowed && i == 0, call.Tool.ID == "refund")
				if call.Once != nil {
					require.False(t, claims[call.Once.Tool], "the claim %s repeats", call.Once.Tool)
					claims[call.Once.Tool] = true
				}
			}
		}
	})
}

func TestAWriteStandsHoweverManyCallsFailAfterIt(t *testing.T) {
	r := newRig(t, shop, nil)
	r.ask("floor", calls(`order {}`))
	for range 120 {
		r.results["order"] = []tool.Result{{Error: "refused"}}
		r.ask("floor", calls(`order {}`))
	}
	for name, call := range r.engine.State().RunOnce {
		assert.Equal(t, name == r.calls[1].Once.Tool, call.Stands, name)
	}
	assert.Contains(t, r.engine.State().RunOnce, r.calls[1].Once.Tool)
}
