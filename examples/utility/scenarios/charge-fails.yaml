about: The payment API refuses the request itself, so the session closes as Failed for someone to look at.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill: {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
  POST /oauth/token: {json: {access_token: sample-access-token}}
  POST /v1/payment_intents: {status: 400}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: I want to pay., verdict: {advance: bill.open}}
  - {kind: utterance, text: All of it., verdict: {slots: {amount: 84.20}, advance: bill.consent}}
  - {kind: utterance, text: Yes., verdict: {advance: bill.charge}}

expect:
  outcome: trouble
  failed: true
  action: {kind: transfer, to: "+15555550100"}
