about: For a host that reports its speech, an ended session stays open while its last words are unsaid, for 20 s at most.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  policies: {linger: 0}
  journeys:
    j:
      checkpoints:
        - {id: talk, advance_when: [{when: The caller is done, to: j.bye}]}
        - {id: bye, terminal: true, say_verbatim: Goodbye.}
  tools: [{id: receipt, method: POST, url: "{{ env.BASE }}/receipts/{{ event.payload.ref }}"}]
  pipelines: [{id: thank, steps: [{tool: receipt}]}]
  handlers: [{id: paid, on: webhook.payment, pipeline: thank}]
backend: {POST /receipts/in-time: [{status: 201}]}
inputs:
  - {kind: utterance, text: That is all., reports: true, verdict: {advance: j.bye}}
  - {kind: wait, seconds: 5}
  - {kind: webhook, name: payment, payload: {ref: in-time}}
  - {kind: wait, seconds: 16}
  - {kind: webhook, name: payment, payload: {ref: too-late}}
expect:
  requests: [{method: POST, path: /receipts/in-time}]
