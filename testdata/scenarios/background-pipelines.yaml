about: >
  The call goes on while pipelines run. Each keeps the values that it began with, a look-up that is no longer
  the question is dropped, and the end handler waits for the rest and then retries.
playbook: |
  env: {API: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - id: menu
          slots: {postcode: {invalidates: [outage]}, amount: {type: int}}
          advance_when: [{when: outage, to: j.outage}, {when: pay, to: j.pay}]
        - {id: outage, pipeline: outage, auto: true, say_verbatim: I will look., advance_when: [{when: always, to: j.menu}]}
        - {id: pay, pipeline: pay, auto: true, advance_when: [{when: always, to: j.menu}]}
        - {id: declined, say_verbatim: Declined., auto: true, advance_when: [{when: always, to: j.menu}]}
  tools:
    - {id: outage, url: "{{ env.API }}/outages/{{ slots.postcode }}", store_response_as: outage, slot_updates: {crew: crew}}
    - {id: check, url: "{{ env.API }}/check"}
    - {id: charge, method: POST, url: "{{ env.API }}/charges", body: {amount: "{{ slots.amount }}"}, run_once: true, refused: [402], store_response_as: charge}
    - {id: crm, method: POST, url: "{{ env.API }}/crm", body: {outcome: "{{ session.outcome }}", paid: "{{ results.charge.ok }}"}}
  pipelines:
    - id: outage
      background: true
      steps: [{tool: outage}]
      say: {en: "{{ slots.postcode }}: {{ results.outage.data.state }}.", es: "En {{ slots.postcode }}: {{ results.outage.data.state }}."}
      say_failed: No news.
    - id: pay
      background: true
      steps: [{tool: check}, {tool: charge, on: {http_402: j.declined, repeat: j.menu}}]
      say: Paid.
      say_failed: "{{ slots.amount }} was not taken."
    - {id: settled, steps: [], say: "{{ event.payload.amount }} has settled."}
    - {id: crm, steps: [{tool: crm, on: {http_503: {retry: 3}}}]}
  handlers:
    - {id: settled, on: webhook.settled, pipeline: settled}
    - {id: crm, on: session.end, pipeline: crm}
backend:
  GET /outages/A1: {json: {state: down, crew: 1}, delay: 15}
  GET /outages/B2: {json: {state: up, crew: 2}, delay: 15}
  GET /check: {delay: 5}
  POST /charges: [{status: 402}, {status: 201}]
  POST /crm: [{status: 503, headers: {Retry-After: 60}}, {status: 503}, {status: 201}]
inputs:
  - {kind: utterance, text: "Is A1 down?", verdict: {slots: {postcode: A1}, advance: j.outage}}
  - {kind: wait, seconds: 1}
  - {kind: utterance, text: I meant B2., verdict: {slots: {postcode: B2}, advance: j.outage}}
  - {kind: utterance, text: Take 90., verdict: {slots: {amount: 90}, advance: j.pay}}
  - {kind: utterance, text: O quizá 40., language: es, verdict: {slots: {amount: 40}}}
  - {kind: wait, seconds: 20}
  - {kind: webhook, name: settled, payload: {amount: 12}}
  - {kind: utterance, text: Cobre 40., verdict: {advance: j.pay}}
  - {kind: end}
expect:
  say: [I will look., I will look., 90 was not taken., Declined., "En B2: up.", 12 has settled.]
  slots: {postcode: B2, amount: 40, crew: 2}
  outcome: hangup
  failed: false
  requests:
    - {method: GET, path: /outages/A1}
    - {method: GET, path: /outages/B2}
    - {method: GET, path: /check}
    - {method: POST, path: /charges, json: {amount: "90"}}
    - {method: GET, path: /check}
    - {method: POST, path: /charges, json: {amount: "40"}}
    - {method: POST, path: /crm, json: {outcome: hangup, paid: "True"}}
    - {method: POST, path: /crm, json: {outcome: hangup, paid: "True"}}
    - {method: POST, path: /crm, json: {outcome: hangup, paid: "True"}}
