system: {name: Ferry desk}
mcps: {stock: {url: "${MCP}"}}
tools:
  cancel: {description: Cancels a ticket.}
  sailings: {description: Gives sailing times., idempotent: true}
resolvers:
  today: {scope: shared}
  policy: {scope: agent}
orchestrators:
  desk: {description: The front desk., prompts: {orchestrator: desk.md}, resolvers: [today]}
agents:
  times: {description: Gives times., tools: [sailings], mcps: [stock], auto: true}
  tickets: {description: "Cancels tickets. {{policy}}", resolvers: [policy], tools: [cancel]}
  crew: {description: For the crew alone., protected: true, tools: [sailings], auto: true}
graph:
  desk:
    times:
    tickets:
    crew:
hooks:
  on_run_start: [{ref: hook}]
  on_run_end: [{ref: hook}]
  on_run_error: [{ref: hook}]
  before_tool_call: [{ref: hook}]
  after_tool_call: [{ref: hook}, {ref: broken, failure_policy: warn}]
  on_tool_error: [{ref: hook}]
  transform_tool_result: [{ref: hook}]
  before_mcp_request: [{ref: hook}]
  after_mcp_response: [{ref: hook}]
