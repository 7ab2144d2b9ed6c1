about: A handler's tools and their when read the event, also while the session lingers after the end.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys: {j: {checkpoints: [{id: wait}]}}
  tools:
    - id: receipt
      method: POST
      when: event.payload.state == 'paid'
      url: "{{ env.BASE }}/receipts/{{ event.payload.ref }}"
      body: {cause: "{{ event.name }}"}
  pipelines: [{id: thank, steps: [{tool: receipt}]}]
  handlers: [{id: paid, on: webhook.payment, pipeline: thank}]
backend: {POST /receipts/a%2Fb: [{status: 201}]}
inputs:
  - {kind: webhook, name: payment, payload: {state: pending, ref: x}}
  - {kind: end}
  - {kind: wait, seconds: 200}
  - {kind: webhook, name: payment, payload: {state: paid, ref: a/b}}
  - {kind: wait, seconds: 200}
  - {kind: webhook, name: payment, payload: {state: paid, ref: too-late}}
expect:
  requests: [{method: POST, path: /receipts/a%2Fb, json: {cause: payment}}]
