env: {API: "${API-URL}"}
views:
  total: slots.a + 1
  leak: env.API
journeys:
  j:
    checkpoints:
      - id: a
        guidance: |
          Ask for the name.
          Then read back {{ slots.name | shout }}.
        say_verbatim: "Tab\there, \"caf\u00e9\": {{ name }} at {{ env.API }}"
        exit_say: 'It''s {% if slots.name %}open'
        advance_when:
          - {when: "{{ pipeline.ok }}", judge: expr, to: j.a}
          - when: >-
              slots.name and
              slot.age
            judge: expr
            to: j.a
tools:
  - id: t
    url: "${API}/x/{{ slot.id }}"
    when: pipeline.ok
    body:
      deep: [{text: "{{ 1 + }}"}]
      unquoted: {{ slots.name }}
