"""Real offstage processes, the booking backend behind a gate, and a scripted model."""

import asyncio
import json
import os
import re
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, contextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

from offstage import Client, Event

ROOT = Path(__file__).parents[3]
API_KEY = "a-key-for-these-tests"
FRONT_DESK = "+15550123"
# Only a test that is failing waits this long.
DEADLINE = 60

TABLE = "Two of us at six tomorrow"
IMPROVISED = "Let me see."
HOLD = {"slots": {"party": 2, "date": "tomorrow", "time": "6pm"}, "advance": "booking.hold"}
VERDICTS = {
    TABLE: HOLD,
    "2618": HOLD,
    "Yes": {"advance": "booking.pay"},
    "417": {"advance": "booking.pay"},
    "Yes no wait": {"interrupt": "goodbye"},
    "Any parcel": {"advance": "desk.look"},
    "Get me a person": {"interrupt": "person"},
    "May 1st 1980 and 60614": {"slots": {"birth_date": "May 1st 1980", "postcode": "60614"}, "advance": "caller.check"},
    "I want to pay": {"advance": "bill.open"},
    "All of it": {"slots": {"amount": 84.2}, "advance": "bill.consent"},
    "Charge it": {"advance": "bill.charge"},
    "My power is out": {"advance": "outage.look"},
}


async def until(condition: Callable[[], object], what: Callable[[], object] | str = "") -> None:
    try:
        async with asyncio.timeout(DEADLINE):
            while not condition():  # noqa: ASYNC110 (the conditions are over plain lists)
                await asyncio.sleep(0.01)
    except TimeoutError:
        raise AssertionError(f"still waiting: {what() if callable(what) else what}") from None


async def event(client: Client, id: str, wanted: Callable[[Event], object]) -> Event:
    """Waits for a session's first event of some kind."""
    async with asyncio.timeout(DEADLINE), aclosing(client.events(id)) as events:
        async for event in events:
            if wanted(event):
                return event
    raise AssertionError("the session closed without that event")


async def caller_said(client: Client, id: str) -> list[str]:
    """Returns the caller's turns, as an ended session has them."""
    said = []

    def is_last(event: Event) -> bool:
        if event.get("role") == "user":
            said.append(event["text"])
        return event["type"] == "session_end"

    await event(client, id, is_last)
    return said


async def serve(handler, exits: AsyncExitStack) -> str:
    """Serves every path with one handler, and returns the URL."""
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", handler)
    runner = web.AppRunner(app, shutdown_timeout=0.1, access_log=None)
    await runner.setup()
    exits.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    return f"http://127.0.0.1:{runner.addresses[0][1]}"


@contextmanager
def reserved_port():
    """Holds a port that refuses connections, and that a server of ours may still listen on."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


class Process:
    def __init__(self, log: Path, env: dict[str, str], *command: object) -> None:
        self._log, self._env, self._command = log, env, [str(part) for part in command]
        self._process = None

    async def start(self) -> str:
        """Returns the line that says it is ready, or nothing if it is running already."""
        if self._process:
            return ""
        with self._log.open("ab") as log:
            self._process = await asyncio.create_subprocess_exec(
                *self._command, env=self._env, cwd=self._log.parent, stdout=asyncio.subprocess.PIPE, stderr=log
            )
        async with asyncio.timeout(2 * DEADLINE):
            async for line in self._process.stdout:
                if line.startswith(b"ready"):
                    return line.decode()
        raise AssertionError(f"{self._command} stopped: {self._log.read_text()}")

    async def kill(self) -> None:
        if process := self._process:
            self._process = None
            if process.returncode is None:
                process.kill()
            await process.wait()


class Gate:
    """Keeps the backend's answers to one route from the worker, until it is opened."""

    def __init__(self) -> None:
        self.reached = False
        self.opened = asyncio.Event()

    def open(self) -> None:
        self.opened.set()


