package gateway_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
)

func refunds(req fakemodel.Request) fakemodel.Reply {
	if last := req.Messages[len(req.Messages)-1]; last.Role == model.RoleTool {
		return fakemodel.Reply{Text: "Result: " + last.Content}
	}
	if !strings.HasPrefix(req.LastUser(), "refund") {
		return fakemodel.Reply{Text: "You said: " + req.LastUser()}
	}
	return fakemodel.Reply{Calls: []model.Call{{Name: "refund", Arguments: json.RawMessage(`{"order_id": 7, "why": "broken"}`)}}}
}

func TestAnAgentsApprovalIsAskedAsAQuestion(t *testing.T) {
	r := newRig(t, setup{file: "testdata/agents.yaml", noModel: true, script: refunds})
	const question = "I need your approval to run refund with order id 7, why broken. Shall I go ahead? Please say yes or no."
	c := r.call()
	c = c.played(c.must()).says("refund order 7")
	for range 2 {
		require.Equal(t, question, c.must())
	}
	require.Equal(t, question, c.played(question).says("wait what").must())
	for _, words := range []string{"wait what does it cost", "why not"} { // the first revises "wait what"
		c = c.played(question).says(words)
		for range 2 {
			require.Equal(t, question, c.must())
		}
	}
	require.Zero(t, r.writes.Load())

	c = c.played(question).says("Yes, please.")
	const answer = "Result: refunded You said: wait what does it cost why not"
	for range 2 {
		require.Equal(t, answer, c.must())
	}
	require.EqualValues(t, 1, r.writes.Load())

	c = c.played(answer).says("refund it again")
	require.Equal(t, question, c.must())
	require.Contains(t, c.played(question).says("no").must(), "[denied]")
	require.EqualValues(t, 1, r.writes.Load())
}
