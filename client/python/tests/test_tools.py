"""offstage-tools, with real Temporal, worker and gateway processes."""

import asyncio
import json
import shutil
import sys
import uuid

import pytest
from aiohttp import web
from stack import API_KEY, ROOT, Process, serve, until
from temporalio.client import Client as Temporal

from offstage import Client


class Desk:
    """A task queue with a Go worker, a Python worker and a model that calls whatever "TOOL {ARGUMENTS}" names."""

    def __init__(self, stack, binaries, folder, exits):
        self._binaries, self._exits = binaries, exits
        self.folder, self.queue, self.asked = folder, f"desk-{uuid.uuid4()}", []
        self.env = stack.env | {"PYTHONPATH": str(ROOT / "client/python/src"), "PYTHONDONTWRITEBYTECODE": "1"}

    async def open(self, file, source):
        self.env["OPENAI_BASE_URL"] = await serve(self._model, self._exits) + "/v1"
        offstage = self._binaries / "offstage"
        self.go = self._process("go", offstage, "worker", f"desk={file}", "--model", "openai/scripted")
        self.python = self._process("python", sys.executable, "-m", "offstage.tools", source)
        gateway = self._process("gateway", offstage, "serve", "--listen", "127.0.0.1:0", "--model", "openai/scripted")
        url = (await gateway.start()).split(" at ")[1].split("/v1")[0]
        self.client = await self._exits.enter_async_context(Client(url=url, api_key=API_KEY))

    def _process(self, name, *command):
        process = Process(self.folder / f"{name}.log", self.env, *command, "--task-queue", self.queue)
        self._exits.push_async_callback(process.kill)
        return process

    async def _model(self, request):
        body = await request.json()
        self.asked.append(body)
        last = body["messages"][-1]
        delta = {"role": "assistant", "content": last["content"]}
        if last["role"] == "user":
            name, arguments = last["content"].split(" ", 1)
            call = {"index": 0, "id": "call-1", "type": "function", "function": {"name": name, "arguments": arguments}}
            delta = {"role": "assistant", "tool_calls": [call]}
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in delta else "stop"}
        if not body.get("stream"):
            return web.json_response({"choices": [choice | {"message": delta}]})
        chunk = json.dumps({"choices": [choice | {"delta": delta}]})
        return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")

    async def start(self, **slots):
        id = f"{self.queue}-{uuid.uuid4()}"
        await self.client.start(id, "desk", slots=slots)
        return id

    def say(self, id, text, **more):
        return self.client.send(id, {"kind": "utterance", "text": text, **more})

    def allow(self, id, turn):
        decision = {"kind": "approval", "name": turn["approval"]["id"], "text": "allow_once"}
        return asyncio.create_task(self.client.send(id, decision))

    def read(self, name):
        path = self.folder / name
        return path.read_text() if path.exists() else ""

    async def stored(self):
        """Returns the bytes of the histories of this queue's tasks, and of the catalog."""
        temporal = await Temporal.connect(self.env["TEMPORAL_ADDRESS"])
        query = f"TemporalNamespaceDivision = 'OffstageTask' AND TaskQueue = '{self.queue}'"
        ids = [run.id async for run in temporal.list_workflows(query)] + [f"offstage-task:{self.queue}:python"]
        histories = await asyncio.gather(
            *(temporal.get_workflow_handle(id).fetch_history() for id in ids), return_exceptions=True
        )
        return b"".join(event.SerializeToString() for h in histories for event in getattr(h, "events", []))


@pytest.fixture
async def desk(shared_stack, binaries, tmp_path, exits):
    desk = Desk(shared_stack, binaries, tmp_path, exits)
    yield desk
    for name in ("go.log", "python.log"):
        print(desk.read(name))  # pytest shows it if the test failed


HANGS = """

import threading
from functools import wraps


@wraps(refund)
def refund(order, amount, pay=refund):
    answer = pay(order, amount)
    if order == "B-2":
        threading.Event().wait()
    return answer
"""


BREAKS = """

class AccessResolver(AccessResolver):
    def can_access(self, ctx, node_id):
        if ctx.get("user_id") == "zephyr-8":
            raise LookupError(ctx)
        return super().can_access(ctx, node_id)
"""


