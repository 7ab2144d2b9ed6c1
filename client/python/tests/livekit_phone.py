"""A phone on the manual's LiveKit agent, in a real job whose room and server are fakes."""

import asyncio
import os
import time
from unittest import mock

import manual
from aiohttp import web
from livekit import api, rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, AgentSession, stt, testing, tts, utils, vad
from livekit.agents.voice import io
from livekit.rtc._proto import participant_pb2
from phone import CALLEE, MIC_RATE, SPEAKER_RATE, Phone, synthesise
from stack import serve, until

from offstage.livekit import OffstageAgent

PAGE = "platforms/livekit.md"


class Vad(vad.VAD):
    def __init__(self):
        super().__init__(capabilities=vad.VADCapabilities(update_interval=0.02))

    def stream(self):
        return VadStream(self)


class VadStream(vad.VADStream):
    async def _main_task(self):
        speaking, speech, silence = False, 0.0, 0.0

        def emit(kind):
            event = vad.VADEvent(kind, 0, time.time(), speech, silence, speaking=speaking)
            event.raw_accumulated_speech, event.raw_accumulated_silence = 0 if silence else speech, silence
            self._event_ch.send_nowait(event)

        async for frame in self._input_ch:
            if not isinstance(frame, rtc.AudioFrame):
                continue
            voiced = any(frame.data)
            speech, silence = (speech + frame.duration, 0.0) if voiced else (speech, silence + frame.duration)
            emit(vad.VADEventType.INFERENCE_DONE)
            if voiced and not speaking:
                speaking = True
                emit(vad.VADEventType.START_OF_SPEECH)
            elif speaking and silence >= 0.25:
                speaking = False
                emit(vad.VADEventType.END_OF_SPEECH)
                speech = 0.0


class Stt(stt.STT):
    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))
        self.results = asyncio.Queue()

    async def _recognize_impl(self, *args, **kwargs):
        raise NotImplementedError

    def stream(self, *, conn_options=DEFAULT_API_CONNECT_OPTIONS, **_):
        return SttStream(stt=self, conn_options=conn_options)


class SttStream(stt.RecognizeStream):
    async def _run(self):
        async for _ in self._input_ch:
            while not self._stt.results.empty():
                self._event_ch.send_nowait(self._stt.results.get_nowait())


class Tts(tts.TTS):
    def __init__(self):
        super().__init__(capabilities=tts.TTSCapabilities(streaming=False), sample_rate=SPEAKER_RATE, num_channels=1)

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return TtsStream(tts=self, input_text=text, conn_options=conn_options)


class TtsStream(tts.ChunkedStream):
    async def _run(self, emitter):
        emitter.initialize(request_id="r", sample_rate=SPEAKER_RATE, num_channels=1, mime_type="audio/pcm")
        emitter.push(synthesise(self.input_text))


