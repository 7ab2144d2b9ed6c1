"""The live connection of docs/live.md. It keeps the books that resuming needs, and decides nothing about turns."""

import asyncio
import json
import logging
import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import aiohttp

from offstage._errors import OffstageError, error_from
from offstage._gateway import FAILURES, PATIENCE, Gateway, Retry
from offstage.wire import SessionInfo

SILENCE_AFTER = 10.0
APOLOGY = "I'm sorry, something has gone wrong on our side. Please call again."

_PING_EVERY = 6.0
_CLOSE_WITHIN = 5.0

logger = logging.getLogger("offstage")


@dataclass(frozen=True)
class Flush:
    """Speak the words so far: a wait follows."""


@dataclass(frozen=True)
class Hangup:
    """The last words have been played, and the call is over."""


@dataclass(frozen=True)
class Transfer:
    """Put the caller through. `to` is empty if the playbook names no one. `summary` is not for the caller."""

    to: str
    summary: str


class Reply:
    """One reply. Iterate over it for its words and flushes, and then call `played`, or `cut` at any time.

    Keep `heard` up to date as the audio plays, and set `on_cut` to what stops it: a reply is also cut by a final
    transcript, by a key, by the gateway and by closing.
    """

    def __init__(self, report: Callable[["Reply"], None]) -> None:
        self.text = ""
        self.heard = ""
        self.was_cut = False
        self.on_cut: Callable[[], object] | None = None
        self._report = report
        self._mark = ""
        self._pieces = asyncio.Queue[str | Flush | None]()
        self._drained = False
        self._over = asyncio.Event()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str | Flush:
        piece = None if self._drained else await self._pieces.get()
        if piece is None or self.over:
            self._drained = True
            raise StopAsyncIteration
        return piece

    @property
    def over(self) -> bool:
        """Whether it has been played or cut. After that, neither does anything."""
        return self._over.is_set()

    async def wait(self) -> None:
        """Returns when it is over."""
        await self._over.wait()

    def played(self) -> None:
        """Reports that all of its audio has been played."""
        self._finish(cut=False)

    def cut(self) -> None:
        """Reports that the caller got no more than `heard`."""
        if self._finish(cut=True) and self.on_cut:
            self.on_cut()

    def _finish(self, cut: bool) -> bool:
        if self.over:
            return False
        self.was_cut = cut
        self._over.set()
        self._pieces.put_nowait(None)
        self._report(self)
        return True


