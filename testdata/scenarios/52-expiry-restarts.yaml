about: A newer ok result restarts the timer, and a terminal checkpoint cancels it.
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
  - {kind: wait, seconds: 500}
  - {kind: utterance, text: One moment., verdict: {advance: j.choose}}
  - {kind: utterance, text: 4A., verdict: {slots: {seat: 4A}, advance: j.held}}
  - {kind: wait, seconds: 500}
  - {kind: utterance, text: I will take it., verdict: {advance: j.sold}}
  - {kind: wait, seconds: 5000}
expect:
  outcome: sold
  results: {hold: {data: {id: 2}}}
  requests: [{method: POST, path: /holds}, {method: POST, path: /holds}]
