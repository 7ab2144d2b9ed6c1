"""The live connection's books, against a gateway that the test plays by hand."""

import asyncio

import pytest
from aiohttp import web
from stack import DEADLINE, serve

from offstage import Flush, Hangup, Live, OffstageError, Transfer


class Connection:
    def __init__(self, request, socket):
        self._request, self.socket = request, socket
        self.over = asyncio.Event()

    async def gets(self, type):
        message = await self.socket.receive_json(timeout=DEADLINE)
        assert message["type"] == type
        return message

    async def sends(self, type, **fields):
        await self.socket.send_json({"type": type} | fields)

    def drop(self):
        self._request.transport.close()
        self.over.set()


@pytest.fixture
async def call(exits):
    """Gives a Live, a function for its next item, and one for its next connection."""
    connections = asyncio.Queue()

    async def accept(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        connection = Connection(request, socket)
        exits.callback(connection.over.set)
        connections.put_nowait(connection)
        await connection.over.wait()
        return socket

    live = await exits.enter_async_context(Live("booking", url=await serve(accept, exits), silence_after=None))
    items = aiter(live)
    return live, lambda: asyncio.wait_for(anext(items), DEADLINE), lambda: asyncio.wait_for(connections.get(), DEADLINE)


async def test_a_drop_resends_what_has_no_ack_and_keeps_the_reply_playing(call):
    live, item, connection = call
    first = await connection()
    assert (await first.gets("start"))["playing"] is False
    live.keypad("1")
    live.transcript("Yes")
    live.speaking(True)
    key, words = await first.gets("keypad"), await first.gets("transcript")
    await first.sends("ack", id=key["id"])
    await first.sends("a-newer-type")
    await first.sends("words", reply="r1", mark="m1", text="One moment.")
    await first.sends("flush", reply="r1")
    await first.sends("words", reply="r1", mark="m2", text=" You")
    reply = await item()
    assert [await anext(reply) for _ in range(3)] == ["One moment.", Flush(), " You"]
    first.drop()

    second = await connection()
    start = await second.gets("start")
    assert (start["resend"], start["playing"]) == ([words], True)
    assert (await second.gets("speaking"))["speaking"] is True
    assert [piece async for piece in reply] == []
    reply.played()
    played = await second.gets("played")
    assert (played["mark"], played["text"], played["cut"]) == ("m2", "One moment. You", False)
    await second.socket.close()
    assert await item() == Hangup()


async def test_a_cut_is_reported_once_and_before_the_words_that_made_it(call):
    live, item, connection = call
    gateway = await connection()
    await gateway.gets("start")
    await gateway.sends("words", reply="r1", mark="m1", text="Shall I charge")
    reply, stops = await item(), []
    reply.heard, reply.on_cut = "Shall I", lambda: stops.append("stop")
    live.transcript("No")
    reply.played()
    live.hangup()

    sent = [await gateway.gets(type) for type in ("interrupt", "played", "transcript", "hangup")]
    assert (sent[1]["text"], sent[1]["cut"], stops) == ("Shall I", True, ["stop"])
    await gateway.socket.close()


async def test_the_gateway_can_stop_a_reply_and_its_stragglers_are_dropped(call):
    _, item, connection = call
    gateway = await connection()
    await gateway.gets("start")
    await gateway.sends("words", reply="r1", mark="m1", text="You're")
    await gateway.sends("stop", reply="r1")
    await gateway.sends("words", reply="r1", mark="m2", text=" booked")
    await gateway.sends("action", action={"kind": "transfer", "to": "+1", "summary": "Two, at six."})

    reply = await item()
    assert await item() == Transfer("+1", "Two, at six.")
    assert ([piece async for piece in reply], reply.was_cut) == ([], True)
    await gateway.socket.close()


async def test_a_refused_message_is_reported_and_not_resent(call):
    live, item, connection = call
    first = await connection()
    await first.gets("start")
    await first.sends("ready")
    live.transcript("x")
    await first.sends("error", id=(await first.gets("transcript"))["id"], error={"code": "too_large", "message": "no"})
    assert (await item()).code == "too_large"
    await first.socket.close(code=1012)

    second = await connection()
    assert (await second.gets("start"))["resend"] == []
    await second.socket.close()


async def test_a_hang_up_is_sent_again_until_it_is_stored(call):
    live, _, connection = call
    first = await connection()
    await first.gets("start")
    live.hangup()
    hangup = await first.gets("hangup")
    first.drop()

    second = await connection()
    assert (await second.gets("start"))["resend"] == [hangup]
    await second.socket.close()


async def test_a_wrong_key_is_not_tried_again(stack):
    async with asyncio.timeout(DEADLINE), Live("booking", api_key="wrong", patience=10 * DEADLINE) as live:
        with pytest.raises(OffstageError, match="invalid_api_key"):
            await anext(aiter(live))


async def test_a_gateway_that_fails_after_every_start_wears_patience_out(exits):
    async def accept(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.receive()
        await socket.send_json({"type": "ready"})
        await socket.send_json({"type": "error", "error": {"code": "timeout", "message": "no worker answered"}})
        await socket.close(code=1013)
        return socket

    async with asyncio.timeout(DEADLINE), Live("booking", url=await serve(accept, exits), patience=0.5) as live:
        with pytest.raises(OffstageError, match="no worker answered"):
            await anext(aiter(live))
