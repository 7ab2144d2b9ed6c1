persona: You answer for a parcel service.
env: {API: "${API}"}
policies: {hold_timeout: 60, linger: 0}
journeys:
  p:
    checkpoints:
      - id: name
        say_verbatim: Who is calling?
        guidance: Learn their name.
        slots:
          name: {required: true, gate: soft}
        advance_when:
          - {when: They give their name, to: p.ask, requires: [name]}
      - id: ask
        guidance: "Ask {{ slots.name }} for the parcel's number."
        slots:
          parcel: {required: true, gate: soft}
        advance_when:
          - {when: They give a number, to: p.find, requires: [parcel]}
      - id: find
        pipeline: find
        advance_when:
          - {when: pipeline.ok, judge: expr, to: p.tell}
      - id: tell
        guidance: "The parcel is at {{ results.depot.data.path }}."
      - {id: back, terminal: true, handover: true, on_enter: [send_back], say_verbatim: It is on its way back.}
interrupts:
  - {id: back, when: They want it sent back, to: p.back}
tools:
  - {id: parcel, url: "{{ env.API }}/parcels/{{ slots.parcel }}", store_response_as: parcel}
  - {id: depot, url: "{{ env.API }}/depots/{{ slots.parcel }}", store_response_as: depot}
  - {id: send_back, method: POST, url: "{{ env.API }}/returns"}
pipelines:
  - {id: find, steps: [{tool: parcel}, {tool: depot}]}
