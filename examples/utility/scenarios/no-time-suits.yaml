about: The caller takes none of the times, gives up on the visit, and then says nothing.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /visits: {json: {times: ["2030-01-11T14:00:00Z"]}}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: May 1st 1980, and 60614.
    verdict: {slots: {birth_date: May 1st 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: A visit tomorrow morning., verdict: {slots: {day: tomorrow, part_of_day: morning}, advance: visit.search}}
  - {kind: utterance, text: Too early., verdict: {advance: visit.when}}
  - {kind: utterance, text: Leave it., verdict: {advance: caller.menu}}
  - {kind: silence}
  - {kind: silence}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - What are your date of birth and your postcode?
    - Thank you. How can I help?
    - On Friday, January 11 I have 8:00 AM.
    - Which shall I book?
    - Which day would suit you, and in the morning or the afternoon?
    - Are you still there?
    - Thanks for calling. Goodbye.
  outcome: left
  failed: false
