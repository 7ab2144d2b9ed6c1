about: In Spanish, the accounts cannot be reached at all.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142", language: es-MX}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {status: 503}
  POST /crm/calls: {status: 201}

inputs: []

expect:
  say:
    - Gracias por llamar a Riverbend Power.
    - Tengo un problema con eso, así que le paso con un compañero.
  outcome: trouble
  failed: true
  action: {kind: transfer, to: "+15555550100"}