class Microphone(io.AudioInput):
    def __init__(self, phone):
        super().__init__(label="microphone")
        self._audio = phone.microphone()

    async def __anext__(self):
        audio = await anext(self._audio)
        return rtc.AudioFrame(audio, MIC_RATE, 1, len(audio) // 2)


class Speaker(io.AudioOutput):
    """Plays at once, unless it is paused or has stalled. Like a room's output, it says which words it got through."""

    def __init__(self, phone):
        super().__init__(label="speaker", capabilities=io.AudioOutputCapabilities(pause=True))
        self._phone = phone
        self._waiting = []
        self._began = None
        self._position = 0.0
        self._paused = self._flushed = False

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if self._began is None:
            self._began, self._position, self._flushed = len(self._phone.heard), 0.0, False
        self._waiting.append(frame)
        self._play()

    def flush(self):
        super().flush()
        self._flushed = True
        self._play()

    def clear_buffer(self):
        self._waiting, self._phone.stalled = [], False
        self._finish(interrupted=True)

    def pause(self):
        self._paused, self._phone.stalled = True, False

    def resume(self):
        self._paused = False
        self._play()

    def _play(self):
        while self._waiting and not self._paused and not self._phone.stalled:
            if not self._position:
                self.on_playback_started(created_at=time.time())
            self._position += self._waiting[0].duration
            if self._phone.play(bytes(self._waiting[0].data)):
                self._waiting.pop(0)
        if self._flushed and not self._waiting:
            self._finish(interrupted=False)

    def _finish(self, interrupted):
        if self._began is not None:
            words, self._began = self._phone.heard[self._began :].strip(), None
            self.on_playback_finished(
                playback_position=self._position,
                interrupted=interrupted,
                synchronized_transcript=words if interrupted else None,
            )


class Room(rtc.Room):
    name = "a-room"
    local_participant = mock.Mock(identity="agent", sid="PA_a", kind=0, attributes={}, set_attributes=mock.AsyncMock())

    def isconnected(self):
        return True


def participant(identity, kind, attributes):
    owned = participant_pb2.OwnedParticipant()
    owned.info.MergeFrom(participant_pb2.ParticipantInfo(identity=identity, kind=kind, attributes=attributes))
    return rtc.RemoteParticipant(owned)


class LiveKitPhone(Phone):
    def __init__(self, exits):
        super().__init__()
        self._exits = exits
        self.room = Room()
        self.session = self._job = None
        self.guesses = 0
        self.shutdowns = []

    async def dial(self, playbook="booking", *, sip=True, **options):
        options = {"silence_after": None} | ({} if sip else {"id": self.id}) | options
        self.bot = OffstageAgent(playbook, **options)
        await self.dial_with("An agent", sip=sip, OffstageAgent=lambda _: self.bot)

    async def dial_with(self, heading, *, sip=True, **names):
        """Runs a snippet's entrypoint, with some of its names replaced."""
        server = await serve(self._server, self._exits)
        settings = {"LIVEKIT_URL": server, "LIVEKIT_API_KEY": "key", "LIVEKIT_API_SECRET": "s" * 32}
        self._exits.enter_context(mock.patch.dict(os.environ, settings))
        self._stt = Stt()
        agent = manual.run(PAGE, heading, stt=self._stt, tts=Tts(), vad=Vad())
        agent.update(AgentSession=self.new_session, **names)
        self._job = asyncio.create_task(self._run_job(agent["entrypoint"]))
        await until(lambda: self._job.done() or (self.session and self.session.agent_state != "initializing"))
        if self._job.done():
            self._job.result()

        # The caller joins after the agent, as in an outbound call.
        kind = rtc.ParticipantKind.PARTICIPANT_KIND_SIP if sip else rtc.ParticipantKind.PARTICIPANT_KIND_STANDARD
        attributes = {"sip.callID": self.id, "sip.phoneNumber": self.number, "sip.trunkPhoneNumber": CALLEE}
        self._caller = self.room._remote_participants["caller"] = participant("caller", kind, attributes)
        self.room.emit("participant_connected", self._caller)

    async def _run_job(self, entrypoint):
        async with utils.http_context.open():
            with testing.fake_job_context(room=self.room, job_id=self.id) as job:
                job._info.fake_job = False  # or it skips its calls to the server
                job._on_shutdown = self.shutdowns.append
                await entrypoint(job)
                await self._ended.wait()

    def new_session(self, **options):
        session = self.session = AgentSession(**options)
        session.input.audio, session.output.audio = Microphone(self), Speaker(self)
        session.output.transcription = mock.Mock(spec=io.TextOutput, next_in_chain=None)
        self._ended = asyncio.Event()
        session.on("close", lambda _: self._ended.set())
        session.on("error", lambda event: self.errors.append(event.error.error))
        session.on("user_state_changed", lambda event: setattr(self, "noticed", event.new_state == "speaking"))
        session.on("speech_created", self._count_guess)
        return session

    def _count_guess(self, event):
        self.guesses += event.source == "generate_reply" and self.voiced

    async def _server(self, request):
        if request.path.endswith("/DeleteRoom"):
            assert api.DeleteRoomRequest.FromString(await request.read()).room == self.room.name
        elif self.transfer_fails:
            return web.json_response({"code": "permission_denied", "msg": "busy"}, status=403)
        else:
            asked = api.TransferSIPParticipantRequest.FromString(await request.read())
            assert (asked.room_name, asked.participant_identity) == (self.room.name, "caller")
            scheme, _, number = asked.transfer_to.partition(":")
            assert scheme == "tel"
            self.transfers.append(number)
        self.hung_up = True
        self._disconnect()
        return web.Response(content_type="application/protobuf")

    def _disconnect(self):
        if self.room._remote_participants.pop("caller", None):
            self._caller._info.disconnect_reason = rtc.DisconnectReason.CLIENT_INITIATED
            self.room.emit("participant_disconnected", self._caller)

    async def recognise(self, text, *, final=True):
        kind = stt.SpeechEventType.FINAL_TRANSCRIPT if final else stt.SpeechEventType.INTERIM_TRANSCRIPT
        words = stt.SpeechData(language="en", text=text, confidence=1)
        self._stt.results.put_nowait(stt.SpeechEvent(kind, alternatives=[words]))
        await until(self._stt.results.empty, "for the recogniser")

    def turns(self):
        return [item.text_content for item in self.session.history.messages() if item.role == "user"]

    def bot_is_speaking(self):
        return self.session.agent_state == "speaking"

    def plays_on(self):
        super().plays_on()
        self.session.output.audio.resume()

    async def types(self, text):
        self.session.generate_reply(user_input=text)

    async def presses(self, keys, who=None):
        for key in keys:
            self.room.emit("sip_dtmf_received", rtc.SipDTMF(0, key, who or self._caller))

    async def leaves(self):
        if self._job:
            self._disconnect()
            await until(self._job.done, "for the job to end")
            self._job.result()
