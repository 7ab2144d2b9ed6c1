about: The caller will not pay now. When they ask again, the bill has been paid some other way.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill:
    - {status: 503}
    - {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
    - {json: {id: bill_2, due: 0}}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - &pay {kind: utterance, text: I want to pay., verdict: {advance: bill.open}}
  - {kind: utterance, text: Not today., verdict: {advance: caller.menu}}
  - *pay
  - {kind: utterance, text: "What do I owe?", verdict: {advance: bill.read}}
  - {kind: utterance, text: That's all., verdict: {advance: end.served}}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - You owe $84.20.
    - How much would you like to pay?
    - Is there anything else?
    - There is nothing to pay.
    - Is there anything else?
    - You owe nothing.
    - Is there anything else?
    - Thanks for calling. Goodbye.
  outcome: served
  failed: false
