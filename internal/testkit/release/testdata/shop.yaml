persona: You take bookings for a bicycle workshop.
env: {API: "${API}"}
policies:
  hold_timeout: 60
  linger: 0
  silence: {prompts: ["Are you there?"], max_prompts: 1, then: shop.person}
journeys:
  shop:
    checkpoints:
      - id: chat
        gate: soft
        say_verbatim: Welcome to the workshop.
        guidance: Find out what is wrong.
        slots: {fault: {}, card_number: {}}
        tools: [quote]
        mcps: [stock]
        advance_when:
          - {when: They want a repair, to: shop.confirm, requires: [fault]}
      - id: confirm
        guidance: Agree on a day, and ask whether to book.
        slots: {day: {type: date}}
        advance_when:
          - {when: They agree, to: shop.book, requires: [day]}
      - id: book
        pipeline: book
        say_verbatim: "You are booked, and your reference is {{ results.booking.data.ref }}."
        on_failure: shop.confirm
        advance_when:
          - {when: pipeline.ok, judge: expr, to: shop.more}
      - id: more
        guidance: Ask whether to book another.
        advance_when:
          - {when: They agree, to: shop.book}
          - {when: They are done, to: shop.bye}
      - id: person
        handover: true
        advance_when:
          - {when: They are done, to: shop.bye}
      - {id: bye, terminal: true, outcome: done, say_verbatim: Goodbye from the workshop.}
interrupts:
  - {id: person, when: They ask for a person, to: shop.person}
mcps:
  stock: {url: "${MCP}"}
tools:
  - {id: quote, description: Prices a repair., url: "{{ env.API }}/quotes?part={{ args.part }}", args: {part: {required: true}}}
  - id: book
    method: POST
    url: "{{ env.API }}/bookings"
    body: {fault: "{{ slots.fault }}", day: "{{ slots.day }}", card: "{{ slots.card_number }}"}
    store_response_as: booking
  - {id: receipt, method: POST, url: "{{ env.API }}/receipts", body: {amount: "{{ event.payload.amount }}", by: "{{ event.payload.auth_code }}"}}
pipelines:
  - {id: book, steps: [{tool: book}]}
  - {id: receipt, steps: [{tool: receipt}]}
handlers:
  - {id: paid, on: webhook.paid, pipeline: receipt}
  - {id: due, on: timer.due, pipeline: receipt}
