journeys:
  j:
	checkpoints: []
