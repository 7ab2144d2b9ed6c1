journeys:
  j:
    checkpoints:
      - id: ask
        terminal: true
        slots:
          postcode: {pattern: "(?=x)"}
          amount: {type: float, min: 10, max: 1}
          count: {type: int, min: few}
          day: {type: date, min: today, max: 3/4/2031}
          hour: {type: time, min: "9:00", max: teatime}
          agreed: {type: bool, max: 1}
