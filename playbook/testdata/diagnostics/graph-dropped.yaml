system_prompt: You take orders.
objective: Sell a hat.
initial_node: ask
actions:
  - {id: order, name: Order, method: POST, url: "http://127.0.0.1/orders", body: {sent: true}, body_template: '{"sent": false}'}
nodes:
  - id: ask
    name: Ask
    allow_skip: true
    interruptible: false
    on_enter_actions: []
    completion_criteria: [{key: size, description: A size}]
    actions: [{trigger_type: on_exit, action_id: order}]
    edges:
      - {id: go, condition: They agree, target_node_id: done, guard: size, is_fallback: false, actions: [{trigger: on_enter, action_id: order}]}
  - {id: done, name: Done, is_final: true}
