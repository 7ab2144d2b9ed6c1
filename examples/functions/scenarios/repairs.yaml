about: Canned answers stand in for the Go function and the TypeScript activity.
file: ../repairs.yaml
tools:
  quote: [{json: {euros: 15}}]
  book_courier: [{status: 422, error: outside the delivery area}]
inputs:
  - {kind: utterance, text: "A flat, in 80331.", verdict: {slots: {fault: flat, postcode: "80331"}, advance: repair.order}}
expect:
  path: [repair.ask, repair.order, repair.too_far]
  outcome: too_far
