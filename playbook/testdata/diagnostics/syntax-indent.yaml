journeys:
  j:
    checkpoints:
      - id: a
        goal: x
      - id: b
       goal: y
      - id: c
