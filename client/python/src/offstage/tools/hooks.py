"""What an agent file's hooks are given. The names are Extra's, and `agent_engine.runtime.hooks` imports these."""

import dataclasses
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

_T = TypeVar("_T")


@dataclass(frozen=True, kw_only=True)
class _Context:
    metadata: dict[str, Any] = field(default_factory=dict)

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True, kw_only=True)
class _Identity(_Context):
    user_id: str | None = None
    organization_id: str | None = None


@dataclass(frozen=True, kw_only=True)
class AuthContext(_Identity):
    roles: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    inbound_access_token: str | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class RunContext(_Identity):
    """The payload at on_run_start, where a hook may return another."""

    run_id: str | None = None
    conversation_id: str | None = None
    auth_context: AuthContext | None = None


@dataclass(frozen=True, kw_only=True)
class EngineContext(_Context):
    system_name: str


@dataclass(frozen=True, kw_only=True)
class RunEndContext(EngineContext):
    run_id: str | None
    visited: tuple[str, ...]
    used_tool_count: int
    status: str = "succeeded"


@dataclass(frozen=True, kw_only=True)
class _Tool(_Context):
    agent_id: str
    tool_name: str
    provider: str
    server_id: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToolRequestContext(_Tool):
    """The payload at before_tool_call."""


@dataclass(frozen=True, kw_only=True)
class ToolCallContext(_Tool):
    """The payload at after_tool_call and on_tool_error."""

    latency_ms: int | None = None
    status: str = "succeeded"
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class ToolResultContext(_Tool):
    """The payload at transform_tool_result, where a hook may return another."""

    result: str
    latency_ms: int | None = None

    def with_result(self, result: str) -> Self:
        return self.replace(result=result)


@dataclass(frozen=True, kw_only=True)
class _Mcp(_Context):
    server_id: str
    url: str
    tool_name: str | None = None
    operation: str = "request"


@dataclass(frozen=True, kw_only=True)
class McpRequestContext(_Mcp):
    """The payload at before_mcp_request, where a hook may return another."""

    headers: dict[str, str] = field(default_factory=dict, repr=False)

    def with_headers(self, headers: dict[str, str]) -> Self:
        return self.replace(headers=self.headers | headers)


@dataclass(frozen=True, kw_only=True)
class McpResponseContext(_Mcp):
    status_code: int
    latency_ms: int | None = None


@dataclass(frozen=True, kw_only=True)
class HookInvocation(_Context):
    """The one argument of a hook that is named by plugin and method."""

    hook_point: str
    payload: object
    run_context: RunContext | None = None
    plugin: str | None = None
    method: str | None = None
    ref: str | None = None

    def payload_as(self, expected_type: type[_T]) -> _T:
        if isinstance(self.payload, expected_type):
            return self.payload
        raise TypeError(f"a hook at {self.hook_point} is not given a {expected_type.__name__}")


# Set while a tool, a resolver, a hook or the access check works for a run.
current_run_context: ContextVar[RunContext | None] = ContextVar("current_run_context", default=None)
