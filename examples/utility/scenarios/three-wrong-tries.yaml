about: Asking for the balance gets a stranger nowhere, and a backend that stumbles costs no try.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: [{status: 503}, {status: 403}]
  POST /crm/calls: {status: 201}

inputs:
  - {kind: utterance, text: "What do I owe?", verdict: {advance: bill.read}}
  - kind: utterance
    text: May 2nd 1980, and 60614.
    verdict: {slots: {birth_date: May 2nd 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: May 3rd 1980., verdict: {slots: {birth_date: May 3rd 1980}, advance: caller.check}}
  - {kind: utterance, text: May 4th 1980., verdict: {slots: {birth_date: May 4th 1980}, advance: caller.check}}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - That doesn't match our records. What are your date of birth and your postcode?
    - That doesn't match our records. What are your date of birth and your postcode?
    - I couldn't confirm those details, so I'm putting you through.
  outcome: unverified
  failed: false
  action: {kind: transfer, to: "+15555550100"}
