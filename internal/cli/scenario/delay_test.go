package scenario_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/cli/scenario"
	"github.com/offstage/offstage/internal/testkit/testserver"
)

// slowDesk runs the pipeline that it is given, with every tool but the undo taking 10 s.
const slowDesk = `
playbook: |
  env: {API: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: menu, advance_when: [{when: go, to: j.work}]}
        - {id: work, pipeline: work, on_failure: j.sorry, advance_when: [{when: pipeline.ok, judge: expr, to: j.done}]}
        - {id: balance, advance_when: [{when: heard, to: j.menu}]}
        - {id: done, terminal: true, outcome: done}
        - {id: sorry, terminal: true, outcome: sorry}
        - {id: bye, terminal: true, outcome: bye}
        - {id: person, terminal: true, outcome: person, handover: true}
  interrupts:
    - {id: person, when: wants a person, to: j.person}
    - {id: bye, when: says goodbye, to: j.bye}
    - {id: balance, when: wants the balance, to: j.balance, resume: true}
  tools:
    - {id: look, type: function, idempotent: true}
    - {id: get, url: "{{ env.API }}/get"}
    - {id: late, url: "{{ env.API }}/get", timeout: 5}
    - {id: hold, method: POST, url: "{{ env.API }}/hold", compensate: release}
    - {id: release, method: POST, url: "{{ env.API }}/release"}
    - {id: charge, method: POST, url: "{{ env.API }}/charge", run_once: true}
    - {id: confirm, method: POST, url: "{{ env.API }}/confirm", idempotent: true}
    - {id: ship, method: POST, url: "{{ env.API }}/ship"}
  pipelines: [{id: work, background: %t, steps: [%s]}, {id: hook, steps: [{tool: get}, {tool: ship}]}, {id: crm, steps: [{tool: release, on: {ok: {retry: 0}}}]}]
  handlers: [{id: hook, on: webhook.hook, pipeline: hook}%s]
backend: {GET /get: {delay: 10}, POST /hold: {delay: 10}, POST /charge: {delay: 10}, POST /ship: {delay: 10}, POST /confirm: {delay: 10}, POST /release: {}}
tools: {look: {delay: 10}}
inputs: [%s]
expect: {path: [j.menu, %s], failed: %t, requests: [%s]}
`

func TestWhatHappensWhileAToolRuns(t *testing.T) {
	t.Parallel()
	const (
		start   = "{kind: utterance, verdict: {advance: j.work}}, "
		wait    = "{kind: wait, seconds: 11}, "
		chat    = "{kind: utterance, verdict: {}}, "
		person  = "{kind: utterance, verdict: {interrupt: person}}, "
		bye     = "{kind: utterance, verdict: {interrupt: bye}}, "
		balance = "{kind: utterance, verdict: {interrupt: balance}}, "
		heard   = "{kind: utterance, verdict: {advance: j.menu}}, "
	)
	for name, c := range map[string]struct {
		steps, inputs, path       string
		requests                  []string
		background, atEnd, failed bool
	}{
		"a look-up is abandoned, and the charge never sent": {steps: "get charge", inputs: start + chat + person, path: "j.work, j.person", requests: []string{"get"}},
		"other words wait":                        {steps: "get charge", inputs: start + chat, path: "j.work, j.done", requests: []string{"get", "charge"}},
		"a write is waited for":                   {steps: "charge", inputs: start + person, path: "j.work, j.person", requests: []string{"charge"}},
		"a look-up after it is not sent":          {steps: "charge get", inputs: start + person, path: "j.work, j.person", requests: []string{"charge"}},
		"what was paid for is finished":           {steps: "charge get ship", inputs: start + wait + person, path: "j.work, j.person", requests: []string{"charge", "get", "get", "ship"}},
		"a hold is taken back":                    {steps: "hold charge", inputs: start + person, path: "j.work, j.person", requests: []string{"hold", "release"}},
		"a goodbye stops a look-up":               {steps: "get charge", inputs: start + bye, path: "j.work, j.bye", requests: []string{"get"}},
		"a goodbye lets a payment finish":         {steps: "charge ship", inputs: start + bye, path: "j.work, j.done", requests: []string{"charge", "ship"}},
		"a detour looks up again":                 {steps: "get", inputs: start + balance + heard, path: "j.work, j.balance, j.work, j.done", requests: []string{"get", "get"}},
		"a detour comes before the end":           {steps: "charge ship", inputs: start + balance + wait + wait + heard, path: "j.work, j.balance, j.work, j.done", requests: []string{"charge", "ship"}},
		"a webhook's work is not lost":            {steps: "get", inputs: "{kind: webhook, name: hook}, " + person, path: "j.person", requests: []string{"get", "get", "ship"}},
		"a function's look-up is abandoned":       {steps: "look charge", inputs: start + person, path: "j.work, j.person"},
		"an idempotent write follows its payment": {steps: "charge confirm", inputs: start + person, path: "j.work, j.person", requests: []string{"charge", "confirm"}},
		"and is waited for":                       {steps: "confirm", inputs: start + person, path: "j.work, j.person", requests: []string{"confirm"}},
		"a delay can outlast the timeout":         {steps: "late", inputs: start, path: "j.work, j.sorry", requests: []string{"get"}, failed: true},
		"the checkpoint learns how it ended":      {steps: "get", background: true, inputs: start + chat, path: "j.work, j.done", requests: []string{"get"}},
		"or that it failed":                       {steps: "late", background: true, inputs: start + balance + wait + heard, path: "j.work, j.balance, j.work, j.sorry", requests: []string{"get"}, failed: true},
		"the background outlives the call":        {steps: "get charge", background: true, inputs: start + person, path: "j.work, j.person", requests: []string{"get", "charge"}},
		"an idle call's end handler can fail":     {steps: "get", atEnd: true, inputs: "{kind: wait, seconds: 100000}", requests: []string{"release"}, failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			steps, requests, atEnd := "", "", ""
			for id := range strings.FieldsSeq(c.steps) {
				steps += "{tool: " + id + "}, "
			}
			for _, id := range c.requests {
				requests += fmt.Sprintf("{method: %s, path: /%s}, ", cmp.Or(map[string]string{"get": "GET"}[id], "POST"), id)
			}
			if c.atEnd {
				atEnd = ", {id: crm, on: session.end, pipeline: crm}"
			}
			s, err := scenario.Load(write(t, fmt.Sprintf(slowDesk, c.background, steps, atEnd, c.inputs, c.path, c.failed, requests)))
			require.NoError(t, err)
			report, err := s.Run(t.Context())
			passes(t, report, err)
			report, err = s.RunOn(t.Context(), scenario.Server{Client: testserver.Client(t)})
			passes(t, report, err)
		})
	}
}
