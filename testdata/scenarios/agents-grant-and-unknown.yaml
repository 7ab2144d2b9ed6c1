name: A grant covers later calls, but not the repeat of one whose outcome is unknown
playbook: |
  system: {name: Till}
  tools: {refund: null}
  agents: {till: {tools: [refund]}}
  graph: {till: null}
tools: {refund: [{text: Refunded.}, {drop: true}]}
model:
  till:
    - {call: refund, args: {order: 1}}
    - {call: refund, args: {order: 2}}
    - {echo: true}
    - {call: refund, args: {order: 2}}
inputs:
  - {kind: utterance, text: Refund both orders.}
  - {kind: approval, text: allow_for_session}
  - {kind: utterance, text: Try the second again.}
expect:
  approvals:
    - {agent: till, tool: refund, args: {order: 1}}
    - {agent: till, tool: refund, args: {order: 2}}
  calls: [{tool: refund, args: {order: 1}}, {tool: refund, args: {order: 2}}]
  say:
    - "Tool error: outcome unknown: the connection was lost. It may have been carried out. Do not call it again; tell the user that it has to be checked."
  failed: true
