"""A Pipecat bot, and a synthesised caller on the other end of its line."""

import asyncio
import json
import re
import time
import wave
from collections import Counter
from pathlib import Path

import numpy as np
import soxr
from offstage import Client
from offstage.pipecat import OffstageService
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import (
    Frame,
    InputAudioRawFrame,
    LLMRunFrame,
    OutputAudioRawFrame,
    StartFrame,
    TTSTextFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
    UserTurnStoppedMessage,
)
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.whisper.stt import WhisperSTTService
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner
from piper import PiperVoice

import models

RATE = 16000
FRAME = RATE // 50 * 2  # the bytes in 20 ms
AGENT_VOICE, CALLER_VOICE = "en_US-ljspeech-medium", "en_US-john-medium"
MAX_TURNS = 6
PAUSE = 1.5  # the caller answers after this many seconds of quiet
PATIENCE = 40  # or after this many, if the agent has said nothing that needs an answer

# The caller gives the answer of the first pattern that the agent's words match.
WISH = "I'd like a table for two people, tomorrow at seven in the evening."
ANSWERS = [
    (r"charge .* deposit", "Yes, please go ahead."),
    (r"can offer", "Six in the evening, then, please."),
    (r"still there", "Yes, I'm still here."),
    (r"\?|sorry", WISH),
]


class Speech:
    """The speech models, which load before the call begins."""

    def __init__(self, whisper: Path) -> None:
        self.stt = WhisperSTTService(device="cpu", settings=WhisperSTTService.Settings(model=str(whisper)))
        voice = PiperTTSService.Settings(voice=AGENT_VOICE)
        self.tts = PiperTTSService(download_dir=models.voice(AGENT_VOICE), settings=voice)
        self._caller = PiperVoice.load(models.voice(CALLER_VOICE) / f"{CALLER_VOICE}.onnx")

    def caller_audio(self, text: str) -> bytes:
        samples = np.concatenate([chunk.audio_int16_array for chunk in self._caller.synthesize(text)])
        return bytes(soxr.resample(samples, self._caller.config.sample_rate, RATE))


