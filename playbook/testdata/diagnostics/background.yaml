journeys:
  j:
    checkpoints:
      - {id: a, pipeline: waited, on_failure: j.b, advance_when: [{when: pipeline.ok, judge: expr, to: j.b}]}
      - {id: b, pipeline: late}
      - {id: c, terminal: true}
tools:
  - {id: t, url: "https://a.example", say_while: {en: One moment., es: "{{ env.KEY }}"}}
  - {id: hold, url: "https://a.example", ttl_seconds: 5, on_expire: last}
pipelines:
  - {id: waited, steps: [{tool: hold}], say: Done.}
  - {id: late, background: true, steps: [{tool: t}], say: "{{ results.nothing.ok }}"}
  - {id: last, steps: [{tool: t, on: {failed: j.c}}], say_failed: Sorry.}
handlers:
  - {id: last, on: session.end, pipeline: last}
