about: A call undoes only a payment of its own, each value on its own, and an invoice that was refunded is not paid again.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: ask, gate: soft, slots: {amount: {type: int}, invoice: {}}, advance_when: [{when: pays, to: j.pay}]}
        - {id: pay, pipeline: pay, advance_when: [{when: pipeline.ok, judge: expr, to: j.paid}]}
        - {id: paid, auto: true, say_verbatim: "Paid.", advance_when: [{when: said, to: j.ask}]}
        - {id: failed, auto: true, say_verbatim: "Failed: {{ results.charge.error if results.charge else 'refunded' }}.", advance_when: [{when: said, to: j.ask}]}
  tools:
    - id: pay
      method: POST
      url: "{{ env.BASE }}/charges/{{ slots.amount }}"
      store_response_as: charge
      run_once: true
      once_per: "invoice {{ slots.invoice }}"
      refused: [402]
      compensate: refund
    - {id: refund, method: POST, url: "{{ env.BASE }}/refunds/{{ slots.amount }}"}
    - {id: ship, method: POST, url: "{{ env.BASE }}/ship"}
  pipelines: [{id: pay, steps: [{tool: pay, on: {repeat: continue, failed: j.failed}}, {tool: ship, on: {failed: j.failed}}]}]
backend:
  POST /charges/1: {status: 201}
  POST /charges/2: {status: 201}
  POST /charges/3: {status: 201}
  POST /refunds/2: {status: 201}
  POST /refunds/3: {status: 201}
  POST /ship: [{status: 201}, {status: 409}]
inputs:
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: A, amount: 1}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: B, amount: 2}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: C, amount: 3}, advance: j.pay}}
  - {kind: call_again}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: A, amount: 1}, advance: j.pay}}
  - {kind: utterance, text: Pay., verdict: {slots: {invoice: B, amount: 2}, advance: j.pay}}
expect:
  say:
    - "Paid."
    - "Failed: refunded."
    - "Failed: refunded."
    - "Failed: None."
    - "Failed: pay was undone, and a run_once tool is not sent again."
  requests:
    - {method: POST, path: /charges/1}
    - {method: POST, path: /ship}
    - {method: POST, path: /charges/2}
    - {method: POST, path: /ship}
    - {method: POST, path: /refunds/2}
    - {method: POST, path: /charges/3}
    - {method: POST, path: /ship}
    - {method: POST, path: /refunds/3}
    - {method: POST, path: /ship}
