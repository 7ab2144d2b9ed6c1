# What the booking example lacks: the caller's number, a webhook, a wait with no hold line and a handover to no one.
journeys:
  desk:
    checkpoints:
      - id: greet
        say_verbatim: Hello {{ session.caller }} on {{ session.callee }}.
        advance_when:
          - {when: the caller asks after a parcel, to: desk.look}
      - {id: look, pipeline: announce}
      - id: arrived
        say_verbatim: Your parcel is here.
        advance_when:
          - {when: the caller wants a person, to: desk.person}
      - {id: person, terminal: true, outcome: handover, handover: true, say_verbatim: Putting you through.}

tools:
  - {id: check, url: "{{ env.API }}/healthz", timeout: 120}

pipelines:
  - id: announce
    steps:
      - {tool: check, on: {ok: desk.arrived, failed: desk.person}}

handlers:
  - {id: parcel, on: webhook.parcel, pipeline: announce}

interrupts:
  - {id: person, when: the caller asks for a person, to: desk.person}

policies: {hold_timeout: 120}

env:
  API: ${BOOKING_URL}
