about: The first call gets a token by itself. Later sessions use it, and then spend the refresh token that came with it.
playbook: |
  env: {API: "${BACKEND_URL}", REFRESH: sample-first-refresh}
  middleware: {refresh_with: renew, shared: true}
  journeys:
    j:
      checkpoints:
        - {id: go, terminal: true, outcome: done, on_enter: [order]}
  tools:
    - {id: renew, method: POST, url: "{{ env.API }}/token", form: {refresh_token: "{{ env.REFRESH }}"}, env_updates: {TOKEN: access_token, REFRESH: refresh_token}}
    - {id: order, method: POST, url: "{{ env.API }}/order", headers: {Authorization: "Bearer {{ env.TOKEN }}"}, run_once: true, store_response_as: order}
backend:
  POST /token:
    - {json: {access_token: sample-access-one, refresh_token: sample-second-refresh}}
    - {json: {access_token: sample-access-two}}
  POST /order: [{json: {}}, {json: {}}, {status: 401}, {json: {}}, {json: {echo: sample-access-two}}]
inputs: [{kind: call_again}, {kind: call_again}, {kind: call_again}]
expect:
  failed: false
  results: {order: {data: {echo: "***"}}}
  requests:
    - {method: POST, path: /token, form: {refresh_token: sample-first-refresh}}
    - {method: POST, path: /order, headers: {Authorization: Bearer sample-access-one}}
    - {method: POST, path: /order, headers: {Authorization: Bearer sample-access-one}}
    - {method: POST, path: /order, headers: {Authorization: Bearer sample-access-one}}
    - {method: POST, path: /token, form: {refresh_token: sample-second-refresh}}
    - {method: POST, path: /order, headers: {Authorization: Bearer sample-access-two}}
    - {method: POST, path: /order, headers: {Authorization: Bearer sample-access-two}}
