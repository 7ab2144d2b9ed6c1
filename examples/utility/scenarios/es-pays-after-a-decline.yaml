about: In Spanish, the card is declined, the caller changes the amount twice, and the smaller payment goes through.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142", language: es-MX}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /customers/cus_1/bill: {json: {id: bill_1, due: 8420, due_on: "2030-01-24", last4: "4242"}}
  POST /oauth/token: {json: {access_token: sample-access-token}}
  POST /v1/payment_intents: [{status: 402}, {json: {id: pi_1, status: processing}}]
  GET /v1/payment_intents/pi_1: {json: {id: pi_1, status: succeeded}}
  PUT /crm/payments/pi_1: {json: {}}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: El primero de mayo de 1980, y 60614.
    verdict: {slots: {birth_date: primero de mayo de 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: "¿Cuánto debo?", verdict: {advance: bill.read}}
  - {kind: utterance, text: Quiero pagar., verdict: {advance: bill.open}}
  - {kind: utterance, text: Todo., verdict: {slots: {amount: "84,20"}, advance: bill.consent}}
  - &yes {kind: utterance, text: Sí., verdict: {advance: bill.charge}}
  - {kind: utterance, text: Cincuenta., verdict: {slots: {amount: 50}, advance: bill.consent}}
  - {kind: utterance, text: "No, menos.", verdict: {advance: bill.amount}}
  - {kind: utterance, text: Diecinueve con noventa y nueve., verdict: {slots: {amount: 19.99}, advance: bill.consent}}
  - *yes
  - {kind: webhook, name: payment, payload: {type: payment_intent.succeeded}}
  - {kind: utterance, text: Nada más., verdict: {advance: end.served}}

expect:
  say:
    - Gracias por llamar a Riverbend Power.
    - ¿Cuáles son su fecha de nacimiento y su código postal?
    - Gracias. ¿En qué puedo ayudarle?
    - Debe $84.20, con vencimiento el jueves 24 de enero.
    - ¿Necesita algo más?
    - Debe $84.20.
    - ¿Cuánto desea pagar?
    - ¿Cargo $84.20 a su tarjeta terminada en 4242?
    - Lo siento, el banco lo ha rechazado y no se ha cobrado nada.
    - ¿Cuánto desea pagar?
    - ¿Cargo $50.00 a su tarjeta terminada en 4242?
    - ¿Cuánto desea pagar?
    - ¿Cargo $19.99 a su tarjeta terminada en 4242?
    - He enviado el pago, y le avisaré si el banco lo confirma mientras hablamos.
    - El banco ha confirmado su pago.
    - ¿Necesita algo más?
    - Gracias por llamar. Adiós.
  outcome: served
  failed: false
  requests:
    - {method: GET, path: /customers, query: {phone: "+15555550142"}}
    - {method: POST, path: /customers/cus_1/identity, json: {birth_date: "1980-05-01", postcode: "60614"}}
    - {method: GET, path: /customers/cus_1/bill}
    - {method: GET, path: /customers/cus_1/bill}
    - {method: POST, path: /oauth/token}
    - method: POST
      path: /v1/payment_intents
      form: &form {amount: 8420, currency: usd, customer: cus_1, metadata: {bill: bill_1}, notify_url: "${WEBHOOK_URL}/payment"}
    - {method: POST, path: /v1/payment_intents, form: {<<: *form, amount: 1999}}
    - {method: GET, path: /v1/payment_intents/pi_1}
    - {method: PUT, path: /crm/payments/pi_1, json: {status: succeeded}}
    - method: POST
      path: /crm/calls
      json: {call: "${ANY}", caller: "+15555550142", outcome: served, summary: "Outcome: served. ${ANY}"}
