about: The first table is given back before another is held.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /holds:
    - {status: 201, json: {id: H1, deposit: 40}}
    - {status: 201, json: {id: H2, deposit: 40}}
  DELETE /holds/H1: [{json: {released: true}}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at half past eight.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "20:30"}, advance: booking.hold}
  - {kind: utterance, text: "Could we come earlier?", verdict: {advance: booking.change}}
  - {kind: utterance, text: At six., verdict: {slots: {time: 6pm}, advance: booking.hold}}

expect:
  path: [booking.greet, booking.details, booking.hold, booking.consent, booking.change, booking.details, booking.hold, booking.consent]
  ended: false
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: DELETE, path: /holds/H1}
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "18:00"}}
