system_prompt: You rent out canoes.
initial_node: greet
agent_language: cy
agent_tone: Casual
env_vars:
  - {key: API, value: "http://127.0.0.1:9"}
  - {key: ACCESS_TOKEN, value: ""}
global_actions:
  - id: renew
    name: Refresh the token
    method: post
    url: "{{API}}/token"
    body: ""
    env_updates: [{env_key: ACCESS_TOKEN, result_path: data.token}]
  - id: hold
    name: Hold a canoe
    method: POST
    url: "{{API}}/holds"
    headers: [{key: Authorization, value: "Bearer {{ACCESS_TOKEN}}"}]
    body: '{"river": "{{river}}", "seats": 2}'
    store_response_as: held
  - id: pay
    name: Pay
    method: POST
    url: "{{API}}/pay"
    body_template: '{"ok": {{held.success|tojson}}{% set n = seats %}, "seats": {{n}}}'
    condition: "{{ held.success and seats }}"
    run_once: true
    store_response_as: paid
tools:
  - id: levels
    description: River levels
    type: http
    url: "${LEVELS_URL}/levels"
    auth: {type: bearer, token: "${LEVELS_TOKEN}"}
    input_schema: {type: object, properties: {river: {type: string, description: "<name>"}}}
    colour: blue
  - {id: lookup, description: Find a member, handler_id: find_member}
nodes:
  - id: greet
    name: Greet
    static_text: "Hello {{name|default('there')}}."
    max_turns: 3
    tools:
      - {id: lookup, description: Find a guest, type: mcp, server: "http://127.0.0.1:9/sse"}
    edges:
      - {id: spoke, condition: The caller answers, target_node_id: intent}
      - {id: quiet, condition: No response, target_node_id: quiet_1}
  - id: intent
    name: Intent hub
    node_type: router
    edges:
      - id: rent
        condition: Wants a canoe
        target_node_id: reserve
        input_schema:
          type: object
          properties: {river: {enum: [Wye, Usk]}, seats: {type: [integer, "null"], description: How many}}
          required: [river]
      - {id: ask, condition: Has a question, target_node_id: known}
      - {id: again, condition: Did not hear, target_node_id: greet}
      - {id: leave, condition: Wants nothing, target_node_id: bye}
  - id: known
    name: Known caller?
    auto_proceed: true
    edges:
      - {id: member, condition: Is a member, target_node_id: answer}
      - {id: guest, condition: Is a guest, target_node_id: sorry}
  - id: reserve
    name: Reserve
    node_type: router
    actions: [{trigger: on_enter, action_id: hold}]
    edges:
      - {id: held, condition: held.success is true, target_node_id: charge}
      - {id: taken, condition: held.status == 409 — route back, target_node_id: greet}
      - {id: broke, condition: The API gave an error, target_node_id: sorry}
  - id: charge
    name: Charge
    auto_proceed: true
    instruction: Dropped, as the node is silent.
    actions: [{trigger: on_enter, action_id: pay}]
    edges:
      - {id: paid, condition: Done, target_node_id: bye}
      - {id: shy, condition: The caller hesitates, target_node_id: answer}
  - id: answer
    name: Answer
    instruction: "{% for r in held.data.rivers %}{{ r }}{% endfor %}"
    edges:
      - {id: ok, condition: paid.success = true, target_node_id: bye}
      - {id: not_ok, condition: NOT paid.success — then apologise, target_node_id: sorry}
      - {id: maybe, condition: paid.success is false — unless they paid cash, target_node_id: greet}
      - {id: ok_again, condition: paid.success == True, target_node_id: bye}
  - id: quiet_2
    name: Second prompt
    static_text: Last call.
    edges: [{id: gone, condition: Still silence, target_node_id: bye}]
  - id: quiet_1
    name: First prompt
    static_text: Hello?
    edges: [{id: still, condition: Does not respond, target_node_id: quiet_2}]
  - {id: refresh, name: Refresh, edges: [{id: back, condition: Refreshed, target_node_id: greet}]}
  - {id: on_paid, name: Paid, instruction: Runs on the Charge.Settled webhook., actions: [{action_id: hold}]}
  - {id: on_lapse, name: Lapsed, instruction: A timer fires when the hold expires.}
  - {id: sorry, name: Sorry, is_final: true}
  - {id: bye, name: Bye, static_text: Goodbye., is_final: true}
global_edges:
  - {id: stale, condition: The token has expired (403), target_node_id: refresh}
  - {id: quit, condition: Says goodbye, target_node_id: bye}
