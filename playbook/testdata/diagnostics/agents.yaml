system: {description: No name.}
limits: {max_iterations: 3}
defaults:
  model:
    provider: acme
    name: m
    temperature: true
    top_p: 2
    api_key: abc
    fallback: {provider: openai, name: f, fallback: {provider: openai, name: g}}
execution: {max_tool_calls: 0}
mcps:
  stock: {url: "https://stock.example/mcp?token=abc123xyz"}
  local: {command: [run]}
  tagged: {url: "https://t.example", tool_tags: [a], tool_tag_transport: {type: header}}
tools:
  offstage.pay: {description: "Use sk-0123456789abcdefghij"}
  idle:
resolvers: [today, today]
hooks:
  on_run_begin: []
  on_run_end:
    - {ref: a, plugin: b, method: c}
    - {plugin: b}
    - {ref: a, config: {}, failure_policy: ignore}
orchestrators:
  desk: {tools: [idle], prompts: {orchestrator: absent.md, user: user.md}}
  both: {description: No prompts.}
agents:
  both:
  parts: {description: "Today is {{ tody }}.", mcps: [stok, local, tagged], tools: [offstage.pay], resolvers: [today, now]}
  spare:
graph:
  desk:
    desk:
    parts: {both: null}
    ghost: {}
    a/b: text
