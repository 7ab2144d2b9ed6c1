about: A token is refreshed, a taken time is replaced, a search is retried, and a repeated input charges once.
file: ../booking.yaml
env: {BOOKING_URL: "${BACKEND_URL}"}

backend:
  POST /token: [{json: {access_token: fresh-token}}]
  POST /holds:
    - {status: 401}
    - {status: 409}
    - {status: 201, json: {id: H1, deposit: 40}}
  GET /times:
    - {status: 503}
    - {json: {times: ["18:00", "20:30"]}}
  POST /charges: [{status: 201, json: {id: C1}}]
  PUT /holds/H1/booking: [{json: {reference: JUN-1}}]

inputs:
  - kind: utterance
    text: A table for four on 8 March 2030, at seven.
    verdict: {slots: {party: 4, date: 8 March 2030, time: "7pm"}, advance: booking.hold}
  - kind: utterance
    text: Half past eight, then.
    verdict: {slots: {time: "8:30 pm"}, advance: booking.hold}
  - &consent {id: consent, kind: utterance, text: Yes please., verdict: {advance: booking.pay}}
  - *consent

expect:
  path: [booking.greet, booking.details, booking.hold, booking.taken, booking.details, booking.hold, booking.consent, booking.pay, booking.booked]
  say:
    - Thanks for calling Juniper. When would you like a table, and for how many?
    - I'm sorry, 19:00 is taken. I can offer 18:00 or 20:30.
    - I'm holding a table for 4 at 20:30. May I charge the $40 deposit to your card?
    - You're booked, and your reference is JUN-1. See you then!
  slots: {party: 4, date: "2030-03-08", time: "20:30"}
  outcome: booked
  failed: false
  requests:
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "19:00"}}
    - {method: POST, path: /token, json: {client_secret: sample-client-secret}}
    - method: POST
      path: /holds
      headers: {Authorization: Bearer fresh-token}
      json: {party: 4, date: "2030-03-08", time: "19:00"}
    - {method: GET, path: /times, query: {date: "2030-03-08", party: "4"}}
    - {method: GET, path: /times, query: {date: "2030-03-08", party: "4"}}
    - {method: POST, path: /holds, json: {party: 4, date: "2030-03-08", time: "20:30"}}
    - {method: POST, path: /charges, json: {hold: H1, amount: 40}}
    - {method: PUT, path: /holds/H1/booking, json: {charge: C1}}
