about: The Director searches the server, and a pipeline reserves the part.
file: ../parts.yaml
tools:
  stock/find_parts: [{json: {parts: [{sku: C-9, name: nine-speed chain, left: 2}]}}]
  hold: [{json: {sku: C-9, name: nine-speed chain, left: 1}}]
inputs:
  - {kind: utterance, text: "Do you have chains?", verdict: {call: {tool: find_parts, args: {query: chain}}}}
  - {kind: utterance, text: Keep one for me., verdict: {slots: {sku: C-9}, advance: parts.reserve}}
expect:
  say: [The nine-speed chain is waiting for you at the counter.]
  outcome: reserved
