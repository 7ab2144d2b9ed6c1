about: After a hang-up the end handler has the outcome, the time, and a masked transcript and summary, though the host sent none.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: ask, gate: soft, slots: {pin: {}, phone: {type: phone}}, advance_when: [{when: done, to: j.more}]}
        - {id: more, advance_when: [{when: done, to: j.bye}]}
        - {id: bye, terminal: true}
  tools:
    - id: crm
      method: POST
      url: "{{ env.BASE }}/calls"
      body: {day: "{{ session.now | strftime('%F') }}", outcome: "{{ session.outcome }}", said: "{{ session.transcript }}", summary: "{{ session.summary }}"}
  pipelines: [{id: report, steps: [{tool: crm}]}]
  handlers: [{id: report, on: session.end, pipeline: report}]
now: 2030-01-07T23:50:00Z
session: {caller: "+12025550100"}
backend: {POST /calls: {json: {}}}
inputs:
  - {kind: utterance, text: "My PIN is 48219377, and ring 415 555 0123.", verdict: {slots: {pin: "48219377", phone: 415 555 0123}, advance: j.more}}
  - {kind: spoke, text: "Anything else?"}
  - {kind: wait, seconds: 900}
  - {kind: end}
expect:
  action: null
  requests:
    - method: POST
      path: /calls
      json:
        day: "2030-01-08"
        outcome: hangup
        said: "user: My PIN is ***, and ring 415 555 0123.\nassistant: Anything else?"
        summary: 'Outcome: hangup. Caller: +12025550100. Last said: "My PIN is (hidden), and ring 415 555 0123.". Known: phone: "+14155550123". Reached: j.more.'
