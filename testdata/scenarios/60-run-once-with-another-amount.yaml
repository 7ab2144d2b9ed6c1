about: A charge of 5 does not pass for a charge of 50, and the first result stays.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: ask, gate: soft, slots: {amount: {type: int}}, advance_when: [{when: pays, to: j.pay}]}
        - {id: pay, pipeline: main, say_verbatim: "Paid {{ slots.amount }}.", on_failure: j.ask, advance_when: [{when: pipeline.ok, judge: expr, to: j.ask}]}
  tools: [{id: pay, method: POST, url: "{{ env.BASE }}/charges", body: {amount: "{{ slots.amount }}"}, store_response_as: charge, run_once: true}]
  pipelines: [{id: main, steps: [{tool: pay}]}]
backend: {POST /charges: [{status: 201, json: {}}]}
inputs:
  - {kind: utterance, text: Five., verdict: {slots: {amount: 5}, advance: j.pay}}
  - {kind: utterance, text: Fifty., verdict: {slots: {amount: 50}, advance: j.pay}}
expect:
  say: [Paid 5.]
  failed: true
  results: {charge: {ok: true, status: 201}}
  requests: [{method: POST, path: /charges, json: {amount: "5"}}]
