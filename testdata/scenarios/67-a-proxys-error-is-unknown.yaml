about: >-
  A 500, 502 or 504 on a write says nothing of whether it was made. Nothing is undone, and the call fails even
  if a status branch routes it. A read, an idempotent write and a status under refused have plainly failed.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - id: ask
          advance_when: [{when: books, to: j.book}, {when: tries the rest, to: j.rest}]
        - {id: book, pipeline: book}
        - {id: rest, auto: true, on_enter: [look, put, text, call], advance_when: [{when: done, to: j.ask}]}
        - {id: status, auto: true, advance_when: [{when: done, to: j.ask}]}
        - {id: unknown, auto: true, advance_when: [{when: done, to: j.ask}]}
        - {id: failed, auto: true, advance_when: [{when: done, to: j.ask}]}
  tools:
    - {id: room, method: POST, url: "{{ env.BASE }}/rooms", compensate: free_room}
    - {id: free_room, method: DELETE, url: "{{ env.BASE }}/rooms/1", idempotent: true}
    - {id: ticket, method: POST, url: "{{ env.BASE }}/tickets", store_response_as: ticket}
    - {id: look, url: "{{ env.BASE }}/rest", store_response_as: look}
    - {id: put, method: PUT, url: "{{ env.BASE }}/rest", idempotent: true, store_response_as: put}
    - {id: text, method: POST, url: "{{ env.BASE }}/rest", refused: [502], store_response_as: text}
    - {id: call, type: function, store_response_as: call}
  pipelines: [{id: book, steps: [{tool: room}, {tool: ticket, on: {http_502: j.status, unknown: j.unknown, failed: j.failed}}]}]
backend:
  POST /rooms: {status: 201}
  POST /tickets: [{status: 500}, {status: 504}, {status: 502, json: {trace: T1}}]
  GET /rest: {status: 502}
  PUT /rest: {status: 502}
  POST /rest: {status: 502}
tools: {call: {status: 504}}
inputs:
  - {kind: utterance, text: Book., verdict: {advance: j.book}}
  - {kind: utterance, text: Book., verdict: {advance: j.book}}
  - {kind: utterance, text: Book., verdict: {advance: j.book}}
  - {kind: utterance, text: The rest., verdict: {advance: j.rest}}
expect:
  path: [j.ask, j.book, j.unknown, j.ask, j.book, j.unknown, j.ask, j.book, j.status, j.ask, j.rest, j.ask]
  failed: true
  results:
    ticket: {ok: false, status: 502, unknown: true, data: {trace: T1}, error: "outcome unknown: HTTP 502 Bad Gateway"}
    look: {status: 502, unknown: false}
    put: {status: 502, unknown: false}
    text: {status: 502, unknown: false}
    call: {status: 504, unknown: true}
  requests:
    - {method: POST, path: /rooms}
    - {method: POST, path: /tickets}
    - {method: POST, path: /rooms}
    - {method: POST, path: /tickets}
    - {method: POST, path: /rooms}
    - {method: POST, path: /tickets}
    - {method: GET, path: /rest}
    - {method: PUT, path: /rest}
    - {method: POST, path: /rest}
