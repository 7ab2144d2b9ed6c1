package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/internal/claim"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

const charger = `
journeys:
  j:
    checkpoints:
      - {id: ask, advance_when: [{when: ready, to: j.pay}]}
      - {id: pay, pipeline: pay, on_failure: j.end, advance_when: [{when: pipeline.ok, judge: expr, to: j.end}]}
      - {id: end, terminal: true, outcome: done}
tools: [{id: charge, method: POST, url: "http://127.0.0.1:1/charge", run_once: true}]
pipelines: [{id: pay, steps: [{tool: charge}]}]
`

func TestShowFindsALateAnswerInTheClaim(t *testing.T) {
	s := newShell(t)
	s.worker(s.queue + "=" + s.write("charger.yaml", charger))
	s.begin(s.queue)
	sessions, err := client.New(testserver.Client(t), client.Options{})
	require.NoError(t, err)
	info, err := sessions.Session(s.queue).Describe(t.Context())
	require.NoError(t, err)

	// Its holder takes the claim and falls silent, so this worker sends nothing.
	store, id := claim.Store{Service: testserver.Client(t).WorkflowService(), Namespace: "default"}, claim.ID{FirstRun: info.FirstRunID, Name: "charge"}
	_, err = store.Take(t.Context(), id, claim.Holder{Session: s.queue}, s.queue, "token")
	require.NoError(t, err)
	s.ok("session", "send", s.queue, "--verdict", `{"advance": "j.pay"}`)
	s.awaitClosed(s.queue)
	assert.Contains(t, s.ok("session", "show", s.queue), "resolve "+s.queue+" charge --did-not")

	require.NoError(t, store.Record(t.Context(), id, json.RawMessage(`{"result": {"ok": true, "status": 201}}`)))
	shown := s.ok("session", "show", s.queue)
	assert.Regexp(t, `late answer +charge: it succeeded \(201\)`, shown)
	assert.NotContains(t, shown, "--did-not")
}
