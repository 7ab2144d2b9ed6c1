"""A phone on the manual's Pipecat bot."""

import asyncio

import manual
from phone import CALLEE, MIC_RATE, SPEAKER_RATE, Phone, synthesise
from pipecat.audio.dtmf.types import KeypadEntry
from pipecat.audio.vad.vad_analyzer import VADAnalyzer, VADParams
from pipecat.frames import frames
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.runner.types import CallData, RunnerArguments
from pipecat.services.settings import STTSettings, TTSSettings
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TTSService
from pipecat.transcriptions.language import Language
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import BaseTransport, TransportParams
from stack import DEADLINE, until

from offstage.pipecat import OffstageService

PAGE = "platforms/pipecat.md"


class Vad(VADAnalyzer):
    def num_frames_required(self):
        return MIC_RATE // 50

    def voice_confidence(self, buffer):
        return float(any(buffer))


class Stt(STTService):
    def __init__(self):
        super().__init__(settings=STTSettings(model=None, language=None), ttfs_p99_latency=0.3)

    async def run_stt(self, audio):
        yield None


class Tts(TTSService):
    def __init__(self, **options):
        settings = TTSSettings(model=None, voice=None, language=None)
        super().__init__(settings=settings, push_start_frame=True, **{"push_stop_frames": True} | options)

    async def run_tts(self, text, context_id):
        yield frames.TTSAudioRawFrame(synthesise(text), SPEAKER_RATE, 1, context_id=context_id)


class StreamingTts(Tts):
    """Like a provider on a WebSocket: it times its words, and speaks only when it is flushed."""

    def __init__(self, phone):
        super().__init__(push_text_frames=False, push_stop_frames=False)
        self._phone = phone
        self._held = []

    async def run_tts(self, text, context_id):
        self._held += text.split()
        yield None

    async def flush_audio(self, context_id=None):
        words, self._held = self._held, []
        audio = frames.TTSAudioRawFrame(synthesise(" ".join(words)), SPEAKER_RATE, 1, context_id=context_id)
        await self.append_to_audio_context(context_id, audio)
        stall = words.index(self._phone.stall_word) if self._phone.stall_word in words else len(words)
        await self.add_word_timestamps([(w, 0 if i < stall else 3600) for i, w in enumerate(words)], context_id)
        await self.append_to_audio_context(context_id, frames.TTSStoppedFrame(context_id=context_id))
        await self.remove_audio_context(context_id)


class Input(BaseInputTransport):
    def __init__(self, phone, params):
        super().__init__(params)
        self._phone = phone
        self._pump = None

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)
        self._pump = self.create_task(self._listen())

    async def cleanup(self):
        if self._pump:
            await self.cancel_task(self._pump)
        await super().cleanup()

    async def _listen(self):
        async for audio in self._phone.microphone():
            await self.push_audio_frame(frames.InputAudioRawFrame(audio, MIC_RATE, 1))


class Output(BaseOutputTransport):
    def __init__(self, phone, params):
        super().__init__(params)
        self._phone = phone
        self.ready = self.speaking = self._interrupted = False

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)
        self.ready = True

    async def stop(self, frame):
        await super().stop(frame)
        self._phone.hung_up = True

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        match frame:
            case frames.InterruptionFrame():
                self._interrupted, self._phone.stalled = True, False
            case frames.UserStartedSpeakingFrame() | frames.UserStoppedSpeakingFrame():
                self._phone.in_turn = isinstance(frame, frames.UserStartedSpeakingFrame)
            case frames.VADUserStartedSpeakingFrame() | frames.VADUserStoppedSpeakingFrame():
                self._phone.noticed = isinstance(frame, frames.VADUserStartedSpeakingFrame)

    async def push_frame(self, frame, *direction):
        if isinstance(frame, frames.BotStartedSpeakingFrame | frames.BotStoppedSpeakingFrame):
            self.speaking = isinstance(frame, frames.BotStartedSpeakingFrame)
        elif isinstance(frame, frames.TTSTextFrame):
            self._phone.last_timed_word = frame.text
        await super().push_frame(frame, *direction)

    async def write_audio_frame(self, frame):
        if not self._phone.play(frame.audio):
            self._interrupted = False
            await until(lambda: not self._phone.stalled, "for an interruption")
            if not self._interrupted:
                self._phone.play(frame.audio)
        return True


