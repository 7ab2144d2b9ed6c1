about: The caller hangs up, and the CRM is told once it is back. Ten minutes later the payment fails, and that is recorded too.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill: {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
  POST /oauth/token: [{json: {access_token: sample-first-token}}, {json: {access_token: sample-second-token}}]
  POST /v1/payment_intents: {json: {id: pi_1, status: processing}}
  GET /v1/payment_intents/pi_1: [{status: 401}, {status: 503}, {json: {id: pi_1, status: failed}}]
  PUT /crm/payments/pi_1: [{status: 503}, {json: {}}]
  POST /crm/calls: [{status: 503}, {status: 201}]

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: I want to pay., verdict: {advance: bill.open}}
  - {kind: utterance, text: All of it., verdict: {slots: {amount: 84.20}, advance: bill.consent}}
  - {kind: utterance, text: Yes., verdict: {advance: bill.charge}}
  - {kind: end}
  - {kind: wait, seconds: 600}
  - {kind: webhook, name: payment, payload: {type: payment_intent.payment_failed}}
  - {kind: wait, seconds: 10}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - You owe $84.20.
    - How much would you like to pay?
    - Shall I charge $84.20 to your card ending in 4242?
    - I've sent the payment, and I'll tell you if the bank confirms it while we talk.
  outcome: hangup
  failed: false
  requests:
    - {method: GET, path: /customers, query: {phone: "+15555550142"}}
    - {method: POST, path: /customers/cus_1/identity, json: {birth_date: "1980-05-01", postcode: "60614"}}
    - {method: GET, path: /customers/cus_1/bill}
    - {method: POST, path: /oauth/token}
    - {method: POST, path: /v1/payment_intents}
    - &call
      method: POST
      path: /crm/calls
      json: {call: "${ANY}", caller: "+15555550142", outcome: hangup, summary: "Outcome: hangup. ${ANY}"}
    - *call
    - {method: GET, path: /v1/payment_intents/pi_1}
    - {method: POST, path: /oauth/token}
    - &read {method: GET, path: /v1/payment_intents/pi_1, headers: {Authorization: Bearer sample-second-token}}
    - *read
    - &record {method: PUT, path: /crm/payments/pi_1, json: {status: failed}}
    - *record
