"""Whole calls. Each test runs once in Pipecat and once in LiveKit."""

import asyncio
from unittest import mock

from lines import (
    DEPOSIT,
    FILLER,
    GOODBYE,
    GREETING,
    HOLD_LINE,
    HOLDING,
    LAST_CHANCE,
    ONE_CHARGE,
    PUTTING_THROUGH,
    SEE_YOU,
    STILL_THERE,
    WHOLE_BOOKING,
    fixed_lines,
)
from phone import CALLEE
from stack import FRONT_DESK, TABLE, caller_said, event, reserved_port, until

APOLOGY = "Sorry, do call back."


async def reach_the_deposit(phone):
    await phone.dial()
    await phone.hears(GREETING)
    await phone.types(TABLE)
    await phone.hears(DEPOSIT)


async def assert_booked_once(phone, stack, client):
    await phone.is_hung_up_on()
    assert fixed_lines(phone.heard) == WHOLE_BOOKING
    assert await stack.charges() == ONE_CHARGE
    assert (await client.state(phone.id))["outcome"] == "booked"
    assert phone.errors == []


async def test_an_open_turn_is_reported_whole_as_it_is_recognised(phone, client):
    await reach_the_deposit(phone)
    with mock.patch.object(phone.bot.live, "_send", wraps=phone.bot.live._send) as send:

        def sent():
            words = [call.args[0] for call in send.call_args_list if call.args[0]["type"] == "transcript"]
            pairs = (("final" if m["final"] else "stable" if m.get("stable") else "interim", m["text"]) for m in words)
            return list(dict.fromkeys(pairs))  # LiveKit's guess at the end of a turn repeats its words

        await phone.opens_mouth()
        await phone.recognise("yes", final=False)
        await phone.recognise("Yes")
        await phone.recognise("no", final=False)
        await until(lambda: ("interim", "Yes no") in sent(), "for the words so far")
        assert send.call_args_list[0].args[0] == {"type": "speaking", "speaking": True}
        await phone.says("no wait")
        await until(lambda: ("final", "Yes no wait") in sent(), "for the turn")

    assert sent()[:3] == [("interim", "yes"), ("stable", "Yes"), ("interim", "Yes no")]
    assert sent()[-1] == ("final", "Yes no wait")
    await phone.hears(GOODBYE)
    assert await caller_said(client, phone.id) == [TABLE, "Yes no wait"]


async def test_a_slow_charge_gets_a_filler_the_hold_line_and_a_late_result(phone, stack, client):
    charge = stack.gate("/charges")
    await phone.dial()
    await phone.hears(GREETING)
    await phone.says(TABLE)
    await phone.hears(DEPOSIT)
    await phone.says("Yes")
    await phone.hears(FILLER)
    await phone.hears(HOLD_LINE)
    charge.open()

    await assert_booked_once(phone, stack, client)
    assert phone.heard.partition(DEPOSIT)[2].startswith(f" {FILLER} {HOLD_LINE} You're booked")
    assert await caller_said(client, phone.id) == [TABLE, "Yes"]
    assert (await event(client, phone.id, lambda e: e.get("role") == "user"))["language"] == "en"


async def test_a_filler_does_not_wait_for_the_words_after_it(phone, stack):
    lookup = stack.gate("/healthz")
    await phone.dial("desk")
    await phone.hears(CALLEE)
    await phone.types("Any parcel")
    await phone.hears(FILLER)
    assert [reply.text.strip() for reply in phone.bot.live._unplayed] == [FILLER]
    lookup.open()

    await phone.hears("Your parcel is here.")


async def test_an_interruption_during_the_charge(phone, stack, client):
    charge = stack.gate("/charges")
    await reach_the_deposit(phone)
    phone.stall_at("One")
    await phone.says("Yes")
    await until(lambda: charge.reached and phone.stalled, "for the filler, during the charge")
    await phone.says("Hello")
    charge.open()

    await assert_booked_once(phone, stack, client)


async def test_a_yes_over_the_question_charges_nothing(phone, stack, client):
    await phone.dial()
    await phone.hears(GREETING)
    phone.stall_at("May")
    await phone.types(TABLE)
    await until(lambda: phone.stalled, "for the question to begin")
    await phone.says("Yes")
    await phone.hears(DEPOSIT)

    assert await stack.charges() == []
    cut = await event(client, phone.id, lambda e: HOLDING in e.get("text", "") and "spoke_from_version" in e)
    assert fixed_lines(cut["text"]) == HOLDING
    await phone.types("Yes")
    await phone.is_hung_up_on()
    assert await stack.charges() == ONE_CHARGE
    assert phone.heard.count(DEPOSIT) == 1


async def test_a_cough_over_the_last_words_loses_neither_them_nor_the_hang_up(phone, stack):
    await reach_the_deposit(phone)
    phone.stall_at("You're")
    await phone.types("Yes")
    await until(lambda: phone.stalled, "for the last words to begin")
    await phone.opens_mouth()
    await phone.falls_quiet()

    await phone.is_hung_up_on()
    assert fixed_lines(phone.heard) == WHOLE_BOOKING
    assert await stack.charges() == ONE_CHARGE


async def test_keys_are_one_turn_and_cut_in(phone, stack, client):
    await phone.dial()
    await phone.hears(GREETING)
    phone.stall_at("May")
    await phone.presses("2618#")
    await until(lambda: phone.stalled, "for the question")
    await phone.presses("9")
    await until(lambda: not phone.stalled, "for the first key to stop the audio")
    await phone.presses("#")
    await phone.hears(DEPOSIT)
    await phone.presses("417#")

    await phone.hears(SEE_YOU)
    assert await caller_said(client, phone.id) == ["2618", "9", "417"]
    assert await stack.charges() == ONE_CHARGE


