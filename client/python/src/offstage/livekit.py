"""A LiveKit agent whose words come from a playbook."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from livekit import rtc
from livekit.agents import (
    Agent,
    ConversationItemAddedEvent,
    ModelSettings,
    UserInputTranscribedEvent,
    UserStateChangedEvent,
    get_job_context,
    llm,
)

from offstage._errors import OffstageError
from offstage._gateway import PATIENCE, Gateway
from offstage._live import APOLOGY, SILENCE_AFTER, Flush, Hangup, Live, Reply, Transfer, logger
from offstage.wire import SessionInfo

__all__ = ["OffstageAgent"]


class _NoModel(llm.LLM[Any]):
    """Stands where the LLM would. Without one, LiveKit neither records a caller's turn nor takes typed text."""

    @property
    def provider(self) -> str:
        return "offstage"

    def chat(self, **_: Any) -> NoReturn:
        raise RuntimeError("an OffstageAgent has no model of its own to ask")


class OffstageAgent(Agent):
    """Holds one call with a playbook. It starts when the caller is in the room, and hangs up when the agent exits.

    A SIP participant gives the call's id and numbers, which `id` and `session` overrule. A transfer goes by SIP if the
    caller came by SIP, and otherwise to `on_transfer`, which then owns the call. If the call cannot go on, the agent
    emits an error, says `apology` and hangs up. The other arguments are those of Live, or else of Agent.
    """

    def __init__(
        self,
        playbook: str,
        *,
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
        self._no_model = _NoModel()
        super().__init__(instructions="", llm=self._no_model, **kwargs)
        Gateway(url, api_key)  # a bad URL fails here, and not in mid-call
        self._new_live = partial(
            Live, playbook, slots=slots, url=url, api_key=api_key, silence_after=silence_after, patience=patience
        )
        self._call_id = id
        self._info = session or {}
        self._on_transfer = on_transfer
        self._apology = apology
        self._call: asyncio.Task[None] | None = None
        self._caller: rtc.RemoteParticipant | None = None
        self._language: str | None = None
        self._unlisten: list[Callable[[], None]] = []
        self.live: Live | None = None
        """The connection, once the caller is there."""

    async def on_enter(self) -> None:
        self._call = asyncio.create_task(self._hold_call(), name="offstage call")

    async def on_exit(self) -> None:
        while self._unlisten:
            self._unlisten.pop()()
        if self.live:
            self.live.hangup()
        if self._call:
            self._call.cancel()
            await asyncio.wait([self._call])
        if self.live:
            await self.live.close()

    async def llm_node(self, chat_ctx: llm.ChatContext, tools: list[llm.Tool], model_settings: ModelSettings) -> None:
        """Words nothing. LiveKit calls it as soon as it guesses that a turn is over, which is worth passing on."""
        guess = next((item for item in reversed(chat_ctx.messages()) if item.role == "user"), None)
        if self.live and guess and guess.text_content and not self.chat_ctx.get_by_id(guess.id):
            self.live.transcript(guess.text_content, final=False, stable=True, language=self._language)

    async def transfer(self, transfer: Transfer) -> None:
        """Puts the caller through, or raises. Override it to choose differently."""
        job, caller = get_job_context(required=False), self._caller
        if transfer.to and job and caller and caller.kind == rtc.ParticipantKind.PARTICIPANT_KIND_SIP:
            await job.transfer_sip_participant(caller, _sip_target(transfer.to))
            self.session.shutdown()
            job.shutdown("transferred")
        elif self._on_transfer:
            await self._on_transfer(transfer)
        else:
            why = "the caller did not come by SIP" if transfer.to else "the playbook names no destination"
            raise RuntimeError(f"{why}, and there is no on_transfer")

    async def _hold_call(self) -> None:
        try:
            async for item in await self._connect():
                match item:
                    case Reply():
                        await self._play(item)
                    case OffstageError():
                        self._report(item)
                    case Hangup():
                        await self._hang_up()
                    case Transfer():
                        try:
                            # Shielded, since success takes the caller out of the room, which ends this task.
                            await asyncio.shield(self.transfer(item))
                        except Exception as error:
                            raise OffstageError("transfer_failed", str(error)) from error
        except Exception as error:
            self._report(error)
            try:
                if self._apology:
                    await self.session.say(self._apology, allow_interruptions=False)
            finally:
                await self._hang_up()

    async def _connect(self) -> Live:
        try:
            room_io = self.session.room_io
        except RuntimeError:  # the console, or audio of the user's own
            pass
        else:
            await room_io.wait_for_ready()
            self._caller = room_io.linked_participant
            self._listen(room_io.room, "sip_dtmf_received", self._on_key)
        attributes = self._caller.attributes if self._caller else {}
        sip = self._caller and self._caller.kind == rtc.ParticipantKind.PARTICIPANT_KIND_SIP
        # Any other participant may be able to set its own attributes, and so claim a number or another's call.
        call_id, numbers = _phone_call(attributes if sip else {})
        self.live = self._new_live(id=self._call_id or call_id, session=numbers | self._info)
        self._listen(self.session, "user_state_changed", self._on_voice)
        self._listen(self.session, "user_input_transcribed", self._on_words)
        self._listen(self.session, "conversation_item_added", self._on_item)
        return self.live

    def _listen(self, source: rtc.EventEmitter[Any], event: str, handler: Callable[[Any], None]) -> None:
        source.on(event, handler)
        self._unlisten.append(partial(source.off, event, handler))

    def _on_voice(self, event: UserStateChangedEvent) -> None:
        if self.live and "speaking" in (event.old_state, event.new_state):
            self.live.speaking(event.new_state == "speaking")

    def _on_words(self, event: UserInputTranscribedEvent) -> None:
        # Interim even if the recogniser is sure of them: LiveKit has yet to decide that the turn is over.
        self._language = event.language or self._language
        if self.live:
            self.live.segment(event.transcript, closed=event.is_final, language=self._language)

    def _on_item(self, event: ConversationItemAddedEvent) -> None:
        # A caller's message joins the conversation only once its turn is committed.
        item = event.item
        if self.live and item.type == "message" and item.role == "user" and item.text_content:
            self.live.transcript(item.text_content, language=self._language)

    def _on_key(self, key: rtc.SipDTMF) -> None:
        if self.live and self._caller and key.participant and key.participant.identity == self._caller.identity:
            self.live.keypad(key.digit)

    async def _play(self, reply: Reply) -> None:
        # One speech for each run of words, since LiveKit holds a sentence until the next begins or the speech ends.
        async for piece in reply:
            if isinstance(piece, Flush):
                continue
            speech = self.session.say(_until_flush(piece, reply))
            reply.on_cut = partial(speech.interrupt, force=True)
            await speech
            reply.heard += "".join(item.text_content or "" for item in speech.chat_items if item.type == "message")
            if speech.interrupted or speech.exception():
                reply.cut()
        reply.played()

    def _report(self, error: Exception) -> None:
        logger.error("call %s: %s", self.live.id if self.live else self._call_id, error)
        # As recoverable, or LiveKit might close the session before the apology.
        self._no_model.emit(
            "error", llm.LLMError(timestamp=time.time(), label="offstage", error=error, recoverable=True)
        )

    async def _hang_up(self) -> None:
        job = get_job_context(required=False)
        try:
            if job:  # a phone line stays up for as long as its room does
                await asyncio.shield(job.delete_room())
        finally:
            self.session.shutdown()
            if job:
                job.shutdown("the call is over")


async def _until_flush(first: str, reply: Reply) -> AsyncIterator[str]:
    yield first
    async for piece in reply:
        if isinstance(piece, Flush):
            return
        yield piece


def _phone_call(attributes: Mapping[str, str]) -> tuple[str | None, SessionInfo]:
    numbers = SessionInfo()
    if caller := attributes.get("sip.phoneNumber"):
        numbers["caller"] = caller
    if callee := attributes.get("sip.trunkPhoneNumber"):
        numbers["callee"] = callee
    return attributes.get("sip.callID") or None, numbers


def _sip_target(to: str) -> str:
    """LiveKit takes a URI, where a playbook may give a bare number or address."""
    if to.lstrip("<").startswith(("tel:", "sip:", "sips:")):
        return to
    return f"sip:{to}" if "@" in to else "tel:" + to.replace(" ", "")
