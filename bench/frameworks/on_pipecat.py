"""The two Pipecat bots: one with Flows, and one with offstage in the LLM's place."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from offstage.pipecat import OffstageService
from pipecat.flows import FlowManager, FlowsFunctionSchema, NodeConfig
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.services.llm_service import LLMService
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.settings import STTSettings, TTSSettings
from pipecat.services.stt_service import STTService
from pipecat.services.tts_service import TextAggregationMode, TTSService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.eager_end_of_turn_mixin import EagerEndOfTurnSTTServiceMixin
from pipecat.workers.runner import WorkerRunner

from call import SPEAKER_RATE, Call, Phone, Turn

Greet = Callable[[PipelineWorker, LLMContextAggregatorPair], Awaitable[None]]


class Recogniser(EagerEndOfTurnSTTServiceMixin, STTService):
    """Ends turns itself, as Pipecat's speculation requires, and so recommends the eager strategies."""

    greet: Callable[[], Awaitable[None]]

    def __init__(self) -> None:
        super().__init__(settings=STTSettings(model=None, language=None), enable_eager_end_of_turn=True)

    @property
    def supports_ttfs(self) -> bool:
        return False

    def service_metadata_frame(self) -> frames.STTMetadataFrame:
        frame = super().service_metadata_frame()
        frame.user_turn_strategies = self.recommended_user_turn_strategies(enable_interruptions=True)
        return frame

    async def run_stt(self, audio: bytes) -> AsyncGenerator[None]:
        yield None

    async def voice(self, on: bool) -> None:
        if on:
            await self.broadcast_frame(frames.ProposedUserStartedSpeakingFrame)

    async def interim(self, text: str) -> None:
        await self.push_frame(frames.InterimTranscriptionFrame(text, "caller", ""))

    async def predicted(self, text: str) -> None:
        await self._push_eager_end_of_turn(text, user_id="caller")

    async def final(self, text: str) -> None:
        self._clear_eager_end_of_turn()  # type: ignore[no-untyped-call]
        await self.push_frame(frames.TranscriptionFrame(text, "caller", "", finalized=True))
        await self.broadcast_frame(frames.ProposedUserStoppedSpeakingFrame)


class Synthesiser(TTSService):
    """Takes text as it comes, and does not wait for a sentence."""

    def __init__(self, call: Call) -> None:
        super().__init__(
            settings=TTSSettings(model=None, voice=None, language=None),
            text_aggregation_mode=TextAggregationMode.TOKEN,
            push_start_frame=True,
            push_stop_frames=True,
        )
        self._call = call

    async def run_tts(self, text: str, context_id: str) -> AsyncGenerator[frames.Frame]:
        yield frames.TTSAudioRawFrame(self._call.synthesise(text), SPEAKER_RATE, 1, context_id=context_id)


class Speaker(BaseOutputTransport):
    def __init__(self) -> None:
        super().__init__(TransportParams(audio_out_enabled=True))
        self.ready = asyncio.Event()

    async def start(self, frame: frames.StartFrame) -> None:
        await super().start(frame)
        await self.set_transport_ready(frame)
        self.ready.set()

    async def write_audio_frame(self, frame: frames.OutputAudioRawFrame) -> bool:
        await asyncio.sleep(frame.num_frames / frame.sample_rate)
        return True


@asynccontextmanager
async def bot(call: Call, llm: LLMService[Any], greet: Greet) -> AsyncIterator[Phone]:
    stt, speaker, pair = Recogniser(), Speaker(), LLMContextAggregatorPair(LLMContext())
    pair.user().add_event_handler("on_user_turn_stopped", lambda *_: call.note("turn ended"))
    worker = PipelineWorker(Pipeline([stt, pair.user(), llm, Synthesiser(call), speaker, pair.assistant()]))
    stt.greet = lambda: greet(worker, pair)
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    running = asyncio.create_task(runner.run())
    try:
        await speaker.ready.wait()
        yield stt
    finally:
        await worker.cancel()
        await running


@asynccontextmanager
async def with_flows(call: Call) -> AsyncIterator[Phone]:
    """Has a node for each step, whose one function does the work and returns the next node."""
    script = call.plan.script

    def node(turns: list[Turn], line: str | None) -> NodeConfig:
        config = NodeConfig(task_messages=[{"role": "developer", "content": script.last_task}])
        if line:
            config["pre_actions"], config["respond_immediately"] = [{"type": "tts_say", "text": line}], False
        if not turns or not (step := turns[0].step):
            return config

        async def handler(args: dict[str, Any], flow: FlowManager) -> tuple[dict[str, Any], NodeConfig]:
            return await call.do(step), node(turns[1:], turns[0].reply if call.plan.fixed else None)

        config["task_messages"] = [{"role": "developer", "content": f"{step.task} Then call {step.function}."}]
        config["functions"] = [
            FlowsFunctionSchema(step.function, step.when, step.properties, list(step.properties), handler)
        ]
        return config

    async def greet(worker: PipelineWorker, pair: LLMContextAggregatorPair) -> None:
        first = node([turn for turn in script.turns if turn.step], script.greeting)
        first["role_message"] = f"{script.persona} Your words are spoken aloud, so use one or two short sentences."
        await FlowManager(worker=worker, llm=llm, context_aggregator=pair).initialize(first)

    settings = OpenAILLMService.Settings(model=call.plan.id)
    llm: LLMService[Any] = OpenAILLMService(base_url=call.model_url, api_key="none", settings=settings)
    async with bot(call, llm, greet) as phone:
        yield phone


@asynccontextmanager
async def with_offstage(call: Call) -> AsyncIterator[Phone]:
    llm = OffstageService(call.plan.id, id=call.plan.id, url=call.gateway)
    async with bot(call, llm, lambda worker, _: worker.queue_frame(frames.LLMRunFrame())) as phone:
        yield phone
