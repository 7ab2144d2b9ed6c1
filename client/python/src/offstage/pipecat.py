"""A Pipecat service that takes the LLM's place in a pipeline."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from pipecat.frames.frames import (
    CancelFrame,
    ControlFrame,
    EagerTranscriptionFrame,
    EndFrame,
    EndWorkerFrame,
    Frame,
    InputDTMFFrame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    LLMContextFrame,
    LLMContextUserTurnFrame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
    TranscriptionFrame,
    TTSSpeakFrame,
    TTSTextFrame,
    UserMuteStartedFrame,
    UserMuteStoppedFrame,
    UserStartedSpeakingFrame,
    UserStoppedSpeakingFrame,
    VADUserStartedSpeakingFrame,
    VADUserStoppedSpeakingFrame,
)
from pipecat.observers.base_observer import BaseObserver, FramePushed
from pipecat.processors.aggregators.llm_response_universal import LLMUserAggregator
from pipecat.processors.frame_processor import FrameDirection, FrameProcessorSetup
from pipecat.runner.types import RunnerArguments
from pipecat.services.llm_service import LLMService
from pipecat.services.settings import LLMSettings
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import BaseTransport

from offstage._errors import OffstageError
from offstage._gateway import PATIENCE
from offstage._live import APOLOGY, SILENCE_AFTER, Flush, Hangup, Live, Reply, Transfer
from offstage.wire import SessionInfo

__all__ = ["OffstageService"]


@dataclass
class _Edge(ControlFrame):
    """Travels in order with a reply's audio, so that the output transport shows where playing has got to."""

    reply: Reply
    last: bool


class _Listener(BaseObserver):
    """Sees what never reaches the service: what leaves the output transport, and the recogniser's words."""

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live
        self._playing: Reply | None = None
        self._muted = False
        self.language: str | None = None
        self.ended_by = 0
        """The id of the frame that ended the last turn. An observer runs behind, and ids only grow."""

    async def on_push_frame(self, data: FramePushed) -> None:
        frame = data.frame
        if isinstance(frame, CancelFrame):
            # On its way to the service, it makes the user aggregator let go of a turn that the caller never finished.
            self._live.hangup()
        elif isinstance(frame, UserMuteStartedFrame | UserMuteStoppedFrame):
            if data.first_push:
                self._muted = isinstance(frame, UserMuteStartedFrame)
        elif isinstance(frame, TranscriptionFrame | InterimTranscriptionFrame | EagerTranscriptionFrame):
            self.language = frame.language or self.language
            if isinstance(data.destination, LLMUserAggregator) and frame.id > self.ended_by and not self._muted:
                closed, stable = isinstance(frame, TranscriptionFrame), isinstance(frame, EagerTranscriptionFrame)
                self._live.segment(frame.text, closed=closed, stable=stable, language=self.language)
        elif not isinstance(data.source, BaseOutputTransport):
            return
        elif isinstance(frame, _Edge):
            self._playing = None if frame.last else frame.reply
            if frame.last:
                frame.reply.played()
        elif isinstance(frame, TTSTextFrame) and self._playing:
            self._playing.heard += (frame.raw_text or frame.text) + ("" if frame.includes_inter_frame_spaces else " ")


