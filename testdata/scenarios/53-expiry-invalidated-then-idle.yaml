about: Invalidating a result cancels its timer. With no input the call then ends as idle.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - id: choose
          gate: soft
          slots: {seat: {invalidates: [hold]}}
          advance_when: [{when: a seat is chosen, to: j.held, requires: [seat]}]
        - id: held
          gate: soft
          slots: {seat: {}}
          on_enter: [hold]
          advance_when:
            - {when: the caller buys it, to: j.sold}
            - {when: the caller needs longer, to: j.choose}
        - {id: sold, terminal: true, outcome: sold}
        - {id: lapsed, say_verbatim: "That seat has gone.", auto: true, advance_when: [{when: said, to: j.choose}]}
  tools:
    - {id: hold, method: POST, url: "{{ env.BASE }}/holds", store_response_as: hold, ttl_seconds: 600, on_expire: lapse}
    - {id: release, method: DELETE, url: "{{ env.BASE }}/holds/{{ results.hold.data.id }}"}
  pipelines: [{id: let_go, steps: [{tool: release, on: {ok: j.lapsed}}]}]
  handlers: [{id: lapse, on: timer.hold_expired, pipeline: let_go}]
backend:
  POST /holds: [{json: {id: 1}}, {json: {id: 2}}]
  DELETE /holds/1: [{status: 204}]
  DELETE /holds/2: [{status: 204}]
inputs:
  - {kind: utterance, text: 4A., verdict: {slots: {seat: 4A}, advance: j.held}}
  - {kind: utterance, text: "No, 5C.", verdict: {slots: {seat: 5C}}}
  - {kind: wait, seconds: 1810}
expect:
  path: [j.choose, j.held]
  outcome: idle
  requests: [{method: POST, path: /holds}]
