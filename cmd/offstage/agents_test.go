package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client/model"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/testkit/fakemodel"
	"github.com/offstage/offstage/internal/testkit/testserver"
	"github.com/offstage/offstage/worker"
)

func TestChatDecidesApprovalsForAnotherWorker(t *testing.T) {
	s := newShell(t)
	file := s.write("till/agents.yaml", "system: {name: Till}\ntools: {refund: null}\nagents: {till: {tools: [refund]}}\ngraph: {till: null}")
	s.refuses(exitFailed, "no implementation of the tool refund; `offstage generate", "chat", file, "--address", testserver.Address(t))

	w, err := worker.New(testserver.Client(t), worker.Options{
		TaskQueue: s.queue, Key: s.env["OFFSTAGE_KEY"], AgentModel: fakemodel.New(t, fakemodel.Obey).Model(model.OpenAI),
	})
	require.NoError(t, err)
	worker.Func(w, "refund", func(_ context.Context, _ worker.Call, args map[string]string) (string, error) {
		return "Refunded " + args["order"], nil
	})
	require.NoError(t, w.LoadFile(file))
	require.NoError(t, w.Start())
	defer w.Stop()

	out := s.piping("refund {\"order\": \"A\"}\nno\nrefund {\"order\": \"B\"}\nyes\n").ok("chat", file, "--no-worker", "--task-queue", s.queue)
	require.Regexp(t, `(?s)order A.*\[denied\].*order B.*agent +Refunded B`, out)
	require.NotContains(t, out, "Refunded A")
}

func TestAdviceForAnAgentNamesTheClaim(t *testing.T) {
	state := wire.State{Agents: true, Failures: []wire.Failure{{Tool: "refund", Claim: "refund-ab-1"}}}
	require.Regexp(t, `^[^\n]*\n  offstage session reset s --resend refund-ab-1\n[^\n]*\n  offstage session resolve s refund --went-through --reason TEXT$`, advice("s", state))
	state.Failures = []wire.Failure{{Message: "the caller got no answer"}}
	require.Regexp(t, `^[^\n]*\n  offstage session reset s$`, advice("s", state))
	require.NotRegexp(t, `run_once|playbook`, advice("s", state))
}
