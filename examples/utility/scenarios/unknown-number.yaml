about: No account has this number.
file: ../utility.yaml
env: {UTILITY_URL: "${BACKEND_URL}"}
session: {caller: "+15555550142"}
now: 2030-01-10T09:00:00-06:00

backend:
  GET /customers: {status: 404}
  POST /crm/calls: {status: 201}

inputs: []

expect:
  say:
    - Thanks for calling Riverbend Power.
    - I can't find an account for this number, so I'm putting you through.
  outcome: unknown_number
  failed: false
  action: {kind: transfer, to: "+15555550100"}
  requests:
    - {method: GET, path: /customers, query: {phone: "+15555550142"}}
    - method: POST
      path: /crm/calls
      json: {call: "${ANY}", caller: "+15555550142", outcome: unknown_number, summary: "Outcome: unknown_number. ${ANY}"}
