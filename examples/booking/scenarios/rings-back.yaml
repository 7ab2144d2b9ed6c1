about: A caller whose charge timed out at a proxy rings back, and is not charged a second time.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}

backend:
  POST /holds: [{status: 201, json: {id: H1, deposit: 40}}, {status: 201, json: {id: H2, deposit: 40}}]
  POST /charges: [{status: 504}]
  DELETE /holds/H2: [{json: {released: true}}]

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
  path: [booking.greet, booking.details, booking.hold, booking.consent, booking.pay, booking.handover,
         booking.greet, booking.details, booking.hold, booking.consent, booking.pay, booking.rang_back]
  failed: false
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /charges, json: {hold: H1, amount: 40}}
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: DELETE, path: /holds/H2}