class Live:
    """One call's live connection. It reconnects and resends by itself, for `patience` seconds in each outage.

    Iterating gives each Reply, each error that the call survives, and last a Hangup or a Transfer. It raises
    OffstageError if the start is refused or the gateway stays away. The methods that report never block.
    After each `silence_after` seconds in which no one speaks, it reports a silence.
    """

    def __init__(
        self,
        playbook: str,
        *,
        id: str | None = None,
        slots: Mapping[str, Any] | None = None,
        session: SessionInfo | None = None,
        url: str | None = None,
        api_key: str | None = None,
        silence_after: float | None = SILENCE_AFTER,
        patience: float = PATIENCE,
    ) -> None:
        self.id = f"call-{uuid.uuid4()}" if id is None else id
        self._gateway = Gateway(url, api_key)
        self._url = self._gateway.url(self.id, "live")
        self._start = {"type": "start", "playbook": playbook, "slots": dict(slots or {}), "session": session or {}}
        json.dumps(self._start)  # fails here, where the mistake is, and not in the connection's task
        self._silence_after = silence_after
        self._retry = Retry(patience)

        self._task: asyncio.Task[None] | None = None
        self._items = asyncio.Queue[Reply | OffstageError | None]()
        self._end: Hangup | Transfer | Exception | None = None
        self._over = False
        self._speaking = False
        self._segments: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._unacked: dict[str, dict[str, Any]] = {}
        self._unplayed: list[Reply] = []
        # These last as long as one connection.
        self._outbox: asyncio.Queue[dict[str, Any]] | None = None
        self._arriving: tuple[str, Reply] | None = None

    async def __aenter__(self) -> Self:
        self.connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def connect(self) -> None:
        """Starts the session or joins it, in the background. A second call does nothing."""
        if not self._task and not self._over:
            self._task = asyncio.create_task(self._run(), name=f"offstage {self.id}")

    async def __aiter__(self) -> AsyncIterator[Reply | OffstageError | Hangup | Transfer]:
        self.connect()
        while item := await self._items.get():
            yield item
        if isinstance(self._end, Exception):
            raise self._end
        if self._end:
            yield self._end

    def speaking(self, speaking: bool) -> None:
        """Reports that the caller's voice has begun or stopped."""
        self._speaking = speaking
        self._send({"type": "speaking", "speaking": speaking})

    def transcript(self, text: str, *, final: bool = True, stable: bool = False, language: str | None = None) -> None:
        """Reports all the words of the caller's turn so far.

        A final one can set off writes, so it must never be a guess at an open turn. `stable` means that the recogniser
        does not expect to change these words, though the turn is not over.
        """
        message = {"type": "transcript", "text": text, "final": final} | ({"language": language} if language else {})
        if final:
            self._speaking = False
            self._segments.clear()
            self.interrupt()
        elif stable:
            message["stable"] = True
        self._send(message, acked=final)

    def segment(self, text: str, *, closed: bool = False, stable: bool = False, language: str | None = None) -> None:
        """Reports an open turn from a recogniser that gives only the words since its last `closed` segment."""
        if not (text := text.strip()):
            return
        self.transcript(" ".join([*self._segments, text]), final=False, stable=stable or closed, language=language)
        if closed:
            self._segments.append(text)

    def keypad(self, digits: str) -> None:
        """Reports a key, which cuts in as words do."""
        self.interrupt()
        self._send({"type": "keypad", "digits": digits}, acked=True)

    def silence(self) -> None:
        self._send({"type": "silence"}, acked=True)

    def interrupt(self) -> None:
        """Cuts whatever has not been played."""
        for reply in list(self._unplayed):
            reply.cut()

    def hangup(self) -> None:
        """Reports that the caller has gone. Nothing is sent after it. `close` waits until it is stored."""
        self.interrupt()
        if self._task:
            self._send({"type": "hangup"}, acked=True)
        self._finish(None)

    async def close(self) -> None:
        """Disconnects, after up to five seconds for what is not yet stored. It is no hang-up."""
        self.interrupt()
        self._finish(None)
        if not (task := self._task):
            return
        try:
            if self._unacked:
                await asyncio.wait([task], timeout=_CLOSE_WITHIN)
        finally:
            task.cancel()
        await asyncio.wait([task])
        if self._unacked and not self._end:
            kinds = ", ".join(message["type"] for message in self._unacked.values())
            logger.warning("call %s was closed before the gateway had stored: %s", self.id, kinds)
        self._unacked.clear()

    def _finish(self, end: Hangup | Transfer | Exception | None) -> None:
        if not self._over:
            self._over, self._end = True, end
            self._items.put_nowait(None)
            self._time_silence()

    def _send(self, message: dict[str, Any], *, acked: bool = False) -> None:
        if self._over:
            return
        if acked:
            # Random, so that a process which joins a call cannot repeat the ids of the one before it.
            message["id"] = uuid.uuid4().hex
            self._unacked[message["id"]] = message
        if self._outbox:
            self._outbox.put_nowait(message)
        self._time_silence()

    def _report(self, reply: Reply) -> None:
        self._unplayed.remove(reply)
        cut = reply.was_cut
        if cut and self._arriving and self._arriving[1] is reply:
            self._send({"type": "interrupt"})
        text = reply.heard.strip() if cut else reply.text
        self._send({"type": "played", "mark": reply._mark, "text": text, "cut": cut}, acked=True)

    def _time_silence(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._silence_after and self._outbox and not (self._over or self._speaking or self._unplayed):
            self._timer = asyncio.get_running_loop().call_later(self._silence_after, self.silence)

    @property
    def _needed(self) -> bool:
        return not self._over or bool(self._unacked)

    async def _run(self) -> None:
        try:
            async with self._gateway.open() as http:
                while self._needed:
                    try:
                        await self._hold(http)
                        return
                    except FAILURES as error:
                        logger.warning("call %s has no connection: %s", self.id, error)
                        await self._retry.after(error)
        except Exception as error:
            self._finish(error)

    async def _hold(self, http: aiohttp.ClientSession) -> None:
        """Holds one connection. It returns only if no other is needed."""
        try:
            socket = await http.ws_connect(self._url, heartbeat=_PING_EVERY)
        except aiohttp.WSServerHandshakeError as error:
            code = {400: "bad_input", 401: "invalid_api_key", 403: "not_local"}.get(error.status, "unreachable")
            raise OffstageError(code, f"{self._url} answered {error.status}", error.status) from None

        outbox = self._outbox = asyncio.Queue()
        outbox.put_nowait(self._start | {"resend": list(self._unacked.values()), "playing": bool(self._unplayed)})
        if self._speaking:
            self.speaking(True)
        writer = asyncio.create_task(_write(socket, outbox))
        began, ready = time.monotonic(), False
        # An error that names no message comes just before a close, which says whether the call survives it.
        reason: OffstageError | None = None
        try:
            while (frame := await socket.receive()).type is aiohttp.WSMsgType.TEXT:
                if reason:
                    self._items.put_nowait(reason)
                    reason = None
                match message := frame.json():
                    case {"type": "ready"}:
                        ready = True
                        self._time_silence()
                    case {"type": "error", "id": str(id)}:
                        self._unacked.pop(id, None)
                        self._items.put_nowait(error_from(message))
                    case {"type": "error"}:
                        reason = error_from(message)
                    case _:
                        self._receive(message)
                if not self._needed:
                    return
        finally:
            self._outbox = None
            self._end_reply()
            self._time_silence()
            writer.cancel()
            await socket.close()

        # Only the gateway's own close frame counts: aiohttp also gives the code 1000 to some lost connections.
        close = frame.data if frame.type is aiohttp.WSMsgType.CLOSE else None
        if close == aiohttp.WSCloseCode.OK:
            self._unacked.clear()
            self._finish(Hangup())
        elif close == aiohttp.WSCloseCode.POLICY_VIOLATION:
            self._finish(reason or OffstageError("bad_input", frame.extra or "the start was refused"))
        else:
            # A gateway that takes the start and then fails every time is one outage.
            if ready and (not reason or time.monotonic() - began > self._retry.patience):
                self._retry.reset()
            raise reason or ConnectionError("the connection was lost")

    def _receive(self, message: dict[str, Any]) -> None:
        reply = self._arriving[1] if self._arriving and self._arriving[0] == message.get("reply") else None
        match message["type"]:
            case "ack":
                self._unacked.pop(message["id"], None)
            case "words" if not self._over:
                reply = reply or self._begin_reply(message["reply"])
                reply._mark = message.get("mark", reply._mark)
                reply.text += message["text"]
                reply._pieces.put_nowait(message["text"])
            case "flush" if reply:
                reply._pieces.put_nowait(Flush())
            case "done" if reply:
                reply._mark = message.get("mark", reply._mark)
                self._end_reply()
            case "stop":
                self.interrupt()
            case "action":
                match action := message["action"]:
                    case {"kind": "transfer"}:
                        self._finish(Transfer(action.get("to", ""), action.get("summary", "")))
                    case {"kind": "hangup"}:
                        self._finish(Hangup())

    def _begin_reply(self, name: str) -> Reply:
        self._end_reply()
        reply = Reply(self._report)
        self._arriving = (name, reply)
        self._unplayed.append(reply)
        self._items.put_nowait(reply)
        self._time_silence()
        return reply

    def _end_reply(self) -> None:
        if self._arriving:
            self._arriving[1]._pieces.put_nowait(None)
            self._arriving = None


async def _write(socket: aiohttp.ClientWebSocketResponse, outbox: asyncio.Queue[dict[str, Any]]) -> None:
    try:
        while True:
            await socket.send_json(await outbox.get())
    except FAILURES:
        pass  # the reader meets the same failure, and what has no ack is resent
