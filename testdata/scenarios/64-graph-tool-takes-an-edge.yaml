about: A flow graph's tool sends its arguments as the body, writes its data to slots, and can name the edge to take.
playbook: |
  system_prompt: You verify callers.
  initial_node: ask
  nodes:
    - id: ask
      name: Ask
      tools:
        - {id: verify, name: Verify, description: Checks a code., type: http, url: "${BACKEND_URL}/verify", auth: {type: bearer, token: abc}}
      edges:
        - id: passed
          condition: The caller is verified
          target_node_id: done
          input_schema: {type: object, properties: {never: {type: string}}, required: [never]}
    - {id: done, name: Done, static_text: "Welcome, {{ member }}.", is_final: true}
backend:
  POST /verify: [{json: {tries: 1}}, {json: {member: Ines, transition_edge_id: passed}}]
inputs:
  - {kind: utterance, text: "11.", verdict: {call: {tool: verify, args: {code: 11}}}}
  - {kind: utterance, text: "12.", verdict: {call: {tool: verify, args: {code: 12}}}}
expect:
  path: [main.ask, main.done]
  say: ["Welcome, Ines."]
  slots: {tries: 1, member: Ines}
  requests:
    - {method: POST, path: /verify, headers: {Authorization: Bearer abc}, json: {code: 11}}
    - {method: POST, path: /verify, json: {code: 12}}
