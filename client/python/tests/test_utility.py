"""A call to the utility example, with its own backend. It runs once in Pipecat and once in LiveKit."""

import asyncio

from stack import DEADLINE, FRONT_DESK


async def test_a_payment_its_webhook_an_outage_and_a_transfer(phone, stack):
    await phone.dial("utility")
    await phone.hears("your postcode?")
    await phone.says("May 1st 1980 and 60614")
    await phone.hears("How can I help?")
    await phone.types("I want to pay")
    await phone.hears("How much would you like to pay?")
    await phone.types("All of it")
    await phone.hears("Shall I charge $84.20 to your card ending in 4242?")
    await phone.types("Charge it")
    await phone.hears("The bank has confirmed your payment.")
    await phone.types("My power is out")
    await phone.hears("There is an outage in your area")
    await phone.types("Get me a person")
    await phone.is_hung_up_on()

    async with asyncio.timeout(DEADLINE):
        while phone.id not in (records := await stack.utility_records())["calls"]:  # noqa: ASYNC110 (it is another process)
            await asyncio.sleep(0.05)
    call, payment = records["calls"][phone.id], records["payments"][-1]
    assert (call["caller"], call["outcome"]) == (phone.number, "person")
    assert "60614" not in call["summary"]
    assert [p["amount"] for p in records["payments"] if p["customer"] == payment["customer"]] == [8420]
    assert records["statuses"][payment["id"]] == "succeeded"
    assert phone.heard.count("The bank has confirmed") == 1
    assert phone.transfers == [FRONT_DESK]
    assert phone.errors == []
