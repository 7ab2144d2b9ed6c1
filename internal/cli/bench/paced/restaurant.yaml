# The call that `offstage bench wait` times: a playbook with default gates, and under x-script what the caller says.
# The benchmark adds `llm` and `env.API`. To have the model word every reply, it drops the lines marked "# fixed".

persona: &persona >-
  You answer the phone at Juniper, a small restaurant. You are warm and brief, and ask one question at a time.
  Juniper is open from five until eleven, Tuesday to Sunday. There is a free car park behind the building.
  Every table needs a deposit, which comes off the bill and is refunded up to a day ahead.

journeys:
  booking:
    checkpoints:
      - id: name
        say_verbatim: &greeting Thanks for calling Juniper. Who am I speaking with?
        goal: &name Learn the caller's name.
        slots:
          name: {required: true, description: &name_is The name for the booking.}
        advance_when:
          - {when: &named The caller has given their name., to: booking.table}

      - id: table
        say_verbatim: Thank you, {{ slots.name }}. How many are coming, and at what time? # fixed
        goal: &table Ask how many are coming tonight, and at what time.
        slots:
          party: {type: int, required: true, description: &party_is How many people are coming.}
          time: {type: time, required: true, description: &time_is When they will arrive.}
        advance_when:
          - {when: &asked The caller has given the party's size and the time., to: booking.look}

      - id: look
        pipeline: look
        on_failure: booking.sorry
        advance_when:
          - {when: pipeline.ok, judge: expr, to: booking.offer}

      - id: offer
        say_verbatim: We have a table {{ results.table.data.place }}. May I charge the {{ results.deposit.data.dollars }} dollar deposit? # fixed
        goal: &offer Offer the table, and get a clear yes or no to the deposit.
        guidance: The table is {{ results.table.data.place }}, and the deposit is {{ results.deposit.data.dollars }} dollars.
        advance_when:
          - {when: &agreed The caller agrees to pay the deposit., to: booking.pay}

      - id: pay
        pipeline: pay
        on_failure: booking.sorry
        advance_when:
          - {when: pipeline.ok, judge: expr, to: booking.booked}

      - id: booked
        terminal: true
        outcome: booked
        say_verbatim: You're booked, and your reference is {{ results.booking.data.reference }}. See you tonight! # fixed
        goal: &booked Confirm the booking, and say goodbye.
        guidance: The reference is {{ results.booking.data.reference }}.

      - {id: sorry, terminal: true, outcome: failed, say_verbatim: I can't do that just now. Please call again.}

pipelines:
  - {id: look, steps: [{tool: find_table}, {tool: find_deposit}]}
  - {id: pay, steps: [{tool: charge}, {tool: book}]}

tools:
  - {id: find_table, url: "{{ env.API }}/tables?party={{ slots.party }}&time={{ slots.time }}", store_response_as: table}
  - {id: find_deposit, url: "{{ env.API }}/tables/{{ results.table.data.id }}/deposit", store_response_as: deposit}
  - id: charge
    method: POST
    url: "{{ env.API }}/charges"
    body: {name: "{{ slots.name }}", dollars: "{{ results.deposit.data.dollars }}"}
    store_response_as: charge
    run_once: true
  - id: book
    method: POST
    url: "{{ env.API }}/bookings"
    body: {table: "{{ results.table.data.id }}", charge: "{{ results.charge.data.id }}"}
    store_response_as: booking

x-script:
  name: restaurant
  persona: *persona
  greeting: *greeting
  last_task: *booked
  turns:
    - kind: A question; nothing moves
      caller: Before I book, is there anywhere to park nearby?
      clear_at: park
      reply: Yes, there is a free car park behind the building. What name shall I put down?
      given: free car park

    - kind: A slot is filled and the call moves
      caller: Great, my name is Ines.
      clear_at: Ines
      values: [{name: name, value: Ines, at: Ines}]
      step:
        task: *name
        to: booking.table
        function: save_name
        when: *named
        parameters: [{name: name, type: string, description: *name_is}]
      reply: Thank you, Ines. How many are coming, and at what time?
      given: how many are coming tonight

    - kind: Two look-ups
      caller: There will be four of us at seven thirty, if you have room.
      clear_at: seven
      values:
        - {name: party, value: 4, at: four}
        - {name: time, value: "19:00", at: seven}
        - {name: time, value: "19:30", at: seven thirty}
      step:
        task: *table
        to: booking.look
        function: find_table
        when: *asked
        parameters:
          - {name: party, type: integer, description: *party_is}
          - {name: time, type: string, description: *time_is}
        requests:
          - {method: GET, path: "/tables?party=4&time=19:30", answer: {id: t12, place: by the window}}
          - {method: GET, path: /tables/t12/deposit, answer: {dollars: 20}}
      reply: We have a table by the window. May I charge the 20 dollar deposit?
      given: by the window

    - kind: Consent in a sentence, two writes
      caller: That sounds good, go ahead and charge my card.
      clear_at: go ahead
      step:
        task: *offer
        to: booking.pay
        function: pay_and_book
        when: *agreed
        requests:
          - {method: POST, path: /charges, answer: {id: ch7}}
          - {method: POST, path: /bookings, answer: {reference: JUN5}}
      reply: You're booked, and your reference is JUN5. See you tonight!
      given: JUN5
