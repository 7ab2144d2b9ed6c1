about: In Spanish, the look-up fails, then finds nothing, and then finds an outage. The caller asks for a person.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142", language: es-MX}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  POST /network:
    - {status: 503}
    - {headers: {Content-Type: text/xml}, text: <Report/>}
    - {headers: {Content-Type: text/xml}, text: "<Report><RestoreBy>2030-01-10T20:00:00Z</RestoreBy></Report>"}
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: El primero de mayo de 1980, y 60614.
    verdict: {slots: {birth_date: primero de mayo de 1980, postcode: "60614"}, advance: caller.check}
  - &look {kind: utterance, text: No tengo luz., verdict: {advance: outage.look}}
  - *look
  - *look
  - {kind: utterance, text: Quiero hablar con una persona., verdict: {interrupt: person}}

expect:
  say:
    - Gracias por llamar a Riverbend Power.
    - ¿Cuáles son su fecha de nacimiento y su código postal?
    - Gracias. ¿En qué puedo ayudarle?
    - Estoy consultando la red, y le diré algo en cuanto lo sepa.
    - Lo siento, no he podido consultar la red.
    - ¿Necesita algo más?
    - Estoy consultando la red, y le diré algo en cuanto lo sepa.
    - No nos consta ningún corte en su zona.
    - ¿Necesita algo más?
    - Estoy consultando la red, y le diré algo en cuanto lo sepa.
    - Hay un corte en su zona, y la luz debería volver antes de las 14:00.
    - Por supuesto. Le paso con un compañero.
  outcome: person
  failed: false
  action: {kind: transfer, to: "+15555550100"}
