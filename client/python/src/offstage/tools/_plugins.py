"""Serves the plugins folder beside an agent file, laid out as Extra has it.

What the file names and the folder lacks is left to the Go worker, which says if it lacks it too.
"""

import importlib.util
import pkgutil
import sys
import tomllib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from . import _events, hooks
from ._calls import JSON, Handler, Served, Tool, log, log_failure, settled
from ._signature import function_tool


def add_agent_file(served: Served, path: Path) -> None:
    spec = yaml.safe_load(path.read_text(encoding="utf-8"))
    if not isinstance(spec, dict) or "graph" not in spec:
        raise ValueError(f"{path} is not an agent file; for a playbook, name its registry as MODULE:NAME")
    base = path.parent.resolve()
    roots = (spec.get("plugins") or {}).get("import_roots") or []
    sys.path[:0] = [str((base / root).resolve()) for root in [*roots, "."]]
    _stand_in_for_extra()
    folder = base / "plugins"
    if shared := _load(folder / "resolvers/shared.py"):
        sys.modules.setdefault("shared", shared)
    nodes = {id: node or {} for kind in ("orchestrators", "agents") for id, node in (spec.get(kind) or {}).items()}

    for id in dict.fromkeys(id for node in nodes.values() for id in node.get("tools") or []):
        if module := _load(folder / f"tools/{id}.py"):
            served.add_tool(id, _tool(getattr(module, id)))
    for id, node in nodes.items():
        if node.get("resolvers"):
            module = _load(folder / f"resolvers/{id}.py")
            resolver = module.Resolver() if module else shared and shared.SharedResolver()
            for name in filter(partial(hasattr, resolver), node["resolvers"]):
                served.plugins[f"offstage.Resolver {id} {name}"] = partial(_resolve, getattr(resolver, name))
    if module := _load(folder / "access.py"):
        served.plugins["offstage.AccessCheck"] = partial(_allow, module.AccessResolver().can_access)
    for id in spec.get("mcps") or {}:
        if module := _load(folder / f"mcp_auth/{id}.py"):
            served.plugins[f"offstage.Headers {id}"] = partial(_headers, module.get_headers)
    _add_hooks(served, spec, folder / "plugins.toml")


def _stand_in_for_extra() -> None:
    """Gives plugins our hook types under Extra's import path, whether or not Extra is installed."""
    if importlib.util.find_spec("agent_engine") is None:
        runtime, engine = ModuleType("agent_engine.runtime"), ModuleType("agent_engine")
        vars(runtime)["hooks"], vars(engine)["runtime"] = hooks, runtime
        sys.modules.update({module.__name__: module for module in (engine, runtime)})
    sys.modules.update({f"agent_engine.runtime.hooks{part}": hooks for part in ("", ".models", ".context")})


def _load(path: Path) -> Any:
    """Runs a file by its path, and returns None if there is none."""
    spec = importlib.util.spec_from_file_location(f"_plugin_{path.parent.name}_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        return None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _tool(function: Callable[..., object]) -> Tool:
    tool = function_tool(function)

    async def call(argument: JSON) -> object:
        _events.enter(argument.get("run", {}))
        return await tool.call(argument)

    return Tool(call, tool.description, tool.schema)


async def _resolve(resolve: Callable[[JSON], object], argument: JSON) -> str:
    entry = argument["args"]
    return str(await settled(resolve(_events.identity(_events.enter(entry["run"])) | entry.get("values", {}))))


async def _allow(can_access: Callable[[JSON, str], object], argument: JSON) -> bool:
    entry = argument["args"]
    return bool(await settled(can_access(_events.identity(_events.enter(entry["run"])), entry["node"])))


async def _headers(get_headers: Callable[[], object], argument: JSON) -> object:
    _events.enter(argument["args"]["run"])
    return await settled(get_headers())


def _add_hooks(served: Served, spec: JSON, manifest: Path) -> None:
    declared = tomllib.loads(manifest.read_text(encoding="utf-8")) if manifest.is_file() else {}
    classes = declared.get("hooks", {}).get("plugins", {})
    instance = cache(lambda plugin: pkgutil.resolve_name(classes[plugin])())
    for point, entries in (spec.get("hooks") or {}).items():
        for entry in entries or []:
            ref, plugin = entry.get("ref"), entry.get("plugin")
            name = ref or f"{plugin}.{entry['method']}"
            if not (_is_importable(ref) if ref else plugin in classes):
                log.warning("The hook %s is not among the plugins, so the Go worker must have it", name)
                continue
            hook = served.plugins.get(f"offstage.Hook {name}") or partial(
                _fire, _referred(ref) if ref else getattr(instance(plugin), entry["method"]), entry
            )
            served.plugins[f"offstage.Hook {name}"] = hook
            event = {"point": point, "run": {"system": spec["system"]["name"]}}
            if point == "on_engine_start":
                served.on_start.append(partial(_fire_here, hook, event, name, entry.get("failure_policy") == "warn"))
            elif point == "on_engine_stop":
                served.on_stop.append(partial(_fire_here, hook, event, name, True))


def _is_importable(ref: str) -> bool:
    top, dot, _ = ref.replace(":", ".").partition(".")
    return bool(dot) and (top in sys.modules or importlib.util.find_spec(top) is not None)


def _referred(ref: str) -> Any:
    """Returns the function that MODULE:NAME or MODULE:CLASS.METHOD names. A class stands for an instance of it."""
    module, _, names = ref.partition(":") if ":" in ref else ref.rpartition(".")
    found: Any = importlib.import_module(module)
    for name in names.split("."):
        found = getattr(found, name)
        found = found() if isinstance(found, type) else found
    return found


async def _fire(hook: Callable[..., object], entry: JSON, argument: JSON) -> JSON:
    event = argument["args"]
    run = _events.enter(event["run"])
    payload = _events.payload(event, run)
    if not entry.get("ref"):
        named = {"plugin": entry["plugin"], "method": entry["method"]}
        returned = hook(hooks.HookInvocation(hook_point=event["point"], payload=payload, run_context=run, **named))
    elif event["point"] in ("on_engine_start", "on_engine_stop", "on_run_start"):
        returned = hook(payload)
    else:
        returned = hook(run, payload)
    return _events.changes(payload, await settled(returned))


async def _fire_here(hook: Handler, event: JSON, name: str, warn: bool) -> None:
    try:
        await hook({"args": event})
    except Exception as error:
        if not warn:
            raise
        log_failure(name, error)
