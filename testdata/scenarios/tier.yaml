about: A tool with a tier waits for its checkpoint's required slots, so does all of its pipeline, no ending comes first, and compensate beside it undoes nothing.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: open, pipeline: look, advance_when: [{when: pipeline.ok, judge: expr, to: j.lead}]}
        - id: lead
          gate: soft
          on_enter: [save, stock]
          slots: {town: {required: true}}
          advance_when: [{when: wants one, to: j.buy}]
        - id: buy
          pipeline: buy
          on_failure: j.sorry
          say_verbatim: It is yours.
          slots: {size: {required: true}}
          advance_when:
            - {when: pipeline.ok, judge: expr, to: j.done}
            - {when: finished, to: j.done}
        - {id: done, terminal: true, outcome: sold}
        - {id: sorry, terminal: true, outcome: declined}
  tools:
    - {id: stock, url: "{{ env.BASE }}/stock?try={{ calls.stock }}"}
    - {id: save, method: POST, url: "{{ env.BASE }}/leads", body: {town: "{{ slots.town }}"}, tier: compensable}
    - {id: hold, method: POST, url: "{{ env.BASE }}/holds", tier: compensable, compensate: release}
    - {id: release, method: DELETE, url: "{{ env.BASE }}/holds"}
    - {id: pay, method: POST, url: "{{ env.BASE }}/pay", body: {size: "{{ slots.size }}"}, tier: irreversible}
  pipelines:
    - {id: look, steps: [{tool: stock}]}
    - {id: buy, steps: [{tool: stock}, {tool: hold}, {tool: pay, on: {http_402: j.sorry}}]}
backend: {GET /stock: {json: {}}, POST /leads: {json: {}}, POST /holds: {json: {}}, POST /pay: {status: 402}}
inputs:
  - {kind: utterance, text: Hello., verdict: {}}
  - {kind: utterance, text: Bergen., verdict: {slots: {town: Bergen}}}
  - {kind: utterance, text: I want one., verdict: {advance: j.buy}}
  - {kind: utterance, text: Small and that is all., verdict: {slots: {size: S}, advance: j.done}}
  - {kind: utterance, text: No medium., verdict: {slots: {size: M}}}
  - {kind: utterance, text: Medium and that is all., verdict: {slots: {size: M}, advance: j.done}}
expect:
  path: [j.open, j.lead, j.buy, j.sorry]
  say: []
  requests:
    - {method: GET, path: /stock, query: {try: "0"}}
    - {method: GET, path: /stock, query: {try: "1"}}
    - {method: POST, path: /leads, json: {town: Bergen}}
    - {method: GET, path: /stock, query: {try: "2"}}
    - {method: POST, path: /holds}
    - {method: POST, path: /pay, json: {size: M}}
