about: A declined card has paid nothing, so the caller can ring back and pay.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}

backend:
  POST /holds: [{status: 201, json: {id: H1, deposit: 40}}, {status: 201, json: {id: H2, deposit: 40}}]
  POST /charges: [{status: 402}, {status: 201, json: {id: C1}}]
  DELETE /holds/H1: [{json: {released: true}}]
  PUT /holds/H2/booking: [{json: {reference: JUN-2}}]

inputs:
  - &table
    kind: utterance
    text: A table for four on 8 March 2030, at half past eight.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "20:30"}, advance: booking.hold}
  - &consent {kind: utterance, text: Yes please., verdict: {advance: booking.pay}}
  - {kind: call_again}
  - *table
  - *consent

expect:
  outcome: booked
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /charges, json: {hold: H1, amount: 40}}
    - {method: DELETE, path: /holds/H1}
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /charges, json: {hold: H2, amount: 40}}
    - {method: PUT, path: /holds/H2/booking, json: {charge: C1}}
