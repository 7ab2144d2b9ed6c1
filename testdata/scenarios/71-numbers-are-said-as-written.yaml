about: Speech keeps the cents of a price and uses no exponent. It is still a number, and a request gets it as before.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: ask, on_enter: [bill, pay], advance_when: [{when: asks, to: j.tell}]}
        - id: tell
          terminal: true
          say_verbatim: >-
            {% set bill = results.bill.data %}{{ bill.due }}, {{ slots.due }}, {{ bill.rest|join(' ') }},
            {{ bill.due > 10 }}, {{ bill.due * 2 }}
  tools:
    - {id: bill, url: "{{ env.BASE }}/bill", store_response_as: bill, slot_updates: {due: due}}
    - {id: pay, method: POST, url: "{{ env.BASE }}/pay", body: {amount: "{{ slots.due }}"}}
backend:
  GET /bill: {text: '{"due": 10.10, "note": "\" 4.50", "rest": [0.00001, 40.00, -7.5000, 4.5, 3, 1.50e1, 0.10000000000000001]}'}
  POST /pay: {status: 204}
inputs: [{kind: utterance, text: How much, verdict: {advance: j.tell}}]
expect:
  say: ["10.10, 10.10, 0.00001 40.00 -7.50 4.5 3 15.0 0.10, True, 20.2"]
  requests: [{method: GET, path: /bill}, {method: POST, path: /pay, json: {amount: "10.1"}}]
