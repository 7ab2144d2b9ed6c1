"""What only Pipecat does."""

from functools import partial
from unittest import mock

import manual
import pytest
from lines import DEPOSIT, FILLER, GOODBYE, GREETING, ONE_CHARGE, SEE_YOU, WHOLE_BOOKING, fixed_lines
from phone import CALLEE
from pipecat.frames import frames
from pipecat.processors.aggregators.llm_response_universal import LLMUserAggregatorParams
from pipecat.runner.types import RunnerArguments
from pipecat.turns.user_turn_strategies import EagerUserTurnStrategies
from pipecat_phone import PAGE, StreamingTts
from stack import FRONT_DESK, TABLE, caller_said, event, until

from offstage.pipecat import OffstageService

pytestmark = pytest.mark.parametrize("phone", ["pipecat"], indirect=True)


async def test_an_eager_end_of_turn_goes_out_only_once_it_is_confirmed(phone, stack, client):
    guesses = []

    def service(*args, **kwargs):
        llm = OffstageService(*args, **kwargs, silence_after=None)
        llm.add_event_handler("on_after_process_frame", lambda _, frame: note_guess(frame))
        return llm

    def note_guess(frame):
        if isinstance(frame, frames.LLMContextFrame) and frame.speculation:
            guesses.append(frame.context.messages[-1]["content"])

    async def say(guess, final):
        await phone.stt.push_frame(frames.ProposedUserStartedSpeakingFrame())
        await phone.stt.push_frame(frames.InterimTranscriptionFrame(guess, "caller", ""))
        await until(lambda: phone.in_turn, "for the turn to begin")
        await phone.stt.push_frame(frames.EagerTranscriptionFrame(guess, "caller", ""))
        await until(lambda: guess in guesses, "for the guess")
        await phone.recognise(final)
        await phone.stt.push_frame(frames.ProposedUserStoppedSpeakingFrame())

    eager = partial(LLMUserAggregatorParams, user_turn_strategies=EagerUserTurnStrategies())
    await phone.dial_with(service, LLMUserAggregatorParams=eager)
    await phone.hears(GREETING)
    await say(TABLE, TABLE)
    await phone.hears(DEPOSIT)
    await say("Yes", "Yes no wait")

    await phone.hears(GOODBYE)
    assert await caller_said(client, phone.id) == [TABLE, "Yes no wait"]
    assert await stack.charges() == []


async def test_a_tts_that_times_its_words_gives_a_cut_in_mid_sentence(phone, stack, client):
    charge = stack.gate("/charges")
    phone.tts = StreamingTts(phone)
    phone.stall_at("table,")
    await phone.dial()
    await until(lambda: phone.stalled and phone.last_timed_word == "a", "for half of the greeting")
    await phone.opens_mouth()
    await phone.falls_quiet()
    await phone.hears("for how many?")
    await phone.types(TABLE)
    await phone.hears(DEPOSIT)
    await phone.types("Yes")
    await phone.hears(FILLER)
    charge.open()

    await phone.is_hung_up_on()
    assert phone.heard.endswith(SEE_YOU)
    cut = await event(client, phone.id, lambda e: "spoke_from_version" in e)
    assert cut["text"] == "Thanks for calling Juniper. When would you like a"
    assert await stack.charges() == ONE_CHARGE


async def test_the_numbers_of_a_daily_dial_in(phone):
    dialin = {"call_id": phone.id, "call_domain": "d", "From": phone.number, "To": CALLEE}
    phone.runner_args = RunnerArguments(body={"dialin_settings": dialin})
    await phone.dial("desk")

    await phone.hears(".")
    assert fixed_lines(phone.heard) == f"Hello {phone.number} on {CALLEE}."


async def test_the_manuals_transfer(phone):
    carrier = mock.AsyncMock()
    names = {"carrier": carrier, "runner_args": phone.runner_args}
    llm = manual.run(PAGE, "Transfers", OffstageService=partial(OffstageService, silence_after=None), **names)["llm"]
    await phone.dial_with(lambda *_, **__: llm)
    await phone.hears(GREETING)
    await phone.types("Get me a person")

    await until(lambda: carrier.redirect.await_count, "for the carrier")
    carrier.redirect.assert_awaited_once_with(phone.id, FRONT_DESK, note=mock.ANY)


async def test_the_manuals_chat_route(phone, stack):
    llm = manual.run(PAGE, "Without the package")["llm"]
    await phone.dial_with(lambda *_, **__: llm)
    await phone.hears(GREETING)
    await phone.says(TABLE)
    await phone.hears(DEPOSIT)
    await phone.says("Yes")

    await phone.hears(SEE_YOU)
    assert fixed_lines(phone.heard) == WHOLE_BOOKING
    assert await stack.charges() == ONE_CHARGE
