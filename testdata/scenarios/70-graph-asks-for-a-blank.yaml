about: In a flow graph, blank text meets a required property only if its description asks for it.
playbook: |
  system_prompt: You take orders.
  initial_node: ask
  nodes:
    - id: ask
      name: Ask
      instruction: Ask for the dish.
      edges:
        - id: ordered
          condition: The caller has ordered
          target_node_id: done
          input_schema:
            properties: {dish: {type: string}, wishes: {type: string, description: Use an empty string if none.}}
            required: [dish, wishes]
    - {id: done, name: Done, static_text: "One {{ dish }}.", is_final: true}
inputs:
  - {kind: utterance, text: Hello., verdict: {slots: {dish: "", wishes: ""}, advance: main.done}}
  - {kind: utterance, text: Soup., verdict: {slots: {dish: soup, wishes: ""}, advance: main.done}}
  - {kind: utterance, text: Yes., verdict: {advance: main.done}}
expect: {say: [One soup.], outcome: done}
