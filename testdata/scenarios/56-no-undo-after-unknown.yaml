about: Nothing is undone after an unknown outcome, since the ticket may exist.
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
  POST /tickets: [{drop: true}]
inputs:
  - {kind: utterance, text: Go ahead., verdict: {advance: j.book}}
expect:
  failed: true
  results: {room: {ok: true}, charge: {ok: true}, ticket: {ok: false, unknown: true}}
  requests: [{method: POST, path: /rooms}, {method: POST, path: /charges}, {method: POST, path: /tickets}]
