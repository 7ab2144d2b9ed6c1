about: A failed step undoes the ok calls before it in reverse. An undone run_once tool then answers with a failure.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: ask, advance_when: [{when: the caller agrees, to: j.book}]}
        - {id: book, pipeline: trip, on_failure: j.ask, advance_when: [{when: pipeline.ok, judge: expr, to: j.done}]}
        - {id: done, terminal: true, outcome: booked}
  tools:
    - {id: room, method: POST, url: "{{ env.BASE }}/rooms", store_response_as: room, compensate: free_room}
    - {id: pay, method: POST, url: "{{ env.BASE }}/charges", store_response_as: charge, run_once: true, compensate: refund}
    - {id: ticket, method: POST, url: "{{ env.BASE }}/tickets", store_response_as: ticket}
    - {id: free_room, method: DELETE, url: "{{ env.BASE }}/rooms/{{ results.room.data.id }}", idempotent: true}
    - {id: refund, method: POST, url: "{{ env.BASE }}/refunds/{{ results.charge.data.id }}"}
  pipelines: [{id: trip, steps: [{tool: room}, {tool: pay}, {tool: ticket}]}]
backend:
  POST /rooms: [{json: {id: 1}}]
  POST /charges: [{json: {id: 2}}]
  POST /tickets: [{status: 503}, {status: 201}]
  POST /refunds/2: [{status: 201}]
  DELETE /rooms/1: [{status: 204}]
inputs:
  - {kind: utterance, text: Go ahead., verdict: {advance: j.book}}
  - {kind: utterance, text: Go ahead., verdict: {advance: j.book}}
expect:
  path: [j.ask, j.book, j.ask, j.book, j.ask]
  results: {ticket: {ok: false, status: 503}, charge: {ok: false, status: null}}
  slots: {error_context: "trip:pay"}
  requests:
    - {method: POST, path: /rooms}
    - {method: POST, path: /charges}
    - {method: POST, path: /tickets}
    - {method: POST, path: /refunds/2}
    - {method: DELETE, path: /rooms/1}
    - {method: POST, path: /rooms}
    - {method: DELETE, path: /rooms/1}
