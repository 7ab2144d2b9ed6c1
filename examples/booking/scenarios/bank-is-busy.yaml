about: A 429 is listed as refused, so the charge may be tried again.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /holds: [{status: 201, json: {id: H1, deposit: 40}}]
  POST /charges: [{status: 429}, {status: 201, json: {id: C1}}]
  PUT /holds/H1/booking: [{json: {reference: JUN-1}}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at half past eight.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "20:30"}, advance: booking.hold}
  - {kind: utterance, text: Yes please., verdict: {advance: booking.pay}}

expect:
  outcome: booked
  failed: false
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /charges, json: {hold: H1, amount: 40}}
    - {method: POST, path: /charges, json: {hold: H1, amount: 40}}
    - {method: PUT, path: /holds/H1/booking, json: {charge: C1}}
