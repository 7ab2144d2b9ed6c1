about: The middleware does not replay a write that may have been made, even on its own status.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys: {j: {checkpoints: [{id: pay, on_enter: [pay]}]}}
  middleware: {on_status: 500, refresh_with: renew}
  tools:
    - {id: pay, method: POST, url: "{{ env.BASE }}/charges", run_once: true}
    - {id: renew, method: POST, url: "{{ env.BASE }}/token"}
backend: {POST /charges: {status: 500}, POST /token: {status: 200}}
expect:
  failed: true
  requests: [{method: POST, path: /charges}]
