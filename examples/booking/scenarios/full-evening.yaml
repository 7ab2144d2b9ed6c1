about: With no table that evening, the caller gives up.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /holds: [{status: 409}]
  GET /times: [{json: {times: []}}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at seven.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "19:00"}, advance: booking.hold}
  - {kind: utterance, text: Never mind., verdict: {interrupt: goodbye}}

expect:
  say:
    - Thanks for calling Juniper. When would you like a table, and for how many?
    - I'm sorry, 19:00 is taken. We're full that evening. Could another day work?
    - No problem. Call us any time.
  outcome: abandoned
