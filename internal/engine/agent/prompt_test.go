package agent_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/wire"
)

func TestNothingChangesUnderSignedReasoning(t *testing.T) {
	r := newRig(t, shop, nil)
	r.ask("floor", calls(`hours {}`))
	r.asked["desk"] = nil
	handOver, refund := calls(`till {"message": "Please."}`), calls(`refund {"order": 1}`)
	handOver.Calls[0].Opaque, refund.Calls[0].Opaque = json.RawMessage(`"signed"`), json.RawMessage(`"signed"`)
	r.will("desk", handOver)
	r.will("till", refund)
	approval := r.say("Refund it.").Approval
	r.apply(wire.Input{Kind: wire.KindSummary, Text: "They want a refund."})
	r.decide(approval.ID, "allow_once")

	for _, node := range []string{"desk", "till"} {
		first, last := r.asked[node][0], r.last(node)
		require.Len(t, last.Messages, len(first.Messages)+2)
		last.Messages = last.Messages[:len(first.Messages)]
		require.Equal(t, first, last)
		require.Contains(t, last.System, "floor called hours: succeeded")
	}
	r.say("Thanks.")
	require.Contains(t, r.last("desk").System, "They want a refund.")
	require.Contains(t, r.last("desk").System, "till called refund: succeeded")
}

func TestExtraDefaultJoinsAPromptUnlessItIsOff(t *testing.T) {
	r := newRig(t, strings.Replace(shop, "description: Refunds.,", "description: Refunds., prompts: {extra_default: false},", 1), nil)
	r.ask("till")
	require.Equal(t, "Refunds.", r.last("till").System)
	require.Regexp(t, `(?s)^Front desk for.*\n\nKeep to the job`, r.last("desk").System)
}
