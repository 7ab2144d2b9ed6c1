# The worker starts the server in stock/ and speaks to it over stdio.
persona: You answer the phone at a bike shop's parts counter.
mcps:
  stock:
    command: ["${STOCK_SERVER:-./stock-server}"]
journeys:
  parts:
    checkpoints:
      - id: browse
        goal: Help the caller find a part that is in stock.
        gate: soft
        mcps: [stock] # the Director may call any of this server's tools here
        slots:
          sku: {description: The sku of the part that the caller chooses., required: true}
        advance_when:
          - {when: the caller wants a part put aside, to: parts.reserve, requires: [sku]}
      - id: reserve
        pipeline: reserve
        on_failure: parts.sold_out
        advance_when:
          - {when: pipeline.ok, judge: expr, to: parts.reserved}
      - id: reserved
        terminal: true
        outcome: reserved
        say_verbatim: "The {{ results.hold.data.name }} is waiting for you at the counter."
      - id: sold_out
        terminal: true
        outcome: sold_out
        say_verbatim: I am sorry, I could not put that aside.
tools:
  - {id: hold, type: mcp, server: stock, name: reserve_part, args: {sku: {required: true}}, run_once: true, store_response_as: hold}
pipelines:
  - {id: reserve, steps: [{tool: hold}]}
