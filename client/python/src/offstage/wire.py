"""The gateway's JSON objects, as docs/sessions.md describes them. As plain dicts, they keep newer fields."""

from typing import Any, Literal, NotRequired, Required, TypedDict


class SessionInfo(TypedDict, total=False):
    """What a playbook reads as `session`."""

    caller: str
    callee: str
    language: str
    timezone: str
    metadata: dict[str, Any]


class Verdict(TypedDict, total=False):
    slots: dict[str, Any]
    advance: str
    interrupt: str
    call: dict[str, Any]
    note: str


class Input(TypedDict, total=False):
    kind: Required[
        Literal["utterance", "slots", "silence", "webhook", "timer", "spoke", "note", "summary", "approval", "end"]
    ]
    id: str
    text: str
    language: str
    verdict: Verdict
    slots: dict[str, Any]
    provisional: bool
    name: str
    payload: Any
    position: int
    reports: bool
    cut: bool
    from_version: int
    settle_ms: int


class Action(TypedDict):
    kind: Literal["hangup", "transfer"]
    to: NotRequired[str]
    summary: NotRequired[str]


class Approval(TypedDict):
    id: str
    agent: str
    tool: str
    arguments: Any


class ToolUse(TypedDict):
    name: str
    provider: str
    server: str
    agent: str
    ok: bool
    status: int | None
    error: str
    ms: int
    unknown: NotRequired[bool]
    recorded: NotRequired[bool]
    denied: NotRequired[bool]


class Turn(TypedDict):
    id: str
    version: int
    checkpoint: str
    say: list[str]
    tools: list[ToolUse]
    approval: Approval | None
    action: Action | None
    ended: bool
    outcome: str | None
    ignored: NotRequired[list[str]]
    error: NotRequired[str]
    input_tokens: NotRequired[int]
    output_tokens: NotRequired[int]
    revised: NotRequired[bool]
    forgotten: NotRequired[bool]


class Slot(TypedDict):
    value: Any
    status: Literal["provisional", "confirmed"]


class ToolResult(TypedDict):
    ok: bool
    status: int | None
    data: Any
    error: str | None
    unknown: bool
    truncated: bool


class State(TypedDict):
    playbook: str
    version: int
    checkpoint: str
    path: list[str]
    slots: dict[str, Slot]
    results: dict[str, ToolResult]
    busy: bool
    ended: bool
    outcome: str | None
    approval: NotRequired[Approval]
    failures: NotRequired[list[dict[str, Any]]]


class Message(TypedDict):
    role: Literal["user", "assistant", "system"]
    content: str


class Speech(TypedDict):
    version: int
    system: str
    messages: list[Message]
    verbatim: str
    unsaid: list[str]
    barrier: bool
    busy: bool
    ended: bool
    action: Action | None


class Event(TypedDict, total=False):
    """`type` says which of the other fields are set."""

    version: Required[int]
    type: Required[str]
    started_at: str
    timezone: str
    role: str
    text: str
    language: str
    spoke_from_version: int
    key: str
    value: Any
    entity: str
    by: str
    status: str | int | None
    from_checkpoint: str
    to_checkpoint: str
    rule: str
    agent: str
    tool: str
    args: Any
    store_as: str
    ok: bool
    data: Any
    error: str
    unknown: bool
    branch: str
    kind: str
    name: str
    payload: Any
    component: str
    detail: str
    outcome: str
