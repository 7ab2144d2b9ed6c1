x-owner: ignored
colour: blue
description: only a warning, though slots have one
silence: {then: j.a}
middlewares: {refresh_with: pay}
legacy_continuity: true
journeys:
  j:
    checkpoints:
      - id: a
        requires: [x]
        uses_kb: false
        slots:
          x: {tpye: int, future_only: true}
        advance_when:
          - {wen: ready, to: j.b}
          - {to: j.b}
      - {id: b, terminal: true, terminal: false}
      - {goal: no id}
tools:
  - {id: pay, url: "http://x", run_onse: true, storeResponseAs: paid, tier: reversible}
  - {id: fn, type: function, url: "http://x", on_expire: ""}
  - {id: nowhere}
pipelines:
  - id: p
    steps:
      - {tool: pay, run_once: true, on: {409: j.a, error: j.a, x-why: ignored}}
