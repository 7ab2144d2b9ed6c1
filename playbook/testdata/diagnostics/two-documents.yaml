journeys: {j: {checkpoints: [{id: a}]}}
---
tools: []
