system: {name: Refunds}
mcps: {stock: {url: "${MCP}"}}
agents:
  clerk: {description: Gives refunds., mcps: [stock]}
graph:
  clerk:
