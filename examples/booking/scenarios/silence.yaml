about: A caller who goes quiet is prompted twice, and then the table goes back.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /holds: [{status: 201, json: {id: H1, deposit: 40}}]
  DELETE /holds/H1: [{json: {released: true}}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at half past eight.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "20:30"}, advance: booking.hold}
  - {kind: silence}
  - {kind: silence}
  - {kind: silence}

expect:
  path: [booking.greet, booking.details, booking.hold, booking.consent, booking.goodbye]
  outcome: abandoned
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: DELETE, path: /holds/H1}
