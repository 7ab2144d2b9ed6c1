name: An approval outlasts the idle timeout, and words spoken meanwhile are answered after it
playbook: |
  system: {name: Till}
  execution: {idle_timeout: 60, approval_timeout: 3600}
  tools: {refund: null}
  agents: {till: {tools: [refund]}}
  graph: {till: null}
tools: {refund: [{text: Refunded.}]}
model:
  till: [{call: refund, args: {order: 1}}, {echo: true}, {echo: true}, {call: refund, args: {order: 2}}]
inputs:
  - {kind: utterance, text: Refund my order.}
  - {kind: wait, seconds: 3000}
  - {kind: utterance, text: "Hello?"}
  - {kind: approval, name: some-other-id, text: allow}
  - {kind: approval, text: allow}
  - {kind: utterance, text: And the other.}
  - {kind: wait, seconds: 3601}
expect:
  say: [Refunded., "Hello?"]
  calls: [{tool: refund, args: {order: 1}}]
  outcome: idle
  failed: false
