about: The clock moves in the call's zone. A write that sends the time is still one request, whenever it is reached.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  policies: {idle_timeout: 200000}
  journeys:
    j:
      checkpoints:
        - id: ask
          gate: soft
          slots: {a: {type: date, gate: soft}, b: {type: date, gate: soft}}
          advance_when: [{when: pays, to: j.pay}, {when: wants a person, to: j.person}]
        - id: pay
          pipeline: pay
          say_verbatim: {en: Paid., es: "Pagado el {{ session.now | date }}."}
        - {id: again, auto: true, say_verbatim: {en: Already., es-ES: Ya está.}, advance_when: [{when: done, to: j.ask}]}
        - {id: person, terminal: true, outcome: handover, transfer: "+12025550100"}
  tools:
    - {id: pay, method: POST, url: "{{ env.BASE }}/pay", run_once: true, body: {on: "{{ session.now | timezone('UTC') | strftime('%F %H') }}"}, store_response_as: pay}
  pipelines: [{id: pay, steps: [{tool: pay, on: {ok: j.ask, repeat: j.again}}]}]
now: 2030-01-07T23:00:00-06:00
session: {timezone: America/Chicago, language: es-MX}
backend: {POST /pay: {json: {}}}
inputs:
  - {kind: utterance, text: Mañana., verdict: {slots: {a: mañana}, advance: j.pay}}
  - {kind: wait, seconds: 86400}
  - {kind: utterance, text: Mañana., verdict: {slots: {b: mañana}, advance: j.pay}}
  - {kind: utterance, text: Una persona., verdict: {advance: j.person}}
expect:
  slots: {a: "2030-01-08", b: "2030-01-09"}
  results: {pay: {ok: true, recorded: true}}
  requests: [{method: POST, path: /pay, json: {on: 2030-01-08 05}}]
  say: [Pagado el lunes 7 de enero., Ya está.]
  action: {kind: transfer, to: "+12025550100"}
  failed: false
