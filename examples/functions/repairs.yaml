# quote is a Go function in main.go. book_courier is a Temporal activity in
# courier/worker.mts.
persona: You take repair orders for a bike shop.
journeys:
  repair:
    checkpoints:
      - id: ask
        goal: Learn what is wrong with the bike, and where to collect it.
        gate: soft
        slots:
          fault: {type: enum, values: [flat, chain, brakes], required: true}
          postcode: {required: true}
        advance_when:
          - {when: the caller has given the fault and the postcode, to: repair.order, requires: [fault, postcode]}
      - id: order
        pipeline: order
        on_failure: repair.person
        advance_when:
          - {when: pipeline.ok, judge: expr, to: repair.booked}
      - id: booked
        terminal: true
        outcome: booked
        say_verbatim: "That will be {{ results.quote.data.euros }} euros. We collect the bike {{ results.courier.data.when }}."
      - id: too_far
        terminal: true
        outcome: too_far
        say_verbatim: Our courier does not go that far, but you are welcome to bring the bike in.
      - id: person
        terminal: true
        outcome: handed_over
        say_verbatim: Let me put you through to the workshop.
tools:
  - {id: quote, type: function, idempotent: true, store_response_as: quote}
  - id: book_courier
    type: function
    task_queue: couriers
    args: {postcode: {required: true}}
    run_once: true
    timeout: 10
    store_response_as: courier
pipelines:
  - id: order
    steps:
      - tool: quote
      - tool: book_courier
        on: {http_422: repair.too_far}
