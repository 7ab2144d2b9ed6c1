# A restaurant's booking line. It holds a table, takes a deposit and confirms.
#
#   offstage demo                     watch a call
#   offstage test examples/booking    run the scenarios
#   offstage graph booking.yaml       draw it
#
# backend.go is the API that it talks to.

persona: |
  You answer the phone at Juniper, a small restaurant. You are warm and brief,
  and ask one question at a time.

env:
  API: ${BOOKING_URL}
  CLIENT_SECRET: ${BOOKING_CLIENT_SECRET:-sample-client-secret}
  FRONT_DESK: ${BOOKING_FRONT_DESK:-+15555550100}
  # The sample backend finds this one expired, so each call refreshes it once.
  ACCESS_TOKEN: ${BOOKING_ACCESS_TOKEN:-sample-expired-token}

journeys:
  booking:
    checkpoints:
      - id: greet
        auto: true
        say_verbatim: Thanks for calling Juniper. When would you like a table, and for how many?
        advance_when:
          - {when: the greeting has been said, to: booking.details}

      - id: details
        goal: Learn the party's size, the date and the time.
        guidance: Ask for whichever of them is still missing.
        # Soft, because nothing is charged until the caller has heard these read back.
        gate: soft
        slots:
          party: {type: int, required: true, invalidates: [hold], description: How many people are coming.}
          date: {type: date, required: true, invalidates: [hold], gate: soft}
          time: {type: time, required: true, invalidates: [hold], description: When they will arrive. We serve only in the evening.}
        advance_when:
          - when: the caller has given the party's size, the date and the time
            to: booking.hold
            requires: [party, date, time]

      - id: hold
        pipeline: hold
        # Said only if the pipeline succeeds, and so never a promise that is not kept.
        say_verbatim: >-
          I'm holding a table for {{ slots.party }} at {{ slots.time }}.
          May I charge the ${{ results.hold.data.deposit }} deposit to your card?
        advance_when:
          - {when: pipeline.ok, judge: expr, to: booking.consent}

      - id: taken
        pipeline: other_times
        say_verbatim: >-
          I'm sorry, {{ slots.time }} is taken.
          {% if results.free.data.times %}I can offer {{ results.free.data.times | join(' or ') }}.
          {%- else %}We're full that evening. Could another day work?{% endif %}
        advance_when:
          - {when: pipeline.ok, judge: expr, to: booking.details}

      - id: consent
        goal: Get a clear yes or no to the deposit.
        guidance: The deposit comes off the bill, and is refunded up to a day ahead.
        never_say: [that the table is booked, that the card has been charged]
        advance_when:
          - {when: the caller agrees to pay the deposit, to: booking.pay}
          - {when: "the caller wants another date, time or party size", to: booking.change}

      - id: change
        auto: true
        on_enter: [release_hold]
        say_verbatim: Of course. What would suit you better?
        advance_when:
          - {when: the hold has been released, to: booking.details}

      - id: lapsed
        auto: true
        say_verbatim: I couldn't hold that table any longer. Shall I look again?
        advance_when:
          - {when: the caller has been told, to: booking.details}

      - id: pay
        pipeline: book
        advance_when:
          - {when: pipeline.ok, judge: expr, to: booking.booked}

      - id: booked
        terminal: true
        outcome: booked
        say_verbatim: You're booked, and your reference is {{ results.booking.data.reference }}. See you then!

      - id: declined
        terminal: true
        outcome: declined
        on_enter: [release_hold]
        say_verbatim: I'm sorry, the card was declined, so I can't keep the table. Do call again.

      - id: rang_back
        terminal: true
        outcome: handover
        on_enter: [release_hold]
        handover: true
        transfer: "{{ env.FRONT_DESK }}"
        say_verbatim: You've called about this table before, so I won't charge the card again. Let me put you through to the front desk.

      - id: handover
        terminal: true
        outcome: handover
        handover: true
        transfer: "{{ env.FRONT_DESK }}"
        say_verbatim: I'm having trouble with that. Let me put you through to the front desk.

      - id: person
        terminal: true
        outcome: handover
        handover: true
        transfer: "{{ env.FRONT_DESK }}"
        say_verbatim: Of course. I'm putting you through to the front desk.

      - id: goodbye
        terminal: true
        outcome: abandoned
        on_enter: [release_hold]
        say_verbatim: No problem. Call us any time.

