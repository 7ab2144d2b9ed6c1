"""The REST client, against a real gateway."""

import asyncio
import uuid

import pytest
from lines import GREETING, ONE_CHARGE
from stack import DEADLINE, HOLD, TABLE, reserved_port, until

from offstage import Client, OffstageError


@pytest.fixture
def id():
    return f"a/b c?#%{uuid.uuid4()}"


async def test_a_booking(client, stack, id):
    assert (await client.start(id, "booking"))["say"] == [GREETING]
    held = await client.send(id, {"kind": "utterance", "text": TABLE, "verdict": HOLD})
    assert held["checkpoint"] == "booking.consent"
    assert (await client.speech(id))["version"] >= held["version"]
    booked = await client.send(id, {"kind": "utterance", "text": "Yes"})

    assert (booked["outcome"], booked["action"]) == ("booked", {"kind": "hangup"})
    assert (await client.state(id))["slots"]["party"]["value"] == 2
    assert await stack.charges() == ONE_CHARGE
    async with asyncio.timeout(DEADLINE):
        events = [event async for event in client.events(id, after=held["version"])]
    assert (events[0]["version"], events[-1]["type"]) == (held["version"] + 1, "session_end")


async def test_a_start_takes_slots_and_a_webhook_runs_once_for_a_key(client, id):
    await client.start(id, "desk", slots={"seat": "window"}, session={"caller": "+1"})
    first = await client.webhook(id, "parcel", {"n": 1}, key="event-1")

    assert first["checkpoint"] == "desk.arrived"
    assert await client.webhook(id, "parcel", {"n": 1}, key="event-1") == first
    assert (await client.state(id))["slots"]["seat"]["value"] == "window"


async def test_a_request_and_a_stream_outlive_a_gateway(client, stack, id):
    await client.start(id, "booking")
    events = []

    async def listen():
        async for event in client.events(id):
            events.append(event)

    hold = stack.gate("/holds")
    async with asyncio.timeout(DEADLINE), asyncio.TaskGroup() as tasks:
        tasks.create_task(listen())
        sending = tasks.create_task(client.send(id, {"kind": "utterance", "text": TABLE}))
        await until(lambda: hold.reached and events, "for the tool and the first events")
        await stack.gateway.kill()
        hold.open()
        await stack.gateway.start()
        assert (await sending)["checkpoint"] == "booking.consent"
        await client.send(id, {"kind": "utterance", "text": "Yes"})

    assert [event["version"] for event in events] == list(range(1, len(events) + 1))
    assert [event["text"] for event in events if event.get("role") == "user"] == [TABLE, "Yes"]


async def test_refusals_carry_the_gateways_code(client, id):
    async with Client(api_key="wrong") as stranger:
        for request, status, code in [
            (client.state(id), 404, "session_not_found"),
            (anext(client.events(id)), 404, "session_not_found"),
            (client.start(id, "no-such-playbook"), 404, "model_not_found"),
            (client.send(id, {"kind": "shout"}), 400, "bad_input"),
            (stranger.state(id), 401, "invalid_api_key"),
        ]:
            with pytest.raises(OffstageError) as refusal:
                await request
            assert (refusal.value.status, refusal.value.code) == (status, code)


async def test_patience_runs_out():
    with reserved_port() as port, pytest.raises(OffstageError, match="unreachable"):
        async with Client(f"http://127.0.0.1:{port}/v1", patience=0.1) as client:
            await client.state("call")


async def test_what_no_url_can_hold_is_refused():
    with pytest.raises(ValueError, match="http://"):
        Client("gateway:8080")
    with pytest.raises(ValueError, match="cannot name"):
        await Client().state("..")
