about: A token is fetched, a busy bank is asked again, and its webhook is announced. The CRM hears of the payment and the call.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill: {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
  POST /oauth/token: {json: {access_token: sample-access-token}}
  POST /v1/payment_intents:
    - {status: 429, headers: {Retry-After: "1"}}
    - {json: {id: pi_1, status: processing}}
  GET /v1/payment_intents/pi_1: {json: {id: pi_1, status: succeeded}}
  PUT /crm/payments/pi_1: {json: {}}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: "What do I owe?", verdict: {advance: bill.read}}
  - {kind: utterance, text: I want to pay., verdict: {advance: bill.open}}
  - {kind: utterance, text: All of it., verdict: {slots: {amount: 84.20}, advance: bill.consent}}
  - {kind: utterance, text: Yes., verdict: {advance: bill.charge}}
  - {kind: webhook, name: payment, payload: {type: payment_intent.succeeded}}
  - {kind: utterance, text: That's all., verdict: {advance: end.served}}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - You owe $84.20, due on Thursday, January 24.
    - Is there anything else?
    - You owe $84.20.
    - How much would you like to pay?
    - Shall I charge $84.20 to your card ending in 4242?
    - I've sent the payment, and I'll tell you if the bank confirms it while we talk.
    - The bank has confirmed your payment.
    - Is there anything else?
    - Thanks for calling. Goodbye.
  outcome: served
  failed: false
  action: {kind: hangup}
  requests:
    - {method: GET, path: /customers, query: {phone: "+15555550142"}}
    - {method: POST, path: /customers/cus_1/identity, json: {birth_date: "1980-05-01", postcode: "60614"}}
    - {method: GET, path: /customers/cus_1/bill}
    - {method: GET, path: /customers/cus_1/bill}
    - {method: POST, path: /oauth/token, form: {grant_type: client_credentials, scope: payments}}
    - &charge
      method: POST
      path: /v1/payment_intents
      headers: {Authorization: Bearer sample-access-token}
      form: {amount: 8420, currency: usd, customer: cus_1, metadata: {bill: bill_1}, notify_url: "${WEBHOOK_URL}/payment"}
    - *charge
    - {method: GET, path: /v1/payment_intents/pi_1}
    - {method: PUT, path: /crm/payments/pi_1, json: {status: succeeded}}
    - method: POST
      path: /crm/calls
      json: {call: "${ANY}", caller: "+15555550142", outcome: served, summary: "Outcome: served. ${ANY}"}
