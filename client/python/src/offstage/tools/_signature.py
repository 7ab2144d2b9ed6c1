"""A function's parameters as a tool's arguments."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

from pydantic import ConfigDict, Field, ValidationError, create_model

from ._calls import JSON, Tool, UnsentError, call_tool


def function_tool(function: Callable[..., object]) -> Tool:
    """Returns a tool that converts its arguments to the types that the function asks for."""
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    # The aliases let a parameter have a name that a model's field cannot, such as "json" or "_id".
    fields: JSON = {f"field{i}": _field(p) for i, p in enumerate(named)}
    takes_more = any(p.kind is p.VAR_KEYWORD for p in parameters)
    config = ConfigDict(extra="allow" if takes_more else "ignore")
    model = create_model("Arguments", __config__=config, **fields)

    async def call(argument: JSON) -> object:
        try:
            given = model.model_validate(argument.get("args") or {})
        except ValidationError as error:
            names = sorted({str(each["loc"][0]) for each in error.errors()})
            raise UnsentError(f"these arguments do not fit their Python types: {', '.join(names)}") from None
        kwargs = {p.name: getattr(given, f) for f, p in zip(fields, named, strict=True)}
        return await call_tool(function, **kwargs, **given.model_extra or {})

    schema = model.model_json_schema()
    del schema["title"]
    return Tool(call, inspect.getdoc(function) or "", schema)


def _field(p: inspect.Parameter) -> tuple[Any, Any]:
    kind = Any if p.annotation is p.empty else p.annotation
    notes = get_args(kind)[1:] if get_origin(kind) is Annotated else ()
    described = [Field(description=note) for note in notes if isinstance(note, str)]
    return Annotated[kind, *described, Field(alias=p.name)], ... if p.default is p.empty else p.default
