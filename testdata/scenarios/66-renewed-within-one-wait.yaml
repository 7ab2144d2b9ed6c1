about: An expiry that its handler renews fires each time it falls due within one wait.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys: {j: {checkpoints: [{id: a, on_enter: [hold]}]}}
  tools: [{id: hold, method: POST, url: "{{ env.BASE }}/holds", store_response_as: hold, ttl_seconds: 100, on_expire: renew}]
  pipelines: [{id: again, steps: [{tool: hold}]}]
  handlers: [{id: renew, on: timer.hold_expired, pipeline: again}]
backend: {POST /holds: {json: {id: 1}}}
inputs: [{kind: wait, seconds: 350}]
expect:
  requests: [{method: POST, path: /holds}, {method: POST, path: /holds}, {method: POST, path: /holds}, {method: POST, path: /holds}]
