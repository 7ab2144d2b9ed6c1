env:
  API: $SHOP_URL
  AUTH: Bearer $SHOP_TOKEN
  PRICE: $20
  PASSWORD: pa$SWORD
  TOKEN: ${SHOP_TOKEN}
middleware: {refresh_with: renew}
journeys:
  j:
    checkpoints:
      - id: look
        pipeline: look
        advance_when:
          - {when: pipeline.ok, judge: expr, to: j.wait}
          - {when: pipeline.failed, judge: expr, to: j.end}
          - {when: nothing is free, to: j.end}
      - id: wait
        pipeline: look
        advance_when:
          - {when: pipeline.ok, judge: expr, to: j.end, requires: [day]}
          - {when: pipeline.failed, judge: expr, to: j.end}
          - {when: they give up, to: j.end}
        slots: {day: {}}
      - {id: end, terminal: true}
pipelines: [{id: look, steps: [{tool: find}]}]
tools:
  - {id: renew, method: POST, url: "{{ env.API }}/token", run_once: true, env_updates: {TOKN: token}}
  - id: find
    url: /slots/{{ slots.day }}
    headers: {Authorization: "{{ env.TOKEN }}"}
    body: {day: "{{ slots.day }}"}
    slot_updates: {a: "{{ data.id }}", b: $.id, c: "items[0].id", d: items.0.id}
  - {id: hosted, url: shop.example/slots}
  - {id: either, url: "http{{ env.API }}://shop.example"}
  - {id: shouted, url: "HTTPS://shop.example"}
