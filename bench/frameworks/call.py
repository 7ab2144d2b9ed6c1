"""One call of a script, as `offstage bench --serve` hands it out, and the caller who makes it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, Literal, Protocol

import aiohttp
from pydantic import BaseModel

SPEAKER_RATE = 24000
# Seconds from the end of a reply to the caller's next word, and that a reply may take.
BREATH, PATIENCE = 0.8, 15


class Parameter(BaseModel):
    name: str
    type: str
    description: str


class Request(BaseModel):
    method: str
    path: str


class Step(BaseModel):
    task: str
    function: str
    when: str
    parameters: list[Parameter] = []
    requests: list[Request] = []

    @property
    def properties(self) -> dict[str, Any]:
        return {p.name: {"type": p.type, "description": p.description} for p in self.parameters}


class Sound(BaseModel):
    at: float
    kind: Literal["interim", "last sound", "end predicted", "final"]
    text: str


class Turn(BaseModel):
    step: Step | None
    reply: str
    speech: list[Sound]


class Script(BaseModel):
    persona: str
    greeting: str
    turns: list[Turn]
    last_task: str


class Plan(BaseModel):
    """The id is also the name of the call's model, and of its playbook."""

    id: str
    fixed: bool
    backend: str
    script: Script
    instructions: str


class Phone(Protocol):
    """The caller's end of a bot: their voice, and a recogniser that predicts the end of a turn."""

    greet: Callable[[], Awaitable[None]]

    async def voice(self, on: bool) -> None: ...
    async def interim(self, text: str) -> None: ...
    async def predicted(self, text: str) -> None: ...
    async def final(self, text: str) -> None: ...


class Call:
    def __init__(self, plan: Plan, http: aiohttp.ClientSession, stage: str, gateway: str) -> None:
        self.plan, self.gateway, self.model_url = plan, gateway, f"{stage}/v1"
        self.events: list[dict[str, object]] = []
        self._http = http
        self._expected = _squeezed(plan.script.greeting)
        self._said = ""
        self._replied = asyncio.Event()

    def note(self, kind: str, text: str = "") -> None:
        self.events.append({"at": time.time(), "kind": kind, "text": text})

    def synthesise(self, text: str) -> bytes:
        """Notes the text. A filler's audio lasts as long as it would; the reply's is cut short, to save time."""
        self.note("said", text)
        self._said += _squeezed(text)
        if self._expected in self._said:
            self._replied.set()
        seconds = 0.02 if _squeezed(text) in self._expected else 0.3 * len(text.split())
        return bytes(2 * int(SPEAKER_RATE * seconds))

    async def do(self, step: Step) -> dict[str, Any]:
        """Is the body of a step's function."""
        result: dict[str, Any] = {"status": "done"}
        for request in step.requests:
            async with self._http.request(request.method, self.plan.backend + request.path) as response:
                result |= await response.json()
        return result

    async def make(self, phone: Phone) -> None:
        await phone.greet()
        await self._listen()
        for turn in self.plan.script.turns:
            self._expected, self._said = _squeezed(turn.reply), ""
            self._replied.clear()
            await self._speak(phone, turn.speech)
            await self._listen()

    async def _listen(self) -> None:
        try:
            await asyncio.wait_for(self._replied.wait(), PATIENCE)
        except TimeoutError:
            raise RuntimeError(f"the caller did not hear {self._expected!r}: {self.events}") from None
        await asyncio.sleep(BREATH)

    async def _speak(self, phone: Phone, speech: list[Sound]) -> None:
        began = time.monotonic()
        self.note("caller speaks")
        await phone.voice(True)
        for sound in speech:
            await asyncio.sleep(began + sound.at - time.monotonic())
            self.note(sound.kind, sound.text)
            match sound.kind:
                case "last sound":
                    await phone.voice(False)
                case "interim":
                    await phone.interim(sound.text)
                case "end predicted":
                    await phone.predicted(sound.text)
                case "final":
                    await phone.final(sound.text)


Bot = Callable[[Call], AbstractAsyncContextManager[Phone]]


def _squeezed(text: str) -> str:
    return "".join(text.split())
