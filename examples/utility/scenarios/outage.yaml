about: The look-up takes 15 s. The caller hears their balance meanwhile, and the answer when it comes.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill: {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
  POST /network:
    delay: 15
    headers: {Content-Type: text/xml}
    text: <Report><RestoreBy>2030-01-10T18:00:00Z</RestoreBy></Report>
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: My power is out., verdict: {advance: outage.look}}
  - {kind: utterance, text: "And what do I owe?", verdict: {advance: bill.read}}
  - {kind: wait, seconds: 15}
  - {kind: utterance, text: That's all., verdict: {advance: end.served}}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - I'm checking the network, and I'll tell you as soon as I know.
    - Is there anything else?
    - You owe $84.20, due on Thursday, January 24.
    - There is an outage in your area, and power should be back by 12:00 PM.
    - Is there anything else?
    - Thanks for calling. Goodbye.
  outcome: served
  failed: false
