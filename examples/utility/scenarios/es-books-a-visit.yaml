about: In Spanish, the first day is full and the first time is taken. The backend stumbles twice.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142", language: es-MX}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {json: {id: cus_1}}
  POST /customers/cus_1/identity: {json: {verified: true}}
  GET /visits:
    - {json: {times: []}}
    - {status: 503}
    - {json: {times: ["2030-01-15T20:00:00Z", "2030-01-15T22:00:00Z"]}}
    - {json: {times: ["2030-01-15T22:00:00Z"]}}
  PUT /customers/cus_1/visit: [{status: 409}, {status: 503}, {json: {start: "2030-01-15T22:00:00Z"}}]
  POST /crm/calls: {status: 201}

inputs:
  - kind: utterance
    text: El primero de mayo de 1980, y 60614.
    verdict: {slots: {birth_date: primero de mayo de 1980, postcode: "60614"}, advance: caller.check}
  - {kind: utterance, text: Necesito un técnico., verdict: {advance: visit.when}}
  - {kind: utterance, text: Mañana por la mañana., verdict: {slots: {day: mañana, part_of_day: morning}, advance: visit.search}}
  - kind: utterance
    text: El próximo martes por la tarde.
    verdict: {slots: {day: el próximo martes, part_of_day: afternoon}, advance: visit.search}
  - {kind: utterance, text: A las dos., verdict: {slots: {time: "14:00"}, advance: visit.book}}
  - {kind: utterance, text: A las cuatro., verdict: {slots: {time: "16:00"}, advance: visit.book}}
  - {kind: utterance, text: Nada más., verdict: {advance: end.served}}

expect:
  say:
    - Gracias por llamar a Riverbend Power.
    - ¿Cuáles son su fecha de nacimiento y su código postal?
    - Gracias. ¿En qué puedo ayudarle?
    - ¿Qué día le viene bien, y por la mañana o por la tarde?
    - El viernes 11 de enero no tengo nada libre a esas horas.
    - ¿Qué día le viene bien, y por la mañana o por la tarde?
    - El martes 15 de enero tengo libre 14:00 o 16:00.
    - ¿Qué hora le reservo?
    - Lo siento, esa hora no está libre.
    - El martes 15 de enero tengo libre 16:00.
    - ¿Qué hora le reservo?
    - Un técnico irá el martes 15 de enero a las 16:00.
    - ¿Necesita algo más?
    - Gracias por llamar. Adiós.
  failed: false
