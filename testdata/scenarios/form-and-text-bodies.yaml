about: Forms and XML go out with their values escaped, and come back as data.
playbook: |
  env: {API: "${BACKEND_URL}", CLIENT_SECRET: sample-client-secret}
  journeys:
    j:
      checkpoints:
        - id: go
          terminal: true
          outcome: done
          on_enter: [sign_in, pay, meter]
          say_verbatim: "The meter reads {{ results.meter.data.reading.units }}."
  tools:
    - id: sign_in
      method: POST
      url: "{{ env.API }}/token"
      headers: {Content-Type: application/x-www-form-urlencoded}
      basic_auth: {user: desk, password: "{{ env.CLIENT_SECRET }}"}
      body: {grant_type: client_credentials}
      env_updates: {TOKEN: access_token}
    - id: pay
      method: POST
      url: "{{ env.API }}/payments"
      headers: {Authorization: "Bearer {{ env.TOKEN }}"}
      form: {amount: 500, metadata: {note: "{{ slots.note }}"}, methods: [card]}
    - id: meter
      method: POST
      url: "{{ env.API }}/meter"
      headers: {Content-Type: application/xml}
      body_text: "<ask>{{ slots.note }}</ask>"
      store_response_as: meter
slots: {note: "a&amount=1 <b>"}
backend:
  POST /token: [{text: access_token=sample-access-token, headers: {Content-Type: application/x-www-form-urlencoded}}]
  POST /payments: [{json: {}}]
  POST /meter: [{text: <reading><units>412</units></reading>, headers: {Content-Type: text/xml}}]
inputs: []
expect:
  say: [The meter reads 412.]
  requests:
    - {method: POST, path: /token, headers: {Authorization: Basic ZGVzazpzYW1wbGUtY2xpZW50LXNlY3JldA==}, form: {grant_type: client_credentials}}
    - method: POST
      path: /payments
      headers: {Authorization: Bearer sample-access-token, Content-Type: application/x-www-form-urlencoded}
      form: {amount: 500, metadata: {note: "a&amount=1 <b>"}, "methods[0]": card}
    - {method: POST, path: /meter, text: "<ask>a&amp;amount=1 &lt;b&gt;</ask>"}
