# A power company's phone line, in English and Spanish. It knows the caller by number, checks who
# they are, reads the balance, takes a payment, books a visit, looks up an outage and tells the CRM.
#
#   offstage test examples/utility                    run the scenarios
#   go run ./examples/utility/cmd/backend             serve the APIs; export the UTILITY_URL that it prints
#   offstage dev utility.yaml --model PROVIDER/NAME   take calls
#
# To the sample backend, any number is a customer who was born on 1 May 1980 and whose postcode is 60614.

persona: |
  You answer the phone at Riverbend Power. You are calm and brief, and ask one question at a time.

guidelines: {call_type: support, language: [en-US, es], timezone: America/Chicago}

env:
  API: ${UTILITY_URL}
  API_KEY: ${UTILITY_API_KEY:-sample-api-key}
  CLIENT_ID: ${UTILITY_CLIENT_ID:-sample-client}
  CLIENT_SECRET: ${UTILITY_CLIENT_SECRET:-sample-client-secret}
  HELP_DESK: ${UTILITY_HELP_DESK:-+15555550100}

journeys:
  caller:
    checkpoints:
      - id: greet
        auto: true
        say_verbatim:
          en: Thanks for calling Riverbend Power.
          es: Gracias por llamar a Riverbend Power.
        advance_when:
          - {when: the greeting has been said, to: caller.find}

      - id: find
        pipeline: find
        advance_when:
          - {when: pipeline.ok, judge: expr, to: caller.ask}

      - id: ask
        goal: Learn the account holder's date of birth and postcode.
        guidance: Ask for whichever is missing. Tell them nothing about the account.
        say_verbatim:
          en: >-
            {% if session.visits['caller.wrong'] %}That doesn't match our records. {% endif -%}
            What are your date of birth and your postcode?
          es: >-
            {% if session.visits['caller.wrong'] %}Eso no coincide con nuestros datos. {% endif -%}
            ¿Cuáles son su fecha de nacimiento y su código postal?
        # Soft, because the backend says whether they were heard right.
        gate: soft
        slots:
          birth_date: {type: date, required: true, gate: soft, max: yesterday, secret: true}
          postcode: {required: true, pattern: '\d{5}', secret: true}
        advance_when:
          - {when: "the caller has given both, or has corrected one", to: caller.check, requires: [birth_date, postcode]}

      - id: check
        pipeline: check
        advance_when:
          - {when: pipeline.ok, judge: expr, to: caller.menu}

      - id: wrong
        advance_when:
          - {when: "session.visits['caller.wrong'] >= 3", judge: expr, to: end.unverified}
          - {when: "session.visits['caller.wrong'] < 3", judge: expr, to: caller.ask}

      # Every way to the account leads through here, and only `check` leads here first.
      - id: menu
        goal: Learn what the caller wants.
        say_verbatim:
          en: "{{ 'Thank you. How can I help?' if session.visits['caller.menu'] == 1 else 'Is there anything else?' }}"
          es: "{{ 'Gracias. ¿En qué puedo ayudarle?' if session.visits['caller.menu'] == 1 else '¿Necesita algo más?' }}"
        gate: soft
        slots: &when
          day: {type: date, gate: soft, min: tomorrow, description: The day for a technician's visit.}
          part_of_day: {type: enum, values: [morning, afternoon]}
        advance_when:
          - {when: the caller asks what they owe, to: bill.read}
          - {when: the caller wants to pay, to: bill.open}
          - {when: the caller wants a visit and has said when, to: visit.search, requires: [day, part_of_day]}
          - {when: the caller wants a visit and has not said when, to: visit.when}
          - {when: "the caller has no power, or asks about an outage", to: outage.look}
          - {when: the caller needs nothing more, to: end.served}

  bill:
    checkpoints:
      - id: read
        pipeline: bill
        say_verbatim:
          en: "{% if results.bill.data.due > 0 %}You owe ${{ '%.2f' | format(results.bill.data.due / 100) }}, due on {{ results.bill.data.due_on | date }}.{% else %}You owe nothing.{% endif %}"
          es: "{% if results.bill.data.due > 0 %}Debe ${{ '%.2f' | format(results.bill.data.due / 100) }}, con vencimiento el {{ results.bill.data.due_on | date }}.{% else %}No debe nada.{% endif %}"
        advance_when:
          - {when: pipeline.ok, judge: expr, to: caller.menu}

      - id: open
        pipeline: bill
        say_verbatim:
          en: "{% if results.bill.data.due > 0 %}You owe ${{ '%.2f' | format(results.bill.data.due / 100) }}.{% else %}There is nothing to pay.{% endif %}"
          es: "{% if results.bill.data.due > 0 %}Debe ${{ '%.2f' | format(results.bill.data.due / 100) }}.{% else %}No hay nada que pagar.{% endif %}"
        advance_when:
          - {when: pipeline.ok and results.bill.data.due > 0, judge: expr, to: bill.amount}
          - {when: pipeline.ok, judge: expr, to: caller.menu}

      - id: amount
        goal: Learn how much to charge.
        guidance: The whole bill is ${{ '%.2f' | format(results.bill.data.due / 100) }}.
        say_verbatim:
          en: How much would you like to pay?
          es: ¿Cuánto desea pagar?
        # Soft, because nothing is charged until the caller has heard it read back.
        gate: soft
        slots:
          amount: {type: float, required: true, min: 1, max: 2000, pattern: '\d+(\.\d\d?)?', description: In dollars.}
        advance_when:
          - {when: the caller has given an amount, to: bill.consent, requires: [amount]}
          - {when: the caller does not want to pay now, to: caller.menu}

      - id: consent
        goal: Get a clear yes or no to the charge.
        never_say: [that the card has been charged]
        say_verbatim:
          en: Shall I charge ${{ '%.2f' | format(slots.amount) }} to your card ending in {{ results.bill.data.last4 }}?
          es: ¿Cargo ${{ '%.2f' | format(slots.amount) }} a su tarjeta terminada en {{ results.bill.data.last4 }}?
        advance_when:
          - {when: the caller agrees to the charge, to: bill.charge}
          - {when: "the caller says no, or wants another amount", to: bill.amount}

      - id: charge
        pipeline: charge
        say_verbatim:
          en: I've sent the payment, and I'll tell you if the bank confirms it while we talk.
          es: He enviado el pago, y le avisaré si el banco lo confirma mientras hablamos.
        advance_when:
          - {when: pipeline.ok, judge: expr, to: caller.menu}

      - id: declined
        auto: true
        say_verbatim:
          en: I'm sorry, the bank declined that, and nothing was charged.
          es: Lo siento, el banco lo ha rechazado y no se ha cobrado nada.
        advance_when:
          - {when: the caller has been told, to: bill.amount}

  visit:
    checkpoints:
      - id: when
        goal: Learn a day, and whether the morning or the afternoon suits.
        say_verbatim:
          en: Which day would suit you, and in the morning or the afternoon?
          es: ¿Qué día le viene bien, y por la mañana o por la tarde?
        gate: soft
        slots: *when
        advance_when:
          - {when: the caller has given both, to: visit.search, requires: [day, part_of_day]}
          - {when: the caller no longer wants a visit, to: caller.menu}

      - id: search
        pipeline: search
        # The backend's times are in UTC, and `time` says each in the caller's zone.
        say_verbatim:
          en: On {{ slots.day | date }} I have {{ results.free.data.times | map('time') | join(' or ') or 'nothing free then' }}.
          es: El {{ slots.day | date }} {% if results.free.data.times %}tengo libre {{ results.free.data.times | map('time') | join(' o ') }}{% else %}no tengo nada libre a esas horas{% endif %}.
        advance_when:
          - {when: pipeline.ok and results.free.data.times, judge: expr, to: visit.pick}
          - {when: pipeline.ok, judge: expr, to: visit.when}

      - id: pick
        goal: Learn which of the times that were offered the caller takes.
        say_verbatim:
          en: Which shall I book?
          es: ¿Qué hora le reservo?
        gate: soft
        slots:
          time: {type: time, required: true}
        advance_when:
          - {when: the caller has chosen a time, to: visit.book, requires: [time]}
          - {when: none of the times suits, to: visit.when}

      - id: book
        pipeline: book
        say_verbatim:
          en: A technician will come on {{ results.visit.data.start | date }} at {{ results.visit.data.start | time }}.
          es: Un técnico irá el {{ results.visit.data.start | date }} a las {{ results.visit.data.start | time }}.
        advance_when:
          - {when: pipeline.ok, judge: expr, to: caller.menu}

      - id: taken
        auto: true
        say_verbatim:
          en: I'm sorry, that time isn't free.
          es: Lo siento, esa hora no está libre.
        advance_when:
          - {when: the caller has been told, to: visit.search}

  outage:
    checkpoints:
      # The look-up takes 15 s, so it runs in the background and the call goes on.
      - id: look
        auto: true
        pipeline: outage
        say_verbatim:
          en: I'm checking the network, and I'll tell you as soon as I know.
          es: Estoy consultando la red, y le diré algo en cuanto lo sepa.
        advance_when:
          - {when: the look-up has begun, to: caller.menu}

  end:
    checkpoints:
      - id: served
        terminal: true
        outcome: served
        say_verbatim: &goodbye
          en: Thanks for calling. Goodbye.
          es: Gracias por llamar. Adiós.

      - {id: left, terminal: true, outcome: left, say_verbatim: *goodbye}

      - &transfer
        id: person
        terminal: true
        outcome: person
        handover: true
        transfer: "{{ env.HELP_DESK }}"
        say_verbatim:
          en: Of course. I'm putting you through.
          es: Por supuesto. Le paso con un compañero.

      - <<: *transfer
        id: stranger
        outcome: unknown_number
        say_verbatim:
          en: I can't find an account for this number, so I'm putting you through.
          es: No encuentro ninguna cuenta con este número, así que le paso con un compañero.

      - <<: *transfer
        id: unverified
        outcome: unverified
        say_verbatim:
          en: I couldn't confirm those details, so I'm putting you through.
          es: No he podido confirmar esos datos, así que le paso con un compañero.

      - <<: *transfer
        id: paid_before
        outcome: paid_before
        say_verbatim:
          en: A payment has already been sent for this bill, so I won't charge you again. I'm putting you through.
          es: Ya se envió un pago de esta factura, así que no le cobraré otra vez. Le paso con un compañero.

      - <<: *transfer
        id: payment_unknown
        outcome: payment_unknown
        say_verbatim:
          en: I can't tell whether that payment went through, so please don't pay again. I'm putting you through.
          es: No sé si el pago se ha completado, así que no vuelva a pagar. Le paso con un compañero.

      - <<: *transfer
        id: trouble
        outcome: trouble
        say_verbatim:
          en: I'm having trouble with that, so I'm putting you through.
          es: Tengo un problema con eso, así que le paso con un compañero.

interrupts:
  - {id: person, when: the caller asks to speak to a person, to: end.person}
  - {id: goodbye, when: the caller wants to hang up before they have been helped, to: end.left}

policies:
  silence:
    max_prompts: 1
    prompts: [{en: "Are you still there?", es: "¿Sigue ahí?"}]
    then: end.left
  # How long after the call a bank may still confirm a payment.
  linger: 3600

pipelines:
  - id: find
    steps:
      - tool: find_customer
        on:
          http_404: end.stranger
          failed: &retry {retry: 2, on_exhaust: end.trouble}

  - id: check
    steps:
      - {tool: check_identity, on: {http_403: caller.wrong, failed: *retry}}

  - id: bill
    steps:
      - {tool: read_bill, on: {failed: *retry}}

  - id: charge
    steps:
      - tool: charge_card
        on:
          http_402: bill.declined
          http_429: *retry
          repeat: end.paid_before
          # With no answer, or a 500, 502 or 504, the card may have been charged, so a person must look.
          unknown: end.payment_unknown
          failed: end.trouble

  # The webhook is only a nudge: what is said and recorded comes from asking the API.
  - id: confirm
    background: true
    steps:
      - {tool: read_payment, on: {failed: {retry: 5}}}
      - {tool: record_payment, on: {failed: {retry: 5}}}
    say:
      en: >-
        {% if results.settled.data.status == 'succeeded' %}The bank has confirmed your payment.
        {%- elif results.settled.data.status == 'failed' %}I'm sorry, the bank has turned your payment down.{% endif %}
      es: >-
        {% if results.settled.data.status == 'succeeded' %}El banco ha confirmado su pago.
        {%- elif results.settled.data.status == 'failed' %}Lo siento, el banco ha rechazado su pago.{% endif %}
    say_failed:
      en: I couldn't confirm your payment just now. Please check your account before you pay again.
      es: No he podido confirmar su pago. Revise su cuenta antes de volver a pagar.

  - id: search
    steps:
      - {tool: find_times, on: {failed: *retry}}

  - id: book
    steps:
      - {tool: book_visit, on: {http_409: visit.taken, failed: *retry}}

  - id: outage
    background: true
    steps:
      - tool: find_outage
    say:
      en: >-
        {% if results.outage.data.Report.RestoreBy %}There is an outage in your area, and power should be back by {{ results.outage.data.Report.RestoreBy | time }}.
        {%- else %}We know of no outage in your area.{% endif %}
      es: >-
        {% if results.outage.data.Report.RestoreBy %}Hay un corte en su zona, y la luz debería volver antes de las {{ results.outage.data.Report.RestoreBy | time }}.
        {%- else %}No nos consta ningún corte en su zona.{% endif %}
    say_failed:
      en: I'm sorry, I couldn't check the network.
      es: Lo siento, no he podido consultar la red.

  - id: report
    steps:
      - {tool: record_call, on: {failed: {retry: 10}}}

handlers:
  - {id: payment_settles, on: webhook.payment, pipeline: confirm}
  - {id: call_ends, on: session.end, pipeline: report}

# One token for the payment API serves every call and worker. It is fetched when it is first needed.
middleware: {on_status: 401, refresh_with: sign_in, shared: true}

tools:
  - id: find_customer
    url: "{{ env.API }}/customers?phone={{ session.caller }}"
    basic_auth: &api_key {user: "{{ env.API_KEY }}"}
    store_response_as: customer
    timeout: 5

  - id: check_identity
    method: POST
    url: "{{ env.API }}/customers/{{ results.customer.data.id }}/identity"
    basic_auth: *api_key
    body: {birth_date: "{{ slots.birth_date }}", postcode: "{{ slots.postcode }}"}
    store_response_as: identity
    idempotent: true
    timeout: 5

  - id: read_bill
    url: "{{ env.API }}/customers/{{ results.customer.data.id }}/bill"
    basic_auth: *api_key
    store_response_as: bill
    timeout: 5

  - id: sign_in
    method: POST
    url: "{{ env.API }}/oauth/token"
    basic_auth: {user: "{{ env.CLIENT_ID }}", password: "{{ env.CLIENT_SECRET }}"}
    form: {grant_type: client_credentials, scope: payments}
    env_updates: {ACCESS_TOKEN: access_token}
    idempotent: true
    timeout: 5

  - id: charge_card
    method: POST
    url: "{{ env.API }}/v1/payment_intents"
    headers: &signed_in
      Authorization: Bearer {{ env.ACCESS_TOKEN }}
    form:
      amount: "{{ (slots.amount * 100) | round | int }}"
      currency: usd
      customer: "{{ results.customer.data.id }}"
      metadata: {bill: "{{ results.bill.data.id }}"}
      notify_url: "{{ session.webhook_url }}/payment"
    store_response_as: payment
    # At most one charge for a bill, whatever crashes or is reset, and even if the caller rings back.
    run_once: true
    once_per: "{{ results.bill.data.id }}"
    # A declined card and a busy bank have charged nothing, so they do not count.
    refused: [402, 429]
    say_while:
      en: I'm asking your bank.
      es: Estoy consultando con su banco.
    timeout: 20

  - id: read_payment
    when: results.payment and results.payment.ok
    url: "{{ env.API }}/v1/payment_intents/{{ results.payment.data.id }}"
    headers: *signed_in
    store_response_as: settled
    timeout: 5

  - id: record_payment
    when: results.settled and results.settled.ok
    method: PUT
    url: "{{ env.API }}/crm/payments/{{ results.settled.data.id }}"
    basic_auth: *api_key
    body: {status: "{{ results.settled.data.status }}"}
    idempotent: true
    timeout: 5

  # A time with no offset is in the caller's zone.
  - id: find_times
    url: >-
      {% set hours = ['08:00', '12:00'] if slots.part_of_day == 'morning' else ['12:00', '18:00'] -%}
      {{ env.API }}/visits?from={{ (slots.day ~ 'T' ~ hours[0]) | timezone('UTC') }}&to={{ (slots.day ~ 'T' ~ hours[1]) | timezone('UTC') }}
    basic_auth: *api_key
    store_response_as: free
    timeout: 5

  - id: book_visit
    method: PUT
    url: "{{ env.API }}/customers/{{ results.customer.data.id }}/visit"
    basic_auth: *api_key
    body: {start: "{{ (slots.day ~ 'T' ~ slots.time) | timezone('UTC') }}"}
    store_response_as: visit
    idempotent: true
    timeout: 5

  - id: find_outage
    method: POST
    url: "{{ env.API }}/network"
    basic_auth: *api_key
    headers: {Content-Type: text/xml}
    body_text: <Query><Customer>{{ results.customer.data.id }}</Customer></Query>
    store_response_as: outage
    idempotent: true
    timeout: 30

  - id: record_call
    method: POST
    url: "{{ env.API }}/crm/calls"
    basic_auth: *api_key
    body:
      call: "{{ session.id }}"
      caller: "{{ session.caller }}"
      outcome: "{{ session.outcome }}"
      summary: "{{ session.summary }}"
    idempotent: true
    timeout: 10
