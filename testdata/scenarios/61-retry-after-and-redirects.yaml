about: A long Retry-After exhausts the step at once, a redirect is not followed, and unknown has a branch of its own.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: work, on_enter: [moved, lost], pipeline: main}
        - {id: later, pipeline: second}
        - {id: unsure, terminal: true}
        - {id: failed, terminal: true}
  tools:
    - {id: moved, url: "{{ env.BASE }}/old", store_response_as: moved}
    - {id: lost, url: "{{ env.BASE }}/lost", store_response_as: lost}
    - {id: busy, url: "{{ env.BASE }}/busy"}
  pipelines:
    - {id: main, steps: [{tool: busy, on: {failed: {retry: 5, on_exhaust: j.later}}}]}
    - {id: second, steps: [{tool: lost, on: {unknown: j.unsure, failed: j.failed}}]}
backend:
  GET /old: [{status: 307, headers: {Location: /new}}]
  GET /lost: [{drop: true}]
  GET /busy: [{status: 429, headers: {Retry-After: "0.05"}}, {status: 429, headers: {Retry-After: "6"}}]
expect:
  path: [j.work, j.later, j.unsure]
  results: {moved: {ok: false, status: 307}, lost: {unknown: true}}
  requests:
    - {method: GET, path: /old}
    - {method: GET, path: /lost}
    - {method: GET, path: /busy}
    - {method: GET, path: /busy}
    - {method: GET, path: /lost}
