about: Each invoice is paid once, in this call or a later one. One that was refused is still open, and a blank one is not sent.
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
        - {id: again, auto: true, say_verbatim: "Again: {{ results.charge.ok }} {{ results.charge.status }} {{ results.charge.recorded }}.", advance_when: [{when: said, to: j.ask}]}
  tools:
    - id: pay
      method: POST
      url: "{{ env.BASE }}/charges/{{ slots.amount }}"
      store_response_as: charge
      run_once: true
      once_per: "invoice {{ slots.invoice }}"
      refused: [402]
  pipelines: [{id: pay, steps: [{tool: pay, on: {http_402: j.declined, repeat: j.again, failed: j.failed}}]}]
backend:
  POST /charges/1: {status: 201}
  POST /charges/2: {status: 201}
  POST /charges/3: [{status: 402}, {status: 201}]
  POST /charges/4: {status: 504}
inputs:
  - {kind: utterance, text: Pay., verdict: {slots: {amount: 1}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: A, amount: 1}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: B, amount: 2}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: A, amount: 1}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: C, amount: 3}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: D, amount: 4}, advance: j.pay}}
  - {kind: call_again}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: A, amount: 1}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: b, amount: 9}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: C, amount: 3}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: D, amount: 4}, advance: j.pay}}
expect:
  say:
    - "Failed with None."
    - "Paid."
    - "Paid."
    - "Again: True 201 True."
    - "Declined."
    - "Failed with 504."
    - "Again: True 201 True."
    - "Again: False None True."
    - "Paid."
    - "Again: False 504 True."
  failed: false
  requests:
    - {method: POST, path: /charges/1}
    - {method: POST, path: /charges/2}
    - {method: POST, path: /charges/3}
    - {method: POST, path: /charges/4}
    - {method: POST, path: /charges/3}
