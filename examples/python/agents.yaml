# A shop's returns desk, whose code is the Python in plugins/. docs/python-tools.md says how to run it.
system:
  name: Returns desk

defaults:
  model:
    provider: openai
    name: gpt-4.1-mini

tools:
  find_order:
    description: Says what an order was for, and what was paid.
    idempotent: true
  refund:
    description: Pays back an amount of an order.

resolvers:
  customer:
    scope: shared

hooks:
  transform_tool_result:
    - plugin: privacy
      method: hide_emails

agents:
  # With no "auto", each call waits for a person's approval.
  returns:
    description: You take returns for a shop, and are speaking to {{customer}}. Keep each reply to a sentence.
    resolvers: [customer]
    tools: [find_order, refund]
    protected: true

graph:
  returns:
