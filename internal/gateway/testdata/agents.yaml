system: {name: Shop}
defaults: {model: {provider: openai, name: small}}
tools: {refund: {description: Refunds an order.}}
agents:
  till: {description: Gives refunds., tools: [refund]}
graph: {till: null}
