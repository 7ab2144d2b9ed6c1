about: A detour goes back without entering again, may be taken any number of times, lasts while its interrupt is named, nests, and leads on only by a rule that the caller has given something for.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - {id: main, on_enter: [greet], pipeline: look, advance_when: [{when: done, to: j.bye}]}
        - {id: hours}
        - id: prices
          slots: {budget: {gate: soft}}
          exit_say: Back to your order.
          advance_when:
            - {when: answered, to: j.hours}
            - {when: too dear, to: j.bye}
        - {id: bye, terminal: true, outcome: left}
  tools:
    - {id: greet, url: "{{ env.BASE }}/greeting"}
    - {id: stock, url: "{{ env.BASE }}/stock"}
  pipelines: [{id: look, steps: [{tool: stock}]}]
  interrupts:
    - {id: hours, when: asks for the hours, to: j.hours, resume: true}
    - {id: prices, when: asks for prices, to: j.prices, resume: true}
backend: {GET /greeting: [{json: {}}], GET /stock: [{json: {}}]}
inputs:
  - {kind: utterance, text: "When are you open?", verdict: {interrupt: hours}}
  - {kind: utterance, text: Thanks., verdict: {}}
  - {kind: utterance, text: "And on Sunday?", verdict: {interrupt: hours}}
  - {kind: utterance, text: "How much?", verdict: {interrupt: prices}}
  - {kind: utterance, text: "And for two?", verdict: {interrupt: prices}}
  - {kind: utterance, text: Fine., verdict: {advance: j.bye}}
  - {kind: utterance, text: I see., verdict: {}}
  - {kind: utterance, text: "How much again?", verdict: {interrupt: prices}}
  - {kind: utterance, text: Right., verdict: {}}
  - {kind: utterance, text: "Once more?", verdict: {interrupt: prices}}
  - {kind: utterance, text: I have only five., verdict: {slots: {budget: five}, advance: j.bye}}
expect:
  path: [j.main, j.hours, j.main, j.hours, j.prices, j.hours, j.main, j.prices, j.main, j.prices, j.bye]
  say: [Back to your order., Back to your order.]
  outcome: left
  requests: [{method: GET, path: /greeting}, {method: GET, path: /stock}]
