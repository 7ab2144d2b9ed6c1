"""Serves the registries that SuperDialog takes: python_tools, handler_registry and tools."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import PydanticUserError

from ._calls import JSON, Served, Tool, call_tool, settled
from ._signature import function_tool
from ._state import State


class ToolError(Exception):
    """The error of a ToolResult."""


def add_registry(served: Served, registry: object) -> None:
    if isinstance(registry, Mapping):
        for name, entry in registry.items():
            served.add_tool(name, _object_tool(entry) if _is_tool(entry) else _mapped_tool(entry))
    elif isinstance(registry, list | tuple):
        for entry in registry:
            if _is_tool(entry):
                served.add_tool(entry.id, _object_tool(entry))
            else:
                served.add_tool(entry.__name__, _listed_tool(entry))
    else:
        raise TypeError(f"a registry is a dict or a list of tools, and this is a {type(registry).__name__}")


def _is_tool(entry: object) -> bool:
    return hasattr(entry, "execute") and hasattr(entry, "input_schema")


def _object_tool(tool: Any) -> Tool:
    if _guessed_its_schema(tool):
        with suppress(NameError, PydanticUserError):  # a hint that only a type checker can read
            return replace(_listed_tool(tool.fn), description=tool.description)

    async def call(argument: JSON) -> object:
        return _data(await settled(tool.execute(argument.get("args") or {})))

    return Tool(call, tool.description, tool.input_schema)


def _guessed_its_schema(tool: Any) -> bool:
    """SuperDialog's @tool calls any hint a string but a bare int, float or bool, so the hints themselves say more."""
    if type(tool).__name__ != "PythonTool" or not callable(tool.fn) or not tool.input_schema:
        return False
    return bool(tool.input_schema == type(tool).of(tool.fn, name=tool.id).input_schema)


def _listed_tool(function: Callable[..., object]) -> Tool:
    tool = function_tool(function)

    async def call(argument: JSON) -> object:
        return _data(await tool.call(argument))

    return Tool(call, tool.description, tool.schema)


def _mapped_tool(function: Callable[..., object]) -> Tool:
    """The file declares the arguments. A flow graph passes them by name, and a playbook as one dict."""

    async def call(argument: JSON) -> object:
        args = argument.get("args") or {}
        if argument.get("from_graph"):
            return _data(await call_tool(function, **args))
        return await call_tool(function, args, State.of(argument))

    if not callable(function):
        raise TypeError(f"a registry holds functions and tools, and this one has a {type(function).__name__}")
    return Tool(call, inspect.getdoc(function) or "" if inspect.isroutine(function) else "")


def _data(result: Any) -> object:
    if not hasattr(result, "transition_edge_id"):
        return result if isinstance(result, dict) else {"value": result}
    if result.error:
        raise ToolError(result.error)
    if result.transition_edge_id:
        return {"data": result.data, "transition_edge_id": result.transition_edge_id}
    return result.data
