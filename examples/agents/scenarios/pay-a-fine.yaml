name: A member's payment is denied once and then approved
file: ../agents.yaml
access: [balance, payments]
resolvers: {member: member 1042}
tools:
  fines_owed: [{json: {cents: 450}}]
  pay_fine: [{json: {receipt: R-1}}]
model:
  desk:
    - {call: balance, message: "What is owed?"}
    - {call: payments, message: Pay 450 cents.}
    - {echo: true}
    - {call: payments, message: Pay 200 cents.}
    - {echo: true}
  balance:
    - {call: fines_owed}
    - {say: $4.50}
  payments:
    - {call: pay_fine, args: {cents: 450}}
    - {say: Nothing was paid.}
    - {call: pay_fine, args: {cents: 200}}
    - {say: Paid. Your receipt is R-1.}
inputs:
  - {kind: utterance, text: Pay off my fines.}
  - {kind: approval, text: deny}
  - {kind: utterance, text: Just two dollars for now.}
  - {kind: approval, text: allow_once}
expect:
  approvals:
    - {agent: payments, tool: pay_fine, args: {cents: 450}}
    - {agent: payments, tool: pay_fine, args: {cents: 200}}
  calls:
    - {tool: fines_owed, args: {}}
    - {tool: pay_fine, args: {cents: 200}}
  say: [Nothing was paid., Paid. Your receipt is R-1.]
  failed: false
