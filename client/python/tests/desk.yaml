# What the booking example lacks: the caller's number, a webhook and a handover to no one.
journeys:
  desk:
    checkpoints:
      - id: greet
        say_verbatim: Hello {{ session.caller }} on {{ session.callee }}.
        advance_when:
          - {when: the parcel has come, to: desk.arrived}
      - id: arrived
        say_verbatim: Your parcel is here.
        advance_when:
          - {when: the caller wants a person, to: desk.person}
      - {id: person, terminal: true, outcome: handover, handover: true, say_verbatim: Putting you through.}

tools:
  - {id: check, url: "{{ env.API }}/healthz"}

pipelines:
  - id: announce
    steps:
      - {tool: check, on: {ok: desk.arrived}}

handlers:
  - {id: parcel, on: webhook.parcel, pipeline: announce}

interrupts:
  - {id: person, when: the caller asks for a person, to: desk.person}

env:
  API: ${BOOKING_URL}