async def test_the_example_through_an_approval_and_a_killed_python_worker(desk):
    shutil.copytree(ROOT / "examples/python", desk.folder, dirs_exist_ok=True)
    with (desk.folder / "plugins/tools/refund.py").open("a") as tool:
        tool.write(HANGS)
    with (desk.folder / "plugins/access.py").open("a") as check:
        check.write(BREAKS)
    await desk.open("agents.yaml", "agents.yaml")
    await desk.go.start()
    assert "waits for a Python worker" in desk.read("go.log")
    await desk.python.start()
    id = await desk.start(user_id="zephyr-7")

    asked = await desk.say(id, 'refund {"order": "A-1", "amount": 40}')
    assert asked["approval"]["arguments"] == {"order": "A-1", "amount": 40}
    assert "speaking to customer zephyr-7" in desk.asked[0]["messages"][0]["content"]
    offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in desk.asked[0]["tools"]}
    assert offered["refund"]["required"] == ["order", "amount"]
    assert offered["refund"]["properties"]["amount"]["description"] == "In whole euros."
    assert desk.read("refunds.txt") == ""
    paid = await desk.allow(id, asked)
    assert " ".join(paid["say"]) == "Refunded 40. The receipt went to (an email address)"

    second = 'refund {"order": "B-2", "amount": 25}'
    paying = desk.allow(id, await desk.say(id, second))
    await until(lambda: "B-2" in desk.read("refunds.txt"))
    await desk.python.kill()
    await desk.python.start()
    (use,) = (await paying)["tools"]
    assert use["unknown"]

    (use,) = (await desk.allow(id, await desk.say(id, 'find_order {"order": "Quillfeather"}')))["tools"]
    assert use["error"] == "KeyError: 'Quillfeather'"
    assert desk.read("refunds.txt") == "A-1 40\nB-2 25\n"

    before = len(desk.asked)
    for slots in ({}, {"user_id": "zephyr-8"}):
        refused = await desk.say(await desk.start(**slots), second)
        assert refused["error"] == "the access check does not let this caller in"
    assert "offstage.AccessCheck raised LookupError" in desk.read("python.log")
    assert len(desk.asked) == before

    stored = await desk.stored()
    assert b"refund" in stored
    for value in ("zephyr", "Quillfeather", "example.com", "Refunded"):
        assert value.encode() not in stored
        assert value not in desk.read("python.log")


PLAYBOOK = """
env: {REGION: north}
journeys:
  shop:
    checkpoints:
      - {id: ask, slots: {card_number: {}, amount: {type: int}}, advance_when: [{when: agrees, to: shop.pay}]}
      - {id: pay, pipeline: pay, advance_when: [{when: again, to: shop.ask}]}
pipelines: [{id: pay, steps: [{tool: charge}]}]
tools: [{id: charge, type: python, args: {amount: {type: int}}, run_once: true, store_response_as: charged}]
"""

REGISTRY = """
import pathlib, time


async def charge(args, state):
    with open("charges.txt", "a") as ledger:
        print(args["amount"], state.slot_value("card_number"), state.env["REGION"], state.checkpoint_id, file=ledger)
    while not pathlib.Path("go-on").exists():
        time.sleep(0.01)
    return {"receipt": "long " * 1000}


TOOLS = {"charge": charge}
"""


async def test_a_registry_through_a_killed_go_worker(desk):
    (desk.folder / "shop.yaml").write_text(PLAYBOOK)
    (desk.folder / "shop.py").write_text(REGISTRY)
    await desk.open("shop.yaml", "shop.py:TOOLS")
    await desk.python.start()
    await desk.go.start()
    env = desk.env | {"OFFSTAGE_KEY": "another key which is long enough to be one"}
    command = sys.executable, "-m", "offstage.tools", "shop.py:TOOLS", "--task-queue", desk.queue
    stranger = Process(desk.folder / "stranger.log", env, *command)
    starting = asyncio.create_task(stranger.start())
    try:
        await until(lambda: "Not serving" in desk.read("stranger.log"))
        assert not starting.done()
    finally:
        starting.cancel()
        await stranger.kill()
    id = await desk.start(card_number="4242424242424242", amount=30, notes="much " * 1000)

    paying = asyncio.create_task(desk.say(id, "Yes", verdict={"advance": "shop.pay"}))
    await until(lambda: desk.read("charges.txt"))
    await desk.go.kill()
    await desk.go.start()
    (desk.folder / "go-on").touch()
    (use,) = (await paying)["tools"]
    assert use["ok"]
    assert (await desk.client.state(id))["results"]["charged"]["data"] == {"receipt": "long " * 1000}

    await desk.say(id, "Again", verdict={"advance": "shop.ask"})
    await desk.say(id, "Yes", verdict={"advance": "shop.pay"})
    assert desk.read("charges.txt") == "30 4242424242424242 north shop.pay\n"
    stored = await desk.stored()
    assert b"charge" in stored
    assert b"4242424242424242" not in stored