async def test_silence_prompts_twice_and_hangs_up(phone, client):
    await phone.dial(silence_after=0.2)

    await phone.is_hung_up_on()
    assert fixed_lines(phone.heard) == f"{GREETING} {STILL_THERE} {LAST_CHANCE} {GOODBYE}"
    assert (await client.state(phone.id))["outcome"] == "abandoned"


async def test_a_killed_gateway_and_a_killed_worker(phone, stack, client):
    charge = stack.gate("/charges")
    await phone.dial()
    await phone.hears(GREETING)

    # These words have no gateway to take them, and then no worker.
    await asyncio.gather(stack.gateway.kill(), stack.worker.kill())
    await phone.says(TABLE)
    await stack.gateway.start()
    await stack.worker.start()
    await phone.hears(DEPOSIT)

    await phone.says("Yes")
    await phone.hears(FILLER)
    await until(lambda: charge.reached, "for the charge")
    await stack.gateway.kill()
    charge.open()
    await stack.gateway.start()

    await assert_booked_once(phone, stack, client)
    assert await caller_said(client, phone.id) == [TABLE, "Yes"]


async def test_a_gateway_killed_while_a_line_plays(phone, stack, client):
    await phone.dial()
    await phone.hears(GREETING)

    # The question ends after the gateway is back, and the last words before.
    phone.stall_at("charge")
    await phone.types(TABLE)
    await until(lambda: phone.stalled, "for the question")
    await stack.gateway.kill()
    await until(lambda: not phone.bot.live._outbox, "for the connection to drop")
    await stack.gateway.start()
    await until(lambda: phone.bot.live._outbox, "for a new connection")
    phone.plays_on()
    await phone.hears(DEPOSIT)

    phone.stall_at("reference")
    await phone.types("Yes")
    await until(lambda: phone.stalled, "for the last words")
    await stack.gateway.kill()
    phone.plays_on()
    await phone.hears(SEE_YOU)
    await stack.gateway.start()

    await assert_booked_once(phone, stack, client)


async def test_a_worker_killed_between_the_charge_and_the_booking(phone, stack, client):
    booking = stack.gate("/booking")
    await reach_the_deposit(phone)
    await phone.types("Yes")
    await until(lambda: booking.reached, "for the booking's request")
    await stack.worker.kill()
    booking.open()
    await stack.worker.start()

    await assert_booked_once(phone, stack, client)


async def test_a_transfer_goes_by_sip_after_the_last_words(phone):
    await phone.dial()
    await phone.hears(GREETING)
    await phone.says("Get me a person")

    await phone.is_hung_up_on()
    assert phone.transfers == [FRONT_DESK]
    assert fixed_lines(phone.heard) == f"{GREETING} {PUTTING_THROUGH}"
    assert phone.errors == []


async def test_without_sip_a_transfer_goes_to_the_callback(phone):
    got = []

    async def on_transfer(transfer):
        got.append((transfer, phone.heard))

    await phone.dial(sip=False, on_transfer=on_transfer)
    await phone.hears(GREETING)
    await phone.types("Get me a person")

    await until(lambda: got, "for the callback")
    [(transfer, heard_by_then)] = got
    assert transfer.to == FRONT_DESK
    assert transfer.summary
    assert heard_by_then.endswith(PUTTING_THROUGH)
    assert not phone.hung_up


async def test_a_failed_transfer_is_an_error_and_an_apology(phone):
    phone.transfer_fails = True
    await phone.dial(apology=APOLOGY)
    await phone.hears(GREETING)
    await phone.types("Get me a person")

    await phone.is_hung_up_on()
    assert phone.heard.endswith(f"{PUTTING_THROUGH} {APOLOGY}")
    assert [(error.code, "busy" in error.message) for error in phone.errors] == [("transfer_failed", True)]


async def test_the_numbers_a_webhook_and_a_transfer_to_no_one(phone, client):
    await phone.dial("desk", apology=APOLOGY)
    await phone.hears(f"Hello {phone.number} on {CALLEE}.")
    await client.webhook(phone.id, "parcel")
    await phone.hears("Your parcel is here.")
    await phone.types("Get me a person")

    await phone.is_hung_up_on()
    assert (
        fixed_lines(phone.heard)
        == f"Hello {phone.number} on {CALLEE}. Your parcel is here. Putting you through. {APOLOGY}"
    )
    assert ["names no destination" in error.message for error in phone.errors] == [True]


async def test_a_caller_who_leaves_in_mid_turn_ends_the_session_and_pays_nothing(phone, stack, client):
    await reach_the_deposit(phone)
    await phone.opens_mouth()
    await phone.recognise("Yes")
    await phone.leaves()

    end = await event(client, phone.id, lambda e: e["type"] == "session_end")
    assert end["outcome"] == "hangup"
    assert await caller_said(client, phone.id) == [TABLE]
    assert await stack.charges() == []


async def test_a_refused_start_is_an_error_and_an_apology(phone):
    await phone.dial("no-such-playbook", apology=APOLOGY)

    await phone.is_hung_up_on()
    assert fixed_lines(phone.heard) == APOLOGY
    assert [error.code for error in phone.errors] == ["model_not_found"]


async def test_a_gateway_that_stays_away_is_an_error_and_an_apology(phone):
    with reserved_port() as port:
        await phone.dial(url=f"http://127.0.0.1:{port}", patience=0.1, apology=APOLOGY)
        await phone.is_hung_up_on()

    assert phone.heard == APOLOGY
    assert [error.code for error in phone.errors] == ["unreachable"]
