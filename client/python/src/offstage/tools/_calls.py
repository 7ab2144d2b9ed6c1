"""Calling a user's code, and saying what came of it."""

import asyncio
import inspect
import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_jsonable_python

JSON = dict[str, Any]
# A handler takes a task's opened argument.
Handler = Callable[[JSON], Awaitable[object]]

log = logging.getLogger("offstage.tools")
_key: ContextVar[str] = ContextVar("idempotency_key")


class UnsentError(Exception):
    """Nothing was done, so even a run_once tool may be tried again."""


class UnknownError(Exception):
    """The work may have been done."""


class StatusError(Exception):
    """A failure with an HTTP status, which middleware and http_NNN branches act on."""

    def __init__(self, status: int, message: str = "") -> None:
        super().__init__(message or f"HTTP {status}")
        self.status = status


def idempotency_key() -> str:
    """In a tool, returns a key that is the same for every attempt at one step."""
    return _key.get()


@dataclass
class Tool:
    call: Handler
    description: str = ""
    schema: JSON | None = None


@dataclass
class Served:
    """What a worker serves, by the names of its activities, and what it does as it starts and stops."""

    tools: dict[str, Tool] = field(default_factory=dict)
    plugins: dict[str, Handler] = field(default_factory=dict)
    on_start: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    on_stop: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    def add_tool(self, name: str, tool: Tool) -> None:
        if self.tools.setdefault(name, tool) is not tool:
            raise ValueError(f"there are two tools named {name}")

    def catalog(self) -> JSON:
        tools = {
            name: {"description": tool.description} | ({"schema": tool.schema} if tool.schema else {})
            for name, tool in self.tools.items()
        }
        return {"tools": tools, "plugins": list(self.plugins)}

    async def answer(self, name: str, argument: JSON, key: str, deadline: float) -> JSON:
        """Makes a call, unless time.monotonic() is past its deadline. It never raises."""
        tool = self.tools.get(name)
        call = tool.call if tool else self.plugins.get(name)
        if call is None:
            return failure("unsent", f"the Python worker has no {name}")
        if (left := deadline - time.monotonic()) <= 0:
            return failure("unsent", "the Python worker was busy until its time ran out")
        _key.set(key)
        try:
            async with asyncio.timeout(left):
                result = await call(argument)
        except BaseException as error:  # sys.exit() in one call must not end the others
            log_failure(name, error)
            # Code that handles credentials may quote them, so a plugin's message stays here.
            return _tool_failure(error) if tool else failure("", type(error).__name__)
        try:
            return {"data": to_jsonable_python(result, fallback=str, inf_nan_mode="null")}
        except Exception as error:
            log_failure(name, error)
            return failure("unknown", "the function's answer is not JSON")


def failure(kind: str, message: str) -> JSON:
    return {"error": {"type": kind, "message": message}}


def _tool_failure(error: BaseException) -> JSON:
    match error:
        case UnsentError():
            return failure("unsent", str(error))
        case StatusError():
            return failure(f"http_{error.status}", str(error))
        case UnknownError() | TimeoutError() | asyncio.CancelledError():
            return failure("unknown", str(error) or type(error).__name__)
    return failure("", f"{type(error).__name__}: {error}")


def log_failure(name: str, error: BaseException) -> None:
    """Logs where an error was raised, and not its message, which may hold a caller's values."""
    frames = traceback.extract_tb(error.__traceback__)
    log.warning("%s raised %s at\n%s", name, type(error).__name__, "".join(frames.format()).rstrip())


async def settled(result: object) -> Any:
    return await result if inspect.isawaitable(result) else result


async def call_tool(function: Callable[..., object], /, *args: object, **kwargs: object) -> Any:
    """Gives a plain function a thread, so that it holds up no other call."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    return await settled(await asyncio.to_thread(function, *args, **kwargs))
