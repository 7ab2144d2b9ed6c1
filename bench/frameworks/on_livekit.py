"""The two LiveKit agents: one with function tools, and one with offstage."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, NoReturn

from livekit import rtc
from livekit.agents import (
    DEFAULT_API_CONNECT_OPTIONS,
    Agent,
    AgentSession,
    APIConnectOptions,
    ConversationItemAddedEvent,
    LanguageCode,
    RunContext,
    function_tool,
    inference,
    llm,
    stt,
    tts,
    vad,
)
from livekit.agents.voice import io
from livekit.plugins import openai
from offstage.livekit import OffstageAgent

from call import SPEAKER_RATE, Call, Phone, Step

MIC_RATE, FRAME = 16000, 0.05
# That of LiveKit's own voice detector.
MIN_SILENCE = 0.25


class Caller(io.AudioInput):
    """Is the microphone, and tells the voice detector and the recogniser what they would find in its audio."""

    greet: Callable[[], Awaitable[None]]

    def __init__(self) -> None:
        super().__init__(label="caller")
        self.voices = asyncio.Queue[bool]()
        self.words = asyncio.Queue[stt.SpeechEvent]()

    async def __anext__(self) -> rtc.AudioFrame:
        await asyncio.sleep(FRAME)
        return rtc.AudioFrame.create(MIC_RATE, 1, int(MIC_RATE * FRAME))

    async def voice(self, on: bool) -> None:
        self.voices.put_nowait(on)

    async def interim(self, text: str) -> None:
        self._recognise(stt.SpeechEventType.INTERIM_TRANSCRIPT, text)

    async def predicted(self, text: str) -> None:
        self._recognise(stt.SpeechEventType.PREFLIGHT_TRANSCRIPT, text)

    async def final(self, text: str) -> None:
        self._recognise(stt.SpeechEventType.FINAL_TRANSCRIPT, text)

    def _recognise(self, kind: stt.SpeechEventType, text: str) -> None:
        words = stt.SpeechData(language=LanguageCode("en"), text=text, confidence=1)
        self.words.put_nowait(stt.SpeechEvent(kind, alternatives=[words]))


class Detector(vad.VAD):
    def __init__(self, caller: Caller) -> None:
        super().__init__(capabilities=vad.VADCapabilities(update_interval=FRAME))
        self.caller = caller

    def stream(self) -> vad.VADStream:
        caller = self.caller

        class Stream(vad.VADStream):
            async def _main_task(self) -> None:
                while await caller.voices.get():
                    began = time.time()
                    self._emit(vad.VADEventType.START_OF_SPEECH, 0, 0)
                    await caller.voices.get()
                    speech = time.time() - began
                    self._emit(vad.VADEventType.INFERENCE_DONE, speech, 0)
                    await asyncio.sleep(MIN_SILENCE)
                    self._emit(vad.VADEventType.INFERENCE_DONE, speech, MIN_SILENCE)
                    self._emit(vad.VADEventType.END_OF_SPEECH, speech, MIN_SILENCE)

            def _emit(self, kind: vad.VADEventType, speech: float, silence: float) -> None:
                event = vad.VADEvent(kind, 0, time.time(), speech, silence)
                event.speaking = kind != vad.VADEventType.END_OF_SPEECH
                event.raw_accumulated_speech, event.raw_accumulated_silence = 0 if silence else speech, silence
                self._event_ch.send_nowait(event)

        return Stream(self)


class Recogniser(stt.STT[None]):
    def __init__(self, caller: Caller) -> None:
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))
        self.caller = caller

    async def _recognize_impl(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError

    def stream(self, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS, **_: Any) -> stt.RecognizeStream:
        caller = self.caller

        class Stream(stt.RecognizeStream):
            async def _run(self) -> None:
                while True:
                    self._event_ch.send_nowait(await caller.words.get())

        return Stream(stt=self, conn_options=conn_options)


class Synthesiser(tts.TTS[None]):
    """Takes text as it comes, and does not wait for a sentence."""

    def __init__(self, call: Call) -> None:
        super().__init__(capabilities=tts.TTSCapabilities(streaming=True), sample_rate=SPEAKER_RATE, num_channels=1)
        self.call = call

    def synthesize(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError

    def stream(self, *, conn_options: APIConnectOptions = DEFAULT_API_CONNECT_OPTIONS) -> tts.SynthesizeStream:
        call = self.call

        class Stream(tts.SynthesizeStream):
            async def _run(self, output_emitter: tts.AudioEmitter) -> None:
                output_emitter.initialize(
                    request_id="r", sample_rate=SPEAKER_RATE, num_channels=1, mime_type="audio/pcm", stream=True
                )
                output_emitter.start_segment(segment_id="s")
                async for text in self._input_ch:
                    if isinstance(text, str):
                        output_emitter.push(call.synthesise(text))

        return Stream(tts=self, conn_options=conn_options)


class Speaker(io.AudioOutput):
    def __init__(self) -> None:
        super().__init__(label="speaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self._began = self._length = 0.0

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        await super().capture_frame(frame)
        if not self._length:
            self._began = time.time()
            self.on_playback_started(created_at=self._began)
        self._length += frame.duration

    def flush(self) -> None:
        super().flush()
        asyncio.get_running_loop().call_later(self._began + self._length - time.time(), self._finish, False)

    def clear_buffer(self) -> None:
        self._finish(True)

    def _finish(self, interrupted: bool) -> None:
        length, self._length = self._length, 0.0
        if length:
            self.on_playback_finished(playback_position=length, interrupted=interrupted)


@asynccontextmanager
async def bot(call: Call, agent: Agent) -> AsyncIterator[Phone]:
    caller = Caller()
    # The default detector and its delays, but there is no speech for it to judge, so it takes every pause for an end.
    turns = inference.TurnDetector(version="v1-mini", unlikely_threshold=0)
    session = AgentSession[None](
        vad=Detector(caller),
        stt=Recogniser(caller),
        tts=Synthesiser(call),
        turn_handling={"turn_detection": turns, "interruption": {"mode": "vad"}},
        aec_warmup_duration=None,
    )
    session.input.audio, session.output.audio = caller, Speaker()

    @session.on("conversation_item_added")
    def note_turn(event: ConversationItemAddedEvent) -> None:
        if event.item.type == "message" and event.item.role == "user":
            call.note("turn ended")

    caller.greet = lambda: session.start(agent, record=False)
    try:
        yield caller
    finally:
        await session.aclose()


@asynccontextmanager
async def with_tools(call: Call) -> AsyncIterator[Phone]:
    """Has one agent, with a function tool for each step."""
    script = call.plan.script

    def tool(step: Step, line: str) -> llm.Tool:
        async def work(raw_arguments: dict[str, object], context: RunContext[None]) -> dict[str, Any] | None:
            result = await call.do(step)
            if not call.plan.fixed:
                return result
            context.session.say(line)
            return None  # which asks the model for no reply

        parameters = {"type": "object", "properties": step.properties, "required": list(step.properties)}
        return function_tool(
            work, raw_schema={"name": step.function, "description": step.when, "parameters": parameters}
        )

    class Assistant(Agent):
        async def on_enter(self) -> None:
            self.session.say(script.greeting)

    async with openai.LLM(model=call.plan.id, base_url=call.model_url, api_key="none") as model:
        tools: list[llm.Tool | llm.Toolset] = [tool(turn.step, turn.reply) for turn in script.turns if turn.step]
        async with bot(call, Assistant(instructions=call.plan.instructions, llm=model, tools=tools)) as phone:
            yield phone


@asynccontextmanager
async def with_offstage(call: Call) -> AsyncIterator[Phone]:
    async with bot(call, OffstageAgent(call.plan.id, id=call.plan.id, url=call.gateway)) as phone:
        yield phone
