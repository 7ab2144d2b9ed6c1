journeys:
  j:
    checkpoints:
      - {id: a, pipeline: p, advance_when: [{when: "done, at last", to: j.end}]}
      - {id: end, terminal: true, say_verbatim: Sorry, passing you on.}
      - {id: quoted, terminal: true, say_verbatim: "Sorry", colour}
pipelines: [{id: p, steps: [{tool: pay, on: {failed: {retries: 2}}}]}]
tools: [{id: pay, url: "http://shop.example", once: true}]
