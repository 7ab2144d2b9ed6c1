about: A tool gives the session's webhook URL to a backend.
playbook: |
  env: {API: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: wait, on_enter: [link]}
  tools:
    - {id: link, method: POST, url: "{{ env.API }}/links", form: {notify: "{{ session.webhook_url }}/paid"}}
backend:
  POST /links: [{json: {}}]
inputs: []
expect:
  requests: [{method: POST, path: /links, form: {notify: "${WEBHOOK_URL}/paid"}}]
