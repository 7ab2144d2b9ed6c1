about: A refused status lets a retry or another amount be sent. Once one has gone through, nothing more is.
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
        - {id: again, auto: true, say_verbatim: "Again: {{ results.charge.recorded }}.", advance_when: [{when: said, to: j.ask}]}
  tools:
    - {id: pay, method: POST, url: "{{ env.BASE }}/charges/{{ slots.amount }}", store_response_as: charge, run_once: true, refused: [402, 429]}
  pipelines: [{id: pay, steps: [{tool: pay, on: {http_402: j.declined, http_429: {retry: 1}, repeat: j.again, failed: j.failed}}]}]
backend:
  POST /charges/50: {status: 402}
  POST /charges/10: [{status: 429}, {status: 201}]
inputs:
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 50}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 10}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 10}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 50}, advance: j.pay}}
expect:
  say: [Declined., Paid., "Again: True.", "Again: True."]
  failed: false
  results: {charge: {ok: true, status: 201, recorded: true}}
  requests:
    - {method: POST, path: /charges/50}
    - {method: POST, path: /charges/10}
    - {method: POST, path: /charges/10}
