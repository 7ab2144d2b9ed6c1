about: The time is taken, and no other can be found.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /holds: [{status: 409}]
  GET /times: [{status: 503}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at seven.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "19:00"}, advance: booking.hold}

expect:
  path: [booking.greet, booking.details, booking.hold, booking.taken, booking.handover]
  failed: true
