about: A rule, a view and a tool's when each read the session.
playbook: |
  env: {API: "${BACKEND_URL}"}
  views: {tries: "session.visits['j.ask']"}
  journeys:
    j:
      checkpoints:
        - id: ask
          advance_when:
            - {when: "session.visits['j.ask'] >= 2", judge: expr, to: j.stop}
            - {when: the guess is wrong, to: j.ask}
        - {id: stop, terminal: true, outcome: stopped, on_enter: [note], say_verbatim: "That was try {{ views.tries }}."}
  tools:
    - {id: note, when: session.caller, url: "{{ env.API }}/note"}
session: {caller: "+15555550142"}
backend:
  GET /note: {json: {}}
inputs: [{kind: utterance, text: Seven., verdict: {advance: j.ask}}]
expect:
  say: [That was try 2.]
  requests: [{method: GET, path: /note}]