pipelines:
  - id: hold
    steps:
      - tool: hold_table
        on:
          http_409: booking.taken
          failed: {retry: 2, on_exhaust: booking.handover}

  - id: other_times
    steps:
      - tool: find_times
        on:
          failed: {retry: 2, on_exhaust: booking.handover}

  - id: book
    steps:
      - tool: charge_deposit
        on:
          http_402: booking.declined
          http_429: {retry: 2, on_exhaust: booking.handover}
          # The caller has rung back about a deposit that was already sent.
          repeat: booking.rang_back
          # With no answer, or a 500, 502 or 504, the card may have been charged, so a person must look.
          unknown: booking.handover
          failed: booking.handover
      # If this fails for good, the deposit is refunded: see `compensate`.
      - tool: confirm_booking
        on:
          failed: {retry: 2, on_exhaust: booking.handover}

  - id: lapse
    steps:
      - tool: release_hold
        on: {ok: booking.lapsed}

handlers:
  - {id: hold_lapses, on: timer.hold_expired, pipeline: lapse}

# Any tool that gets a 401 has the token refreshed, and is sent once more.
middleware: {on_status: 401, refresh_with: refresh_token, then: replay}

tools:
  - id: refresh_token
    method: POST
    url: "{{ env.API }}/token"
    body: {client_secret: "{{ env.CLIENT_SECRET }}"}
    env_updates: {ACCESS_TOKEN: access_token}
    idempotent: true
    timeout: 5

  - id: hold_table
    method: POST
    url: "{{ env.API }}/holds"
    headers: &signed_in
      Authorization: Bearer {{ env.ACCESS_TOKEN }}
    body:
      _template: '{"party": {{ slots.party }}, "date": "{{ slots.date }}", "time": "{{ slots.time }}"}'
    store_response_as: hold
    # A durable timer: it gives the table back even after the caller has hung up.
    ttl_seconds: 600
    on_expire: hold_lapses
    timeout: 5

  - id: find_times
    url: "{{ env.API }}/times?date={{ slots.date }}&party={{ slots.party }}"
    headers: *signed_in
    store_response_as: free
    timeout: 5

  - id: release_hold
    when: results.hold and results.hold.ok
    method: DELETE
    url: "{{ env.API }}/holds/{{ results.hold.data.id }}"
    headers: *signed_in
    idempotent: true
    timeout: 5

  - id: charge_deposit
    method: POST
    url: "{{ env.API }}/charges"
    headers: *signed_in
    body:
      _template: '{"hold": "{{ results.hold.data.id }}", "amount": {{ results.hold.data.deposit }}}'
    store_response_as: charge
    # At most one charge, whatever crashes or is reset,
    run_once: true
    # and even if the caller rings back about the same sitting.
    once_per: "{{ session.caller or session.id }} {{ slots.date }} {{ slots.time }}"
    # A declined card and a busy bank have charged nothing, so they do not count.
    refused: [402, 429]
    compensate: refund_deposit
    timeout: 20

  - id: refund_deposit
    method: POST
    url: "{{ env.API }}/charges/{{ results.charge.data.id }}/refund"
    headers: *signed_in
    idempotent: true
    timeout: 20

  - id: confirm_booking
    method: PUT
    url: "{{ env.API }}/holds/{{ results.hold.data.id }}/booking"
    headers: *signed_in
    body: {charge: "{{ results.charge.data.id }}"}
    store_response_as: booking
    idempotent: true
    timeout: 5

interrupts:
  - {id: goodbye, when: the caller no longer wants a table, to: booking.goodbye}
  - {id: person, when: the caller asks to speak to a person, to: booking.person}

policies:
  silence:
    max_prompts: 2
    prompts: ["Are you still there?", "I can't hear you, so I'll hang up in a moment."]
    then: booking.goodbye
