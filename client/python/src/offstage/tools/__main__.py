"""The command offstage-tools."""

import argparse
import asyncio
import importlib
import logging
import os
import sys
from functools import reduce
from pathlib import Path

from temporalio.envconfig import ClientConfig

from ._calls import Served
from ._plugins import add_agent_file
from ._registry import add_registry
from ._seal import Keys
from ._worker import run


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="offstage-tools",
        description="Serves Python tools, resolvers and hooks to an offstage worker.",
        epilog="OFFSTAGE_KEY must be the worker's. TEMPORAL_ADDRESS and Temporal's other variables say where it is.",
    )
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="an agent file or its folder, or a registry as MODULE:NAME or FILE.py:NAME",
    )
    parser.add_argument("--task-queue", default="offstage", help="the offstage worker's (default offstage)")
    parser.add_argument("--address", metavar="HOST:PORT", help="Temporal's (default localhost:7233)")
    parser.add_argument("--namespace", "-n", help="Temporal's (default default)")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")

    files = [Path(source) for source in options.sources if os.path.exists(source)]
    registries = [source for source in options.sources if not os.path.exists(source)]
    if len(files) > 1:
        parser.error("plugin folders cannot share a process; give each agent file a task queue of its own")
    for source in options.sources:
        if source.endswith(".py") or (source in registries and ":" not in source):
            parser.error(f"{source} is neither an agent file nor a registry such as tools.py:TOOLS")
    try:
        keys = Keys(os.environ.get("OFFSTAGE_KEY", ""))
    except ValueError as error:
        parser.error(str(error))

    served = Served()
    sys.path.insert(0, os.getcwd())
    for file in files:
        add_agent_file(served, file / "agents.yaml" if file.is_dir() else file)
    for source in registries:
        add_registry(served, _registry(source))

    connection = ClientConfig.load_client_connect_config()
    connection["target_host"] = options.address or connection.get("target_host") or "localhost:7233"
    connection["namespace"] = options.namespace or connection.get("namespace") or "default"
    asyncio.run(run(served, keys, connection, options.task_queue))


def _registry(source: str) -> object:
    module, _, name = source.rpartition(":")
    if module.endswith(".py"):
        sys.path.insert(0, str(Path(module).parent.resolve()))
        module = Path(module).stem
    return reduce(getattr, name.split("."), importlib.import_module(module))


if __name__ == "__main__":
    main()