class Stack:
    def __init__(self, binaries: Path, folder: Path) -> None:
        self._binaries, self._folder = binaries, folder
        self._gates: dict[str, Gate] = {}
        self._old_charges = 0
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    async def start(self, exits: AsyncExitStack) -> None:
        def process(name: str, program: str, *args: object) -> Process:
            made = Process(self._folder / f"{name}.log", self.env, self._binaries / program, *args)
            exits.push_async_callback(made.kill)
            return made

        self._http = await exits.enter_async_context(aiohttp.ClientSession())
        keygen = await asyncio.create_subprocess_exec(
            self._binaries / "offstage", "keygen", stdout=asyncio.subprocess.PIPE
        )
        self.env["OFFSTAGE_KEY"] = (await keygen.communicate())[0].decode().strip()
        backend = process("backend", "backend", "--listen", "127.0.0.1:0")
        self._backend = re.search(r"http://\S+", await backend.start())[0]
        soon = "--outage-time", "300ms", "--settle-time", "300ms"
        utility = process("utility", "utility-backend", "--listen", "127.0.0.1:0", *soon)
        self._utility = re.search(r"http://\S+", await utility.start())[0]
        temporal = process("temporal", "offstage", "dev", "--port", 0, "--http-port", 0, "--ui-port", 0)
        address = re.search(r"at (\S+),", await temporal.start())[1]
        self.env |= {
            "TEMPORAL_ADDRESS": address,
            "OFFSTAGE_API_KEY": API_KEY,
            "OPENAI_BASE_URL": await serve(_model, exits) + "/v1",
            "BOOKING_URL": await serve(self._forward, exits),
            "BOOKING_FRONT_DESK": FRONT_DESK,
            "UTILITY_URL": self._utility,
            "UTILITY_HELP_DESK": FRONT_DESK,
        }
        port = exits.enter_context(reserved_port())
        self.url = self.env["OFFSTAGE_PUBLIC_URL"] = f"http://127.0.0.1:{port}"
        examples = [ROOT / f"examples/{name}/{name}.yaml" for name in ("booking", "utility")]
        playbooks = *examples, Path(__file__).with_name("desk.yaml")
        self.worker = process("worker", "offstage", "worker", *playbooks, "--model", "openai/scripted")
        self.gateway = process(
            "gateway", "offstage", "serve", "--listen", f"127.0.0.1:{port}", "--model", "openai/scripted"
        )

    async def prepare(self) -> None:
        """Undoes what the last test did."""
        for gate in self._gates.values():
            gate.open()
        await asyncio.gather(self.worker.start(), self.gateway.start())
        self._old_charges += len(await self.charges())

    def gate(self, path_end: str) -> Gate:
        self._gates[path_end] = Gate()
        return self._gates[path_end]

    async def charges(self) -> list[tuple[int, bool]]:
        """Returns the amount of each charge that the ledger has gained in this test, and whether it was refunded."""
        async with self._http.get(f"{self._backend}/ledger") as response:
            return [(charge["amount"], charge["refunded"]) for charge in await response.json()][self._old_charges :]

    async def utility_records(self) -> dict:
        async with self._http.get(f"{self._utility}/records") as response:
            return await response.json()

    def logs(self) -> str:
        return "\n".join(f"{log.name}:\n{log.read_text()[-3000:]}" for log in self._folder.glob("*.log"))

    async def _forward(self, request: web.Request) -> web.Response:
        headers = {"Authorization": request.headers.get("Authorization", "")}
        url = self._backend + request.path_qs
        async with self._http.request(request.method, url, headers=headers, data=await request.read()) as response:
            answer = await response.json()
        for path_end, gate in list(self._gates.items()):
            if request.path.endswith(path_end):
                gate.reached = True
                await gate.opened.wait()
        return web.json_response(answer, status=response.status)


async def _model(request: web.Request) -> web.Response:
    """As the Director it looks up the caller's last words, and as the Talker it has one line."""
    body = await request.json()
    text = IMPROVISED
    if asked := body.get("response_format"):
        said = re.findall(r'^user: (".*")$', body["messages"][-1]["content"], flags=re.MULTILINE)
        verdict = VERDICTS.get(json.loads(said[-1]), {}) if said else {}
        if "reply" in asked["json_schema"]["schema"]["properties"]:
            verdict = verdict | {"reply": IMPROVISED}
        text = json.dumps(verdict)
    if not body.get("stream"):
        message = {"role": "assistant", "content": text}
        return web.json_response({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})
    choices = [{"index": 0, "delta": {"content": word}} for word in re.findall(r"\s*\S+", text)]
    choices.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    events = [json.dumps({"choices": [choice]}) for choice in choices] + ["[DONE]"]
    return web.Response(text="".join(f"data: {event}\n\n" for event in events), content_type="text/event-stream")
