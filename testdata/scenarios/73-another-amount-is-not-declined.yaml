about: With no refused, a 402 stands for the same request. Another amount fails with no status, and repeat does not continue past a failure.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: ask, gate: soft, slots: {amount: {type: int}, invoice: {}}, advance_when: [{when: pays, to: j.pay}]}
        - {id: pay, pipeline: pay, advance_when: [{when: pipeline.ok, judge: expr, to: j.paid}]}
        - {id: paid, auto: true, say_verbatim: "Paid.", advance_when: [{when: said, to: j.ask}]}
        - {id: declined, auto: true, say_verbatim: "Declined.", advance_when: [{when: said, to: j.ask}]}
        - {id: failed, auto: true, say_verbatim: "Failed with {{ results.charge.status }}.", advance_when: [{when: said, to: j.ask}]}
  tools:
    - {id: pay, method: POST, url: "{{ env.BASE }}/charges/{{ slots.amount }}", store_response_as: charge, run_once: true}
  pipelines: [{id: pay, steps: [{tool: pay, on: {http_402: j.declined, repeat: continue, failed: j.failed}}]}]
backend: {POST /charges/50: {status: 402}}
inputs:
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 50}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 50}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 10}, advance: j.pay}}
expect:
  say: [Declined., Declined., Failed with None.]
  failed: true
  results:
    charge: {ok: false, status: null, recorded: true, error: "pay is run_once and was already sent with a different request, so it was not sent again"}
  requests:
    - {method: POST, path: /charges/50}
