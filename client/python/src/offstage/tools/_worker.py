"""The Temporal worker. It has a thread of its own, so code that blocks the main one does not read as a dead worker."""

import asyncio
import concurrent.futures
import signal
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.common import RawValue, WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConnectConfig
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import Worker

from ._calls import Served, failure, log
from ._seal import Envelope, Keys, WrongKeyError

_CONCURRENT_CALLS = 100
_HEARTBEAT = timedelta(seconds=1)
_STOP_TIMEOUT = timedelta(minutes=1)
_REPUBLISH_SECONDS = 5
# A live worker polls again within this.
_POLL_SECONDS = 70
# Temporal refuses a payload of 2 MiB.
_MAX_ANSWER_BYTES = 1 << 20


async def run(served: Served, keys: Keys, connection: ClientConnectConfig, task_queue: str) -> None:
    """Serves until a signal, and then lets running calls finish. The user's code runs on this loop."""
    loop = asyncio.get_running_loop()
    loop.set_default_executor(concurrent.futures.ThreadPoolExecutor(_CONCURRENT_CALLS + 1))
    for start in served.on_start:
        await start()
    stopped: concurrent.futures.Future[None] = concurrent.futures.Future()
    signals = signal.SIGINT, signal.SIGTERM

    def stop(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_DFL)  # a second one stops at once
        stopped.set_result(None)

    for number in signals:
        signal.signal(number, stop)
    try:
        await asyncio.to_thread(asyncio.run, _Worker(served, keys, loop, task_queue).serve(connection, stopped))
    finally:
        for finish in served.on_stop:
            await finish()


class _Worker:
    def __init__(self, served: Served, keys: Keys, loop: asyncio.AbstractEventLoop, task_queue: str) -> None:
        self._served, self._keys, self._loop, self._queue = served, keys, loop, f"{task_queue}:python"

    async def serve(self, connection: ClientConnectConfig, stopped: concurrent.futures.Future[None]) -> None:
        stop = asyncio.wrap_future(stopped)
        while not (client := await _connect(connection)) or await self._would_spoil(client):
            if await _ends(stop, 1):
                return
        async with Worker(
            client,
            task_queue=self._queue,
            activities=[self._call],
            max_concurrent_activities=_CONCURRENT_CALLS,
            max_heartbeat_throttle_interval=_HEARTBEAT,
            graceful_shutdown_timeout=_STOP_TIMEOUT,
        ):
            await self._publish(client, WorkflowIDConflictPolicy.TERMINATE_EXISTING)
            tools = ", ".join(self._served.tools) or "no tools"
            print(f"ready: serving {tools} and {len(self._served.plugins)} plugins on {self._queue}", flush=True)
            while not await _ends(stop, _REPUBLISH_SECONDS):
                with suppress(RPCError):  # the SDK logs an outage
                    await self._publish(client, WorkflowIDConflictPolicy.USE_EXISTING)

    async def _would_spoil(self, client: Client) -> bool:
        """Reports whether live workers use a key that this one lacks. It would take their calls, and fail them."""
        try:
            catalog = await client.get_workflow_handle(f"offstage-task:{self._queue}").fetch_history()
            (envelope,) = await client.data_converter.decode(
                catalog.events[0].workflow_execution_started_event_attributes.input.payloads
            )
            self._keys.open(envelope)
        except RPCError:
            return False
        except WrongKeyError as error:
            request = DescribeTaskQueueRequest(
                namespace=client.namespace,
                task_queue=TaskQueue(name=self._queue),
                task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
            )
            pollers = (await client.workflow_service.describe_task_queue(request)).pollers
            if any(time.time() - poller.last_access_time.seconds < _POLL_SECONDS for poller in pollers):
                log.warning("Not serving until the others on %s have been gone a minute: %s", self._queue, error)
                return True
        return False

    async def _publish(self, client: Client, if_there: WorkflowIDConflictPolicy) -> None:
        """Leaves the catalog for the Go worker, as the input of a workflow that never runs."""
        await client.start_workflow(
            "OffstagePython",
            self._keys.first.seal(self._served.catalog()),
            id=f"offstage-task:{self._queue}",
            task_queue=self._queue,
            start_delay=timedelta(days=3650),
            id_conflict_policy=if_there,
            static_summary="What the Python worker serves",
            rpc_timeout=timedelta(seconds=10),
        )

    @activity.defn(dynamic=True)
    async def _call(self, args: Sequence[RawValue]) -> Envelope:
        info = activity.info()
        try:
            argument, key = self._keys.open(activity.payload_converter().from_payload(args[0].payload))
        except Exception as error:
            why = str(error) if isinstance(error, WrongKeyError) else "the Python worker takes only sealed calls"
            raise ApplicationError(why, type="unsent") from None
        # Only Temporal's own times are compared, so this machine's clock does not matter.
        left = (info.schedule_to_close_timeout or timedelta()) - (info.started_time - info.scheduled_time)
        call = self._served.answer(
            info.activity_type, argument, info.activity_id, time.monotonic() + left.total_seconds()
        )
        # If Temporal gives up on the activity, the call still runs to its deadline: a write is not cut in half.
        answer = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._loop))
        while not await _ends(answer, _HEARTBEAT.total_seconds()):
            activity.heartbeat()
        sealed = key.seal(answer.result())
        if len(sealed["sealed"]) > _MAX_ANSWER_BYTES:
            return key.seal(failure("unknown", f"the answer is over {_MAX_ANSWER_BYTES >> 20} MiB"))
        return sealed


async def _connect(connection: ClientConnectConfig) -> Client | None:
    try:
        return await Client.connect(**connection)
    except RuntimeError as error:
        log.warning("Waiting for Temporal at %s: %s", connection["target_host"], error)
        return None


async def _ends(future: asyncio.Future[Any], seconds: float) -> bool:
    done, _ = await asyncio.wait([future], timeout=seconds)
    return bool(done)
