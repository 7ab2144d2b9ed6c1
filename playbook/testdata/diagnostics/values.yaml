persona: [not, text]
multi_entity: maybe
guidelines: {tone: rude, timezone: Mars/Olympus}
llm: {provider: openai}
policies: {hold_timeout: 0, idle_timeout: 1e12, linger: .nan, silence: {max_prompts: 2.5, prompts: Hello}}
journeys:
  a.b:
    checkpoints: []
  j:
    checkpoints:
      - id: ""
      - id: a
        gate: firm
        entity: Guest
        turn_budget: -1
        on_enter: pay
        slots: [x, y]
      - id: b
        slots: {size: {type: enum}, n: {type: integer}, m: int}
      - just text
tools:
  - {id: offstage.claim, url: "http://x", method: FETCH, timeout: soon, store_response_as: pipeline}
  - {id: pay, url: "http://x", body: '{"a": 1}', compensate: pay}
  - {id: both, url: "http://x", body: {_template: "{}", more: 1}}
  - {id: odd, type: grpc}
  - {id: remote, type: mcp}
mcps:
  neither: {}
  both: {url: "http://x", command: [run]}
  shell: {command: run "a b"}
  tagged: {url: "http://x", tool_tags: [a, " "], tool_tag_transport: {type: header}}
pipelines:
  - {id: p, steps: [{tool: pay, on: {failed: {retry: 11}, ok: retry}}]}
handlers:
  - {id: h, on: paid, pipeline: p}
middleware: {refresh_with: pay, then: stop, on_status: 40}
