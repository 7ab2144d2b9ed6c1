name: After a 504 only a person can send the refund again, unless the tool lists the status as refused
playbook: |
  system: {name: Till}
  execution: {allow_duplicate_tool_calls: true}
  tools: {refund: null, notify: {refused: [504]}}
  agents: {till: {tools: [refund, notify], auto: true}}
  graph: {till: null}
tools: {refund: {status: 504}, notify: [{status: 504}, {text: Sent.}]}
model:
  till:
    - {call: notify, args: {order: 1}}
    - {call: notify, args: {order: 1}}
    - {call: refund, args: {order: 1}}
    - {call: refund, args: {order: 1}}
    - {echo: true}
    - {call: refund, args: {order: 1}}
inputs:
  - {kind: utterance, text: Refund it.}
  - {kind: utterance, text: Try again.}
expect:
  calls: [{tool: notify, args: {order: 1}}, {tool: notify, args: {order: 1}}, {tool: refund, args: {order: 1}}]
  approvals: [{agent: till, tool: refund, args: {order: 1}}]
  say:
    - "Tool error: outcome unknown: HTTP 504. It may have been carried out. Do not call it again; tell the user that it has to be checked."
  failed: true
