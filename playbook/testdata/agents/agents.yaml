system: {name: Boat yard, description: Every key of an agent file.}
defaults:
  model:
    provider: openai
    name: small
    temperature: 0
    fallback: {provider: bedrock, name: spare, region: eu-west-1, max_tokens: 500}
execution: {max_iterations: 5, allow_duplicate_tool_calls: true, tool_timeout: 20, idle_timeout: 60}
plugins: {import_roots: [.]}
mcps:
  chandlery:
    url: https://stock.example/mcp
    auth: true
    tool_tags: [rope, paint, rope]
    tool_tag_transport: {type: query_param, param_name: tags}
tools:
  reset_password: {description: "Resets a password: requires the owner's email."}
  tide: {idempotent: true, timeout: 2}
  haul_out:
resolvers:
  shop: {scope: shared}
  berth:
hooks:
  on_run_start: [{plugin: audit, method: began, failure_policy: warn}, {ref: "auth:identify"}]
  before_mcp_request: [{ref: "auth:sign"}]
orchestrators:
  desk:
    description: Front desk.
    resolvers: [shop]
    prompts: {system: prompts/desk.md, orchestrator: prompts/routing.md}
  office:
    name: Back office
    description: Accounts.
    protected: true
    prompts: {orchestrator: prompts/routing.md}
agents:
  workshop:
    description: Repairs the boat at {{berth}}.
    model: {provider: anthropic, name: large, top_p: 0.5}
    resolvers: [berth, shop]
    tools: [haul_out, tide]
    mcps: [chandlery]
    auto_mode: true
    auto: false
  logins: {tools: [reset_password], auto_mode: true}
graph:
  desk:
    workshop:
    office: {logins: null, workshop: null}