class OffstageService(LLMService[Any]):
    """Holds one call with a playbook. The first LLMRunFrame starts it, and the pipeline's end hangs up.

    `runner_args` gives a phone call's id and numbers, which `id` and `session` overrule. A transfer goes by SIP if
    `transport` is Daily's, and otherwise to `on_transfer`, which then owns the call. If the call cannot go on, the
    service pushes an error, says `apology` and ends the pipeline. The other arguments are those of Live.
    """

    def __init__(
        self,
        playbook: str,
        *,
        runner_args: RunnerArguments | None = None,
        transport: BaseTransport | None = None,
        on_transfer: Callable[[Transfer], Awaitable[object]] | None = None,
        apology: str = APOLOGY,
        id: str | None = None,
        slots: Mapping[str, Any] | None = None,
        session: SessionInfo | None = None,
        url: str | None = None,
        api_key: str | None = None,
        silence_after: float | None = SILENCE_AFTER,
        patience: float = PATIENCE,
        **kwargs: Any,
    ) -> None:
        # Pipecat wants every setting given, and none of them applies.
        settings: dict[str, Any] = {field.name: None for field in fields(LLMSettings) if field.name != "extra"}
        settings["model"] = playbook
        super().__init__(settings=LLMSettings(**settings), **kwargs)
        call_id, numbers = _phone_call(runner_args)
        self.live = Live(
            playbook,
            id=id or call_id,
            slots=slots,
            session=numbers | (session or {}),
            url=url,
            api_key=api_key,
            silence_after=silence_after,
            patience=patience,
        )
        self._listener = _Listener(self.live)
        self._transport = transport
        self._on_transfer = on_transfer
        self._apology = apology
        self._call: asyncio.Task[None] | None = None
        self._quiet = asyncio.Event()
        self._quiet.set()
        self._last_turn: str | None = None
        self._last_message: object = None
        self._sounding = False

    async def setup(self, setup: FrameProcessorSetup) -> None:  # type: ignore[override]
        await super().setup(setup)
        self.pipeline_worker.add_observer(self._listener)

    async def cleanup(self) -> None:
        await self._leave()
        await self.live.close()
        await super().cleanup()  # type: ignore[no-untyped-call]

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        match frame:
            case LLMContextFrame():
                if not frame.speculation:
                    self._on_context(frame)
                return
            case LLMContextUserTurnFrame(speculation=False):
                self._last_turn, self._listener.ended_by = frame.text, frame.id
                self._on_turn(frame.text)
            case UserStartedSpeakingFrame():
                self._quiet.clear()
                self.live.speaking(True)
            case UserStoppedSpeakingFrame():
                self._quiet.set()
                self.live.speaking(False)
            case VADUserStartedSpeakingFrame() | VADUserStoppedSpeakingFrame():
                self.live.speaking(isinstance(frame, VADUserStartedSpeakingFrame))
            case InterruptionFrame() if self._sounding:
                self._sounding = False
                self.live.interrupt()
            case InputDTMFFrame():
                self.live.keypad(frame.button.value)
            case EndFrame() | CancelFrame():
                await self._leave()
        await self.push_frame(frame, direction)

    async def transfer(self, transfer: Transfer) -> None:
        """Puts the caller through, or raises. Override it to choose differently."""
        daily: Any = self._transport  # known by its method, since Daily's SDK may not be installed
        if transfer.to and hasattr(daily, "sip_call_transfer"):
            await _transfer_by_daily(daily, transfer.to)
            await self.push_frame(EndWorkerFrame(reason="transferred"))
        elif self._on_transfer:
            # Shielded, since success may drop the line, which cancels the pipeline.
            await asyncio.shield(self._on_transfer(transfer))
        else:
            why = "this transport has no SIP transfer" if transfer.to else "the playbook names no destination"
            raise RuntimeError(f"{why}, and there is no on_transfer")

    def _begin(self) -> None:
        self.live.connect()
        self._call = self._call or self.create_task(self._hold_call())

    async def _leave(self) -> None:
        self._sounding = False
        self.live.hangup()
        if self._call:
            await self.cancel_task(self._call)

    def _on_turn(self, text: str) -> None:
        self._begin()
        self.live.transcript(text, language=self._listener.language)
        self._quiet.set()

    def _on_context(self, frame: LLMContextFrame) -> None:
        """Finds typed words, which come with no turn frame. The first context is the bot's own cue to greet."""
        message = next(reversed(frame.context.messages), None)
        known, self._last_message = message is self._last_message, message
        spoken, self._last_turn = self._last_turn, None
        match message:
            case {"role": "user", "content": str(text)} if self._call and not known:
                if not (spoken and text.endswith(spoken)):
                    self._on_turn(text)
        self._begin()

    async def _hold_call(self) -> None:
        try:
            async for item in self.live:
                match item:
                    case Reply():
                        await self._play(item)
                    case OffstageError():
                        await self.push_error(str(item), exception=item)
                    case Hangup():
                        await self.push_frame(EndWorkerFrame(reason="the playbook hung up"))
                    case Transfer():
                        try:
                            await self.transfer(item)
                        except Exception as error:
                            raise OffstageError("transfer_failed", str(error)) from error
        except Exception as error:
            await self.push_error(str(error), exception=error)
            if self._apology:
                await self.push_frame(TTSSpeakFrame(self._apology))
            await self.push_frame(EndWorkerFrame(reason=str(error)))

    async def _play(self, reply: Reply) -> None:
        # Pipecat interrupts only as a turn begins, so audio that started later would play over the caller.
        await self._quiet.wait()
        if reply.over:
            return
        self._sounding = True
        await self.push_frame(_Edge(reply, last=False))
        opened = False
        async for piece in reply:
            if isinstance(piece, Flush):
                # Ending the response is what makes every TTS service, and its provider, speak what it holds.
                if opened:
                    await self.push_frame(LLMFullResponseEndFrame())
                opened = False
                continue
            if not opened:
                await self.push_frame(LLMFullResponseStartFrame())
            opened = True
            await self.push_frame(LLMTextFrame(piece))
        if not reply.over:
            if opened:
                await self.push_frame(LLMFullResponseEndFrame())
            await self.push_frame(_Edge(reply, last=True))
            await reply.wait()
        stop, self._sounding = self._sounding and reply.was_cut, False
        if stop:  # cut by a key or by the gateway, and not by Pipecat
            await self.push_frame(InterruptionFrame())


def _phone_call(args: RunnerArguments | None) -> tuple[str | None, SessionInfo]:
    call_id = caller = callee = None
    if args and (data := args.call_data):
        call_id, caller, callee = data.call_id, data.from_number, data.to_number
    elif args and isinstance(args.body, dict) and isinstance(dialin := args.body.get("dialin_settings"), dict):
        call_id, caller, callee = dialin.get("call_id"), dialin.get("From"), dialin.get("To")
    numbers = SessionInfo()
    if caller:
        numbers["caller"] = caller
    if callee:
        numbers["callee"] = callee
    return call_id or None, numbers


async def _transfer_by_daily(daily: Any, to: str) -> None:
    """Returns once the other party has answered."""
    outcomes = asyncio.Queue[str | None]()
    daily.add_event_handler("on_dialout_answered", lambda *_: outcomes.put_nowait(None))
    daily.add_event_handler("on_dialout_stopped", lambda *_: outcomes.put_nowait("no one answered"))
    daily.add_event_handler("on_dialout_error", lambda _, data: outcomes.put_nowait(str(data)))
    if failure := await daily.sip_call_transfer({"toEndPoint": to}) or await outcomes.get():
        raise RuntimeError(failure)
