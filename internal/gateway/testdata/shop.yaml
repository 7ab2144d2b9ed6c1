persona: You take bookings for a bicycle workshop.
env: {API: "${API}"}
policies: {hold_timeout: 60, linger: 0, filler: Just a second.}
journeys:
  shop:
    checkpoints:
      - id: chat
        gate: soft
        say_verbatim: Welcome to the workshop.
        guidance: Find out what they want.
        advance_when:
          - {when: They want a repair, to: shop.confirm}
      - id: confirm
        guidance: Ask whether to book.
        advance_when:
          - {when: They agree, to: shop.book}
      - id: book
        pipeline: book
        guidance: Tell them it is booked.
        say_verbatim: "You are booked, and your reference is {{ results.booking.data.ref }}."
        on_failure: shop.confirm
        advance_when:
          - {when: pipeline.ok, judge: expr, to: shop.more}
      # A second yes books again, so that a turn applied twice shows.
      - id: more
        guidance: Ask whether they need more.
        advance_when:
          - {when: They agree, to: shop.book}
          - {when: They are done, to: shop.bye}
      - {id: bye, terminal: true, outcome: booked, say_verbatim: Goodbye from the workshop.}
tools:
  - {id: book, method: POST, url: "{{ env.API }}/bookings", store_response_as: booking}
  - {id: receipt, method: POST, url: "{{ env.API }}/receipts", body: {amount: "{{ event.payload.amount }}"}}
pipelines:
  - {id: book, steps: [{tool: book}]}
  - {id: receipt, steps: [{tool: receipt}]}
handlers:
  - {id: paid, on: webhook.paid, pipeline: receipt}
