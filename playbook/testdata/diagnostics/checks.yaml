env: {API: "http://x"}
views: {total: results.basket.data.total}
journeys:
  j:
    checkpoints:
      - id: ask
        guidance: "{{ views.totl }} for {{ slots.nmae }} ({{ slots.from_the_host }}): {{ results.paid.amount }}"
        slots:
          name: {invalidates: [quote]}
          item: {resolve_from: {result: items}}
          verified: {authoritative: true}
          member: {authoritative: true, from_host: true}
        advance_when:
          - {when: ready, to: j.pay, requires: [name, member]}
          - {when: trusted, to: j.done, requires: [verified]}
          - {when: early, to: j.later, requires: [day]}
          - {when: lost, to: j.stuck}
      - id: later
        slots: {day: {}}
        advance_when: [{when: again, to: j.ask}]
      - id: pay
        pipeline: charge
        advance_when:
          - {when: pipeline.ok, to: j.done}
          - {when: pipeline.okay, judge: expr, to: j.done, requires: [name]}
      - id: quiet
        pipeline: charge
        advance_when: [{when: pipeline.ok, judge: expr, to: j.done}]
      - {id: stuck, advance_when: [{when: again, to: j.stuck}]}
      - {id: done, terminal: true, pipeline: charge}
tools:
  - {id: pay, method: POST, url: "{{ env.APi }}/pay", run_once: true, store_response_as: paid}
pipelines:
  - {id: charge, steps: [{tool: pay, on: {failed: {retry: 2}}}]}
handlers:
  - {id: first, on: webhook.paid, pipeline: charge}
  - {id: second, on: webhook.paid, pipeline: charge}
