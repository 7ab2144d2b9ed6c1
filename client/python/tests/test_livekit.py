"""What only LiveKit does."""

from functools import partial
from unittest import mock

import manual
import pytest
from lines import DEPOSIT, GOODBYE, GREETING, ONE_CHARGE, PUTTING_THROUGH, SEE_YOU, WHOLE_BOOKING, fixed_lines
from livekit import rtc
from livekit_phone import PAGE, Tts, participant
from stack import TABLE, caller_said, until

from offstage.livekit import OffstageAgent

pytestmark = pytest.mark.parametrize("phone", ["livekit"], indirect=True)


async def test_a_preemptive_generation_is_never_a_turn(phone, stack, client):
    await phone.dial()
    await phone.hears(GREETING)
    await phone.types(TABLE)
    await phone.hears(DEPOSIT)
    await phone.opens_mouth()
    await phone.recognise("Yes")
    await until(lambda: phone.guesses, "for LiveKit to guess that the turn is over")
    await phone.says("no wait")

    await phone.hears(GOODBYE)
    assert await caller_said(client, phone.id) == [TABLE, "Yes no wait"]
    assert await stack.charges() == []


async def test_a_hang_up_ends_the_session_and_the_job(phone):
    await phone.dial()
    await phone.hears(GREETING)
    await phone.types("Yes no wait")

    await until(lambda: phone.shutdowns, "for the job to be shut down")
    assert phone.hung_up
    assert phone.heard.endswith(GOODBYE)


async def test_a_session_with_no_room_and_no_job(phone):
    session, closed = phone.new_session(tts=Tts(), vad=None), []
    session.on("close", closed.append)
    phone.bot = OffstageAgent("booking", silence_after=None)
    await session.start(phone.bot)
    await phone.hears(GREETING)
    await phone.types("Yes no wait")

    await until(lambda: closed, "for the session to close")
    assert fixed_lines(phone.heard) == f"{GREETING} {GOODBYE}"
    assert phone.errors == []


async def test_only_the_callers_keys_count(phone, client):
    await phone.dial()
    await phone.hears(GREETING)
    await phone.presses("99", who=participant("other", rtc.ParticipantKind.PARTICIPANT_KIND_SIP, {}))
    await phone.presses("2618#")
    await phone.hears(DEPOSIT)
    await phone.leaves()

    assert await caller_said(client, phone.id) == ["2618"]


async def test_only_a_sip_participant_is_believed_about_its_number(phone):
    await phone.dial("desk", sip=False)

    await phone.hears(".")
    assert phone.heard.count("Hello") == 1
    assert phone.number not in phone.heard


async def test_the_manuals_transfer(phone):
    desk = mock.AsyncMock()
    names = {"desk": desk, "ctx": mock.Mock(room=phone.room)}
    agent = manual.run(PAGE, "Transfers", OffstageAgent=partial(OffstageAgent, silence_after=None), **names)["agent"]
    await phone.dial_with("An agent", sip=False, OffstageAgent=lambda _: agent)
    await phone.hears(GREETING)
    await phone.types("Get me a person")

    await phone.hears(PUTTING_THROUGH)
    await until(lambda: desk.invite.await_count, "for the desk")
    desk.invite.assert_awaited_once_with(phone.room.name, note=mock.ANY)


async def test_the_manuals_chat_route(phone, stack):
    await phone.dial_with("Without the package")
    await phone.hears(GREETING)
    await phone.says(TABLE)
    await phone.hears(DEPOSIT)
    await phone.says("Yes")

    await phone.hears(SEE_YOU)
    assert fixed_lines(phone.heard) == WHOLE_BOOKING
    assert await stack.charges() == ONE_CHARGE
