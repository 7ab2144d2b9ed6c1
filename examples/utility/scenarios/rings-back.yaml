about: A charge times out at a proxy. The caller rings back, and is not charged a second time.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill: {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
  POST /oauth/token: {json: {access_token: sample-access-token}}
  POST /v1/payment_intents: [{status: 504}, {json: {id: pi_1, status: processing}}]
  POST /crm/calls: {status: 201}

inputs:
  - &me
    kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - &pay {kind: utterance, text: I want to pay., verdict: {advance: bill.open}}
  - &all {kind: utterance, text: All of it., verdict: {slots: {amount: 84.20}, advance: bill.consent}}
  - &yes {kind: utterance, text: Yes., verdict: {advance: bill.charge}}
  - {kind: call_again}
  - *me
  - *pay
  - *all
  - *yes

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - You owe $84.20.
    - How much would you like to pay?
    - Shall I charge $84.20 to your card ending in 4242?
    - I can't tell whether that payment went through, so please don't pay again. I'm putting you through.
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - You owe $84.20.
    - How much would you like to pay?
    - Shall I charge $84.20 to your card ending in 4242?
    - A payment has already been sent for this bill, so I won't charge you again. I'm putting you through.
  outcome: paid_before
  failed: false
  action: {kind: transfer, to: "+15555550100"}
