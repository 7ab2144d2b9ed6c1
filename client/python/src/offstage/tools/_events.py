"""Translates between the Go worker's runs and events, and what plugins are given."""

import json
from dataclasses import asdict

from . import hooks
from ._calls import JSON

# A run's metadata is text, in which False would read as true. This entry holds the rest, as JSON.
_REST = "offstage.python"


def enter(run: JSON) -> hooks.RunContext | None:
    """Makes a run the current one. Outside any run there is none."""
    if not run.get("id"):
        return None
    metadata = dict(run.get("metadata") or {})
    rest = json.loads(metadata.pop(_REST, "{}"))
    who = {"user_id": run.get("user"), "organization_id": run.get("organization")}
    granted: JSON = {
        "inbound_access_token": run.get("token"),
        "scopes": tuple(run.get("scopes", ())),
        "roles": tuple(run.get("roles", ())),
    }
    auth = rest.get("auth") or (who if any(granted.values()) else None)
    context = hooks.RunContext(
        run_id=run["id"],
        conversation_id=run.get("conversation"),
        user_id=who["user_id"],
        organization_id=who["organization_id"],
        metadata=metadata | rest.get("metadata", {}),
        auth_context=hooks.AuthContext(**auth, **granted) if auth else None,
    )
    hooks.current_run_context.set(context)
    return context


def _run(context: hooks.RunContext) -> JSON:
    text = {key: value for key, value in context.metadata.items() if isinstance(value, str)}
    rest: JSON = {"metadata": {key: value for key, value in context.metadata.items() if key not in text}}
    ids = {"conversation": context.conversation_id, "user": context.user_id, "organization": context.organization_id}
    run: JSON = {key: str(value) for key, value in ids.items() if value is not None}
    if auth := context.auth_context:
        run |= {"token": auth.inbound_access_token, "scopes": list(auth.scopes), "roles": list(auth.roles)}
        rest["auth"] = {"user_id": auth.user_id, "organization_id": auth.organization_id, "metadata": auth.metadata}
    return run | {"metadata": text | ({_REST: json.dumps(rest)} if any(rest.values()) else {})}


def identity(context: hooks.RunContext | None) -> JSON:
    """Returns the dict that a resolver and the access check are given. It has no token."""

    def given(fields: JSON) -> JSON:
        return {key: value for key, value in fields.items() if value and key != "inbound_access_token"}

    fields = asdict(context) if context else {}
    fields["auth"] = given(fields.pop("auth_context", None) or {})
    return given(fields)


def payload(event: JSON, run: hooks.RunContext | None) -> object:
    latency = event.get("latency", 0) // 1_000_000
    named: JSON = {"server_id": event.get("server"), "tool_name": event.get("tool")}
    tool: JSON = named | {"agent_id": event.get("agent"), "provider": event.get("provider")}
    match event["point"]:
        case "on_run_start":
            return run
        case "on_run_end":
            return hooks.RunEndContext(
                run_id=event["run"]["id"],
                system_name=event["run"]["system"],
                visited=tuple(event.get("route", ())),
                used_tool_count=event.get("tool_calls", 0),
            )
        case "on_run_error":
            return RuntimeError(event.get("error"))
        case "before_tool_call":
            return hooks.ToolRequestContext(**tool)
        case "after_tool_call":
            return hooks.ToolCallContext(**tool, latency_ms=latency)
        case "on_tool_error":
            return hooks.ToolCallContext(**tool, latency_ms=latency, status="failed", error=event.get("error"))
        case "transform_tool_result":
            return hooks.ToolResultContext(**tool, latency_ms=latency, result=event.get("result", ""))
        case "before_mcp_request":
            return hooks.McpRequestContext(**named, url=event["url"], headers=event["headers"] or {})
        case "after_mcp_response":
            return hooks.McpResponseContext(**named, url=event["url"], status_code=event["status"], latency_ms=latency)
    return hooks.EngineContext(system_name=event["run"]["system"])


def changes(given: object, returned: object) -> JSON:
    """Returns what a hook left of its payload, whether it returned another or wrote to its own."""
    match returned if isinstance(returned, type(given)) else given:
        case hooks.RunContext() as run:
            return {"run": _run(run)}
        case hooks.ToolResultContext(result=result):
            return {"result": result}
        case hooks.McpRequestContext(headers=headers):
            return {"headers": headers}
    return {}
