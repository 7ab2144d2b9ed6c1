about: A caller who asks for a person is put through, and nothing is held or charged.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

inputs:
  - {kind: utterance, text: "Can I speak to someone?", verdict: {interrupt: person}}

expect:
  path: [booking.greet, booking.details, booking.person]
  outcome: handover
  requests: []
