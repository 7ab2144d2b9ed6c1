about: Blank text, from anyone, meets no requires and no required argument, and never makes a path that names the whole collection.
playbook: |
  env: {BASE: "${BACKEND_URL}"}
  journeys:
    j:
      checkpoints:
        - id: ask
          gate: soft
          slots: {order: {}, count: {type: int}}
          advance_when:
            - {when: cancels, to: j.cancel, requires: [order, count]}
            - {when: insists, to: j.force}
        - {id: force, auto: true, on_enter: [force, look], advance_when: [{when: done, to: j.ask}]}
        - {id: cancel, on_enter: [cancel], terminal: true, outcome: cancelled}
  tools:
    - {id: cancel, method: DELETE, url: "{{ env.BASE }}/orders/{{ slots.order }}"}
    - {id: force, method: DELETE, url: "{{ env.BASE }}/orders/{{ slots.order }}", store_response_as: force}
    - {id: look, type: function, args: {order: {required: true}}, store_response_as: look}
slots: {order: ""}
backend: {DELETE /orders/7: {status: 204}}
tools: {look: {text: Found.}}
inputs:
  - {kind: utterance, text: Cancel it., verdict: {slots: {count: 0}, advance: j.cancel}}
  - {kind: utterance, text: Cancel it., verdict: {slots: {order: " "}, advance: j.cancel}}
  - {kind: utterance, text: Just do it., verdict: {advance: j.force}}
  - {kind: utterance, text: Seven., verdict: {slots: {order: "7"}, advance: j.cancel}}
expect:
  path: [j.ask, j.force, j.ask, j.cancel]
  results:
    force: {ok: false, error: "not sent: url: slots.order is blank, which leaves a segment of the path empty"}
    look: {ok: false, error: "not sent: the required argument order has no value"}
  calls: []
  requests: [{method: DELETE, path: /orders/7}]