class Line:
    """Records both sides of the call, and prints it as it goes."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._tracks = {"caller": bytearray(), "agent": bytearray()}
        self._caller_stopped = 0.0
        self._sentence_began: float | None = None
        self.agent_stopped = 0.0
        self.unanswered = ""

    def now(self) -> float:
        return time.monotonic() - self._began

    async def play(self, side: str, audio: bytes) -> None:
        """Takes as long as the audio does. It runs a little ahead, so that a late task leaves no gap."""
        track = self._tracks[side]
        track += bytes(max(0, int(self.now() * RATE) * 2 - len(track))) + audio
        await asyncio.sleep(len(track) / 2 / RATE - self.now() - 0.1)

    def show(self, at: float, who: str, text: str) -> None:
        print(f"{at:6.1f}  {who:6}  {text}", flush=True)

    def caller_finished(self) -> None:
        self._caller_stopped = self.now()

    def agent_sounded(self) -> None:
        if self._sentence_began is None or self.now() - self.agent_stopped > 0.5:
            self._sentence_began = self.now()
        self.agent_stopped = self.now()

    def agent_said(self, sentence: str) -> None:
        at, self._sentence_began = self._sentence_began or self.now(), None
        self.unanswered += f" {sentence}"
        wait = f"  [+{at - self._caller_stopped:.1f} s]" if self._caller_stopped else ""
        self.show(at, "agent", sentence.strip() + wait)

    def save(self, path: Path) -> None:
        """The caller is on the left, and the agent on the right."""
        size = max(len(track) for track in self._tracks.values())
        channels = [np.frombuffer(track.ljust(size, b"\0"), np.int16) for track in self._tracks.values()]
        with wave.open(str(path), "wb") as file:
            file.setparams((2, 2, RATE, 0, "NONE", ""))
            file.writeframes(np.column_stack(channels).tobytes())


class Microphone(BaseInputTransport):
    """Sends the caller's audio in real time, and silence when there is none."""

    def __init__(self, line: Line) -> None:
        super().__init__(TransportParams(audio_in_enabled=True))
        self._line = line
        self._audio = bytearray()
        self._sent = asyncio.Event()

    async def start(self, frame: StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def stream(self) -> None:
        while True:
            audio, self._audio = bytes(self._audio[:FRAME]).ljust(FRAME, b"\0"), self._audio[FRAME:]
            await self.push_audio_frame(InputAudioRawFrame(audio, RATE, 1))
            await self._line.play("caller", audio)
            if not self._audio:
                self._sent.set()

    async def say(self, audio: bytes) -> None:
        self._audio += audio
        self._sent.clear()
        await self._sent.wait()


class Earpiece(BaseOutputTransport):
    """Plays the agent's audio in real time. Each sentence's text follows its audio."""

    def __init__(self, line: Line) -> None:
        super().__init__(TransportParams(audio_out_enabled=True))
        self._line = line

    async def start(self, frame: StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame: OutputAudioRawFrame) -> bool:
        self._line.agent_sounded()
        await self._line.play("agent", frame.audio)
        return True

    async def write_transport_frame(self, frame: Frame) -> None:
        if isinstance(frame, TTSTextFrame):
            self._line.agent_said(frame.text)


async def play_caller(line: Line, microphone: Microphone, speech: Speech, lines: list[str]) -> None:
    """Answers the agent until it has had MAX_TURNS turns and a reply to the last."""
    for turn in range(MAX_TURNS + 1):
        while True:
            await asyncio.sleep(0.1)
            answer = next((say for cue, say in ANSWERS if re.search(cue, line.unanswered, re.IGNORECASE)), None)
            if line.now() - line.agent_stopped > (PAUSE if answer else PATIENCE):
                break
        if turn == MAX_TURNS:
            return
        text = lines[turn] if turn < len(lines) else answer or WISH
        audio = await asyncio.to_thread(speech.caller_audio, text)
        line.unanswered = ""
        line.show(line.now(), "caller", text)
        await microphone.say(audio)
        line.caller_finished()


async def hold_call(gateway: str, speech: Speech, lines: list[str], out: Path) -> bool:
    """Holds one call, and reports whether it ended in a booking."""
    line = Line()
    microphone, llm = Microphone(line), OffstageService("booking", url=gateway)
    params = LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    user, assistant = LLMContextAggregatorPair(LLMContext(), user_params=params)
    worker = PipelineWorker(
        Pipeline([microphone, speech.stt, user, llm, speech.tts, Earpiece(line), assistant]),
        params=PipelineParams(audio_in_sample_rate=RATE, audio_out_sample_rate=RATE),
    )
    started = asyncio.Event()

    def heard(_aggregator: object, _strategy: object, turn: UserTurnStoppedMessage) -> None:
        line.show(line.now(), "heard", (turn.content or "").strip())

    async def phone() -> None:
        await started.wait()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(microphone.stream())
            await worker.queue_frames([LLMRunFrame()])
            await play_caller(line, microphone, speech, lines)
            line.show(line.now(), "caller", "(hangs up)")
            await worker.cancel()

    user.add_event_handler("on_user_turn_stopped", heard)
    worker.add_event_handler("on_pipeline_started", lambda *_: started.set())
    runner = WorkerRunner(handle_sigint=True, handle_sigterm=True)
    await runner.add_workers(worker)
    calling = asyncio.create_task(phone())
    try:
        await runner.run()
    finally:
        calling.cancel()
        line.save(out / "call.wav")

    async with Client(url=gateway) as client:
        events = [event async for event in client.events(llm.live.id)]  # until the session closes
        state = await client.state(llm.live.id)
    (out / "events.json").write_text(json.dumps(events, indent=1))
    print("\nPath:", " > ".join(state["path"]))
    print("Slots:", json.dumps({name: slot["value"] for name, slot in state["slots"].items()}))
    for detail, times in Counter(str(e.get("detail")) for e in events if e["type"] == "degraded").items():
        print(f"Degraded ({times}): {detail}")
    print("Outcome:", state["outcome"])
    return state["outcome"] == "booked"
