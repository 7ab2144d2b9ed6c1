initial: start
journeys:
  shop:
    checkpoints:
      - id: start
        slots: {quantity: {}}
        on_enter: [hold_slto]
        pipeline: checkout
        on_failure: help.end
        mcps: [stock]
        advance_when:
          - {when: ready, to: shop.edn, requires: [quantty, given], set: {given: true}}
          - {when: thirsty, to: "shop.cafe\u0301"}
      - {id: end, terminal: true}
      - {id: end}
      - {id: café}
tools:
  - {id: hold_slot, url: "http://x", ttl_seconds: 5, on_expire: lapse, compensate: undo}
  - {id: hold_slot, url: "http://x"}
  - {id: ask, type: mcp, server: stock}
pipelines:
  - {id: book, steps: [{tool: hold_slot, on: {ok: end, failed: {on_exhaust: shop.nowhere}}}]}
  - {id: book, steps: []}
interrupts:
  - {id: bye, when: bye, to: shop.end}
  - {id: bye, when: later, to: shop.end}
