"""Times the caller's wait on Pipecat and on LiveKit Agents, with their own tools and with offstage."""

import argparse
import asyncio
import gc
import json
import logging
import re
import signal
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import aiohttp
from loguru import logger

import on_livekit
import on_pipecat
from call import Bot, Call, Phone, Plan

HERE = Path(__file__).parent
SCRIPTS = [HERE / "../../internal/cli/bench/paced/restaurant.yaml", HERE / "second.yaml"]
# Each has its name, the one that its ratios are to, and its bot.
CONTESTANTS: list[tuple[str, str, Bot]] = [
    ("Pipecat Flows", "", on_pipecat.with_flows),
    ("Pipecat with offstage", "Pipecat Flows", on_pipecat.with_offstage),
    ("LiveKit function tools", "", on_livekit.with_tools),
    ("LiveKit with offstage", "LiveKit function tools", on_livekit.with_offstage),
]
# Seconds between the starts of two calls, so that their turns do not all come at once.
STAGGER = 0.45


class Stage:
    """The paced model and backend, and the gateway, of `offstage bench --serve`."""

    def __init__(self, http: aiohttp.ClientSession, url: str, gateway: str) -> None:
        self.http, self.url, self.gateway = http, url, gateway

    async def ask(self, path: str, body: object = None) -> str:
        async with self.http.request("GET" if body is None else "POST", self.url + path, json=body) as response:
            text = await response.text()
            if not response.ok:
                raise RuntimeError(text)
            return text

    async def play(self, playbook: str, speed: object) -> None:
        """Has every contestant take the call side by side, with and without fixed lines."""

        async def make(call: Call, phone: Phone, delay: float) -> None:
            await asyncio.sleep(delay)
            await call.make(phone)
            await self.ask(f"/calls/{call.plan.id}/events", call.events)

        async with AsyncExitStack() as bots:
            # All are set up before any is timed, since that holds up the event loop.
            calls = []
            for fixed in (False, True):
                for name, against, bot in CONTESTANTS:
                    setup = {"contestant": name, "against": against, "speed": speed, "fixed": fixed}
                    plan = Plan.model_validate_json(await self.ask("/calls", setup | {"playbook": playbook}))
                    call = Call(plan, self.http, self.url, self.gateway)
                    calls.append((call, await bots.enter_async_context(bot(call))))
            gc.collect()
            gc.freeze()
            async with asyncio.TaskGroup() as group:
                for i, (call, phone) in enumerate(calls):
                    group.create_task(make(call, phone, i * STAGGER))


@asynccontextmanager
async def serve(offstage: str) -> AsyncIterator[Stage]:
    process = await asyncio.create_subprocess_exec(offstage, "bench", "--serve", stdout=asyncio.subprocess.PIPE)
    try:
        assert process.stdout
        if not (urls := re.findall(r"http://\S+", (await process.stdout.readline()).decode())):
            raise RuntimeError("offstage did not start")
        async with aiohttp.ClientSession() as http:
            yield Stage(http, *urls)
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
        await process.wait()


async def compare(offstage: str, playbooks: list[str], calls: int, speeds: int, timelines: bool) -> None:
    async with serve(offstage) as stage:
        paces = json.loads(await stage.ask("/speeds"))[:speeds]
        rounds = [(playbook, speed) for _ in range(calls) for playbook in playbooks for speed in paces]
        for i, (playbook, speed) in enumerate(rounds, 1):
            print(f"round {i} of {len(rounds)}", file=sys.stderr)
            await stage.play(playbook, speed)
        print(f"Pipecat {version('pipecat-ai')} and LiveKit Agents {version('livekit-agents')}.\n")
        print(await stage.ask("/report?timelines" if timelines else "/report"), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", type=Path, default=SCRIPTS, help="playbooks that have an x-script")
    parser.add_argument("--offstage", default="offstage", help="the program")
    parser.add_argument("--calls", type=int, default=3, help="calls to time for each figure")
    parser.add_argument("--speeds", type=int, choices=[1, 2], default=2, help="1 leaves out the faster model")
    parser.add_argument("--timelines", action="store_true", help="after the tables, tell each turn event by event")
    args = parser.parse_args()
    if args.calls < 1:
        parser.error("--calls must be at least 1")
    logging.captureWarnings(True)  # Flows warns of its own tts_say, past any filter
    logger.remove()
    logger.add(sys.stderr, level="ERROR")
    logging.basicConfig(level=logging.ERROR)
    playbooks = [path.read_text() for path in args.scripts]
    asyncio.run(compare(args.offstage, playbooks, args.calls, args.speeds, args.timelines))


if __name__ == "__main__":
    main()
