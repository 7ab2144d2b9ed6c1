about: A verdict may call only what the checkpoint offers. Function arguments come from slots, cast to their types.
playbook: |
  mcps: {stock: {url: "${BACKEND_URL}/mcp"}, bank: {url: "${BACKEND_URL}/bank"}}
  journeys:
    j:
      checkpoints:
        - id: ask
          gate: soft
          slots: {size: {}}
          tools: [hours]
          mcps: [stock]
          advance_when: [{when: orders, to: j.order}]
        - {id: order, on_enter: [order], terminal: true, say_verbatim: "Order {{ slots.ref }}."}
  tools:
    - {id: hours, type: function, args: {day: {required: true}}}
    - {id: order, type: python, args: {size: {type: int}, colour: {}}, slot_updates: {ref: id}}
tools:
  hours: [{json: {open: 9}}]
  order: [{json: {id: 31}}]
  stock/find_part: [{json: {left: 2}}]
  bank/transfer: [{json: {}}]
inputs:
  - {kind: utterance, text: "Open on Monday?", verdict: {call: {tool: hours, args: {day: Monday}}}}
  - {kind: utterance, text: "Any chains?", verdict: {call: {tool: find_part, args: {name: chain}}}}
  - {kind: utterance, text: Pay me., verdict: {call: {tool: transfer}}}
  - {kind: utterance, text: Just order., verdict: {call: {tool: order}}}
  - {kind: utterance, text: Size 54., verdict: {slots: {size: "54"}, advance: j.order}}
expect:
  say: [Order 31.]
  results: {hours: {data: {open: 9}}, find_part: {data: {left: 2}}}
  calls:
    - {tool: hours, args: {day: Monday}}
    - {tool: find_part, args: {name: chain}}
    - {tool: order, args: {size: 54}}
