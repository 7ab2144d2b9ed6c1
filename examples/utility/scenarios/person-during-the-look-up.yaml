about: A caller who asks for a person does not wait for the network.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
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
  - {kind: utterance, text: Get me a person., verdict: {interrupt: person}}
  - {kind: wait, seconds: 15}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - I'm checking the network, and I'll tell you as soon as I know.
    - Of course. I'm putting you through.
  outcome: person
  failed: false
  action: {kind: transfer, to: "+15555550100"}
