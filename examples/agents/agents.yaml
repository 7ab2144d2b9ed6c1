# A town library's help line. main.go has the functions that this file names.
system:
  name: Library help line

defaults:
  model:
    provider: openai
    name: gpt-4.1-mini
    temperature: 0

mcps:
  shelves:
    url: ${SHELVES_URL:-http://127.0.0.1:8765/mcp}
    auth: true

tools:
  fines_owed:
    description: Says how much the member owes in late fees.
    idempotent: true
  pay_fine:
    description: Charges an amount to the member's saved card, against their late fees.

resolvers:
  member:
    scope: shared

hooks:
  after_tool_call:
    - ref: audit
      failure_policy: warn
  on_tool_error:
    - ref: audit
      failure_policy: warn

orchestrators:
  desk:
    description: You answer the help line of a town library. Keep each reply to a sentence or two.
    prompts:
      orchestrator: prompts/desk.md

agents:
  catalogue:
    description: Finds books, and says where they are shelved and whether a copy is in.
    mcps: [shelves]
    auto: true

  balance:
    description: Says what a member owes.
    resolvers: [member]
    prompts:
      system: prompts/balance.md
    tools: [fines_owed]
    auto: true
    protected: true

  # With no "auto", each call waits for a person's approval.
  payments:
    description: Takes payment for late fees. It needs the amount.
    resolvers: [member]
    prompts:
      system: prompts/payments.md
    tools: [pay_fine]
    protected: true

graph:
  desk:
    catalogue:
    balance:
    payments:
