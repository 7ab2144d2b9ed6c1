about: Next Tuesday afternoon means the caller's, who is in Los Angeles. The backend knows only UTC.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142", timezone: America/Los_Angeles}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /visits: {json: {times: ["2030-01-15T22:00:00Z", "2030-01-16T00:00:00Z"]}}
  PUT /customers/cus_1/visit: {json: {start: "2030-01-16T00:00:00Z"}}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - kind: utterance
    text: Can someone come next Tuesday afternoon?
    verdict: {slots: {day: next Tuesday, part_of_day: afternoon}, advance: visit.search}
  - {kind: utterance, text: Four., verdict: {slots: {time: 4 pm}, advance: visit.book}}
  - {kind: utterance, text: That's all., verdict: {advance: end.served}}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - On Tuesday, January 15 I have 2:00 PM or 4:00 PM.
    - Which shall I book?
    - A technician will come on Tuesday, January 15 at 4:00 PM.
    - Is there anything else?
    - Thanks for calling. Goodbye.
  outcome: served
  failed: false
  requests:
    - {method: GET, path: /customers, query: {phone: "+15555550142"}}
    - {method: POST, path: /customers/cus_1/identity, json: {birth_date: "1980-05-01", postcode: "60614"}}
    - {method: GET, path: /visits, query: {from: "2030-01-15T20:00:00Z", to: "2030-01-16T02:00:00Z"}}
    - {method: PUT, path: /customers/cus_1/visit, json: {start: "2030-01-16T00:00:00Z"}}
    - method: POST
      path: /crm/calls
      json: {call: "${ANY}", caller: "+15555550142", outcome: served, summary: "Outcome: served. ${ANY}"}