class Transport(BaseTransport):
    def __init__(self, phone):
        super().__init__()
        params = TransportParams(audio_in_enabled=True, audio_out_enabled=True, audio_out_write_timeout_secs=DEADLINE)
        self.phone, self._input, self._output = phone, Input(phone, params), Output(phone, params)
        self._register_event_handler("on_client_connected")
        self._register_event_handler("on_client_disconnected")

    def input(self):
        return self._input

    def output(self):
        return self._output

    async def announce(self, event, data=None):
        await self._call_event_handler(event, data)


class DailyLikeTransport(Transport):
    def __init__(self, phone):
        super().__init__(phone)
        for event in ("answered", "stopped", "error"):
            self._register_event_handler(f"on_dialout_{event}")

    async def sip_call_transfer(self, settings):
        if self.phone.transfer_fails:
            await self.announce("on_dialout_error", {"errorMsg": "busy"})
        else:
            self.phone.transfers.append(settings["toEndPoint"])
            await self.announce("on_dialout_answered", {})


class PipecatPhone(Phone):
    def __init__(self, _exits):
        super().__init__()
        self.runner_args = RunnerArguments(
            call_data=CallData(call_id=self.id, from_number=self.number, to_number=CALLEE)
        )
        self._context = LLMContext()
        self._bot = None
        self.in_turn = False
        self.last_timed_word = None
        self.tts = Tts()

    async def dial(self, playbook="booking", *, sip=True, **options):
        options = {"silence_after": None} | options
        transport = DailyLikeTransport if sip else Transport
        await self.dial_with(lambda _, **given: OffstageService(playbook, **given, **options), transport)

    async def dial_with(self, service, transport=Transport, **names):
        """Starts the bot with another service in the LLM's place, and any other names of the snippet replaced."""

        def watched(*args, **kwargs):
            self._llm = service(*args, **kwargs)
            self._llm.add_event_handler("on_error", lambda _, frame: self.errors.append(frame.exception))
            self.bot = self._llm if isinstance(self._llm, OffstageService) else None
            return self._llm

        bot = manual.run(PAGE, "A bot")
        bot.update(OffstageService=watched, LLMContext=lambda: self._context, **names)
        self._transport, self.stt = transport(self), Stt()
        vad = Vad(params=VADParams(min_volume=0))
        self._bot = asyncio.create_task(bot["run_bot"](self._transport, self.runner_args, self.stt, self.tts, vad))
        await until(lambda: self._transport.output().ready or (self._bot.done() and self._bot.result()), "to start")
        await self._transport.announce("on_client_connected")

    async def recognise(self, text, *, final=True):
        kind = frames.TranscriptionFrame if final else frames.InterimTranscriptionFrame
        await self.stt.push_frame(kind(text, "caller", "", Language.EN))

    def turns(self):
        return [message["content"] for message in self._context.messages if message["role"] == "user"]

    def bot_is_speaking(self):
        return self._transport.output().speaking

    async def types(self, text):
        message = {"role": "user", "content": text}
        await self._llm.pipeline_worker.queue_frame(frames.LLMMessagesAppendFrame([message], run_llm=True))

    async def presses(self, keys):
        for key in keys:
            await self._transport.input().push_frame(frames.InputDTMFFrame(KeypadEntry(key)))

    async def leaves(self):
        if self._bot:
            if not self.hung_up:
                await self._transport.announce("on_client_disconnected")
            await asyncio.wait_for(self._bot, DEADLINE)
