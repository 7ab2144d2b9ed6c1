about: After three tries at a hold, the caller is put through to a person.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /holds: [{status: 500}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at half past eight.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "20:30"}, advance: booking.hold}

expect:
  path: [booking.greet, booking.details, booking.hold, booking.handover]
  failed: true
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
