# Temporal server settings that suit any cluster running offstage.
# The embedded server builds this file in, and docker-compose.yml mounts it.

# At the default of 20, each step of a turn waits for a 50 ms tick.
history.transferProcessorMaxPollRPS:
  - value: 10000

# The timer queue reads this far ahead, and a timer set inside that window is
# put off until its end. The default second would swallow a 100 ms backoff.
history.timerProcessorMaxTimeShift:
  - value: 50ms
history.timerProcessorMaxPollRPS:
  - value: 10000

# Hand a task straight to the worker that asked for it.
system.enableActivityEagerExecution:
  - value: true
system.enableEagerWorkflowStart:
  - value: true

# A few workers leave some of the default four partitions without a poller.
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1

# Room for a full inbox of 256 and for repeats, so that it is the session that
# refuses an input, with its reason. The default is 10.
history.maxInFlightUpdates:
  - value: 512

# Queries that arrive during a workflow task wait for it. By default only one
# may, and a second, such as speech beside turn, is sent away to back off.
history.MaxBufferedQueryCount:
  - value: 100

# A stopping worker otherwise just drops its polls, and a task handed to one of
# them is lost until it times out, which holds its turn up for seconds.
frontend.enableCancelWorkerPollsOnShutdown:
  - value: true

# How long a killed worker keeps a session whose starter set no task timeout.
history.defaultWorkflowTaskTimeout:
  - value: 4s

# Do not ask Temporal's own servers about new versions.
frontend.enableServerVersionCheck:
  - value: false
