about: The call begins in English and goes on in Spanish. The first postcode is wrong.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: [{status: 403}, {json: {verified: true}}]
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    language: es
    text: El 1 de mayo de 1980, y 60641.
    verdict: {slots: {birth_date: 1 de mayo de 1980, postcode: "60641"}, advance: caller.check}
  - {kind: utterance, text: "Perdón, 60614.", verdict: {slots: {postcode: "60614"}, advance: caller.check}}
  - {kind: utterance, text: Llamaré luego., verdict: {interrupt: goodbye}}

expect:
  say:
    - Thanks for calling Riverbend Power.
    - ¿Cuáles son su fecha de nacimiento y su código postal?
    - Eso no coincide con nuestros datos. ¿Cuáles son su fecha de nacimiento y su código postal?
    - Gracias por llamar. Adiós.
  outcome: left
  failed: false
