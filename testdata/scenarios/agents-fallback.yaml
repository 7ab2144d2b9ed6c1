name: A model's error goes to its fallback, and the fallback's fails the run
playbook: |
  system: {name: Till}
  defaults: {model: {provider: openai, name: a, fallback: {provider: anthropic, name: b}}}
  agents: {till: null}
  graph: {till: null}
model:
  till: [{error: overloaded}, {say: Hello.}, {error: overloaded}, {error: overloaded}]
inputs:
  - {kind: utterance, text: Hi.}
  - {kind: utterance, text: Hi again.}
expect:
  say: [Hello., "Sorry, something went wrong and I could not finish that."]
  ended: false
  failed: true
