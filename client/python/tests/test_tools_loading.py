"""How offstage-tools finds and calls a user's code, with no Temporal."""

import asyncio
import datetime
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from offstage.tools import StatusError, UnsentError, idempotency_key
from offstage.tools._calls import Served
from offstage.tools._plugins import add_agent_file
from offstage.tools._registry import add_registry
from offstage.tools._seal import Keys, WrongKeyError

RUN = {"id": "run-1", "system": "Marina", "conversation": "call-1", "user": "u-1", "token": "t0ken", "metadata": {}}


def ask(served, name, args, seconds=30, **more):
    argument = {"args": args, "slots": {}, "results": {}, **more}
    return asyncio.create_task(served.answer(name, argument, "key-1", time.monotonic() + seconds))


def registry(entries):
    served = Served()
    add_registry(served, entries)
    return served


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Writes files and serves the agents.yaml among them, and afterwards forgets what that imported."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def load(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        served = Served()
        add_agent_file(served, tmp_path / "agents.yaml")
        return served

    yield load
    for name in [name for name in sys.modules if name.split(".")[0] in ("plugins", "shared", "audit", "agent_engine")]:
        del sys.modules[name]


async def test_arguments_become_their_python_types():
    def book(day: datetime.date, json: int = 2, _note: str | None = None):
        """Books a berth."""
        return [day.year, json, _note, idempotency_key()]

    served = registry([book])
    described = served.catalog()["tools"]["book"]
    assert described["description"] == "Books a berth."
    assert list(described["schema"]["properties"]) == ["day", "json", "_note"]
    assert described["schema"]["required"] == ["day"]
    assert await ask(served, "book", {"day": "2031-03-04"}) == {"data": {"value": [2031, 2, None, "key-1"]}}
    assert (await ask(served, "book", {"day": "soon"}))["error"] == {
        "type": "unsent",
        "message": "these arguments do not fit their Python types: day",
    }


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (ValueError("4242"), ""),
        (SystemExit("4242"), ""),
        (UnsentError("4242"), "unsent"),
        (TimeoutError("4242"), "unknown"),
        (StatusError(402, "4242"), "http_402"),
    ],
)
async def test_a_tool_that_raises(error, kind, caplog):
    def pay(args, state):
        raise error

    answer = await ask(registry({"pay": pay}), "pay", {})
    assert answer["error"]["type"] == kind
    assert "4242" in answer["error"]["message"]
    assert type(error).__name__ in caplog.text
    assert "4242" not in caplog.text


async def test_a_call_keeps_to_its_time():
    calls = []

    async def pay(args, state):
        calls.append(args)
        await asyncio.Event().wait()

    served = registry({"pay": pay})
    assert (await ask(served, "pay", {}, seconds=-1))["error"]["type"] == "unsent"
    assert not calls
    assert (await ask(served, "pay", {}, seconds=0.05))["error"]["type"] == "unknown"


async def test_a_flow_graphs_tools():
    def execute(args):
        return SimpleNamespace(data={"n": 1}, transition_edge_id="next", error=args.get("error"))

    tool = SimpleNamespace(id="route", description="", input_schema=None, execute=execute)
    served = registry({"double": lambda n: n * 2, "route": tool})
    assert await ask(served, "double", {"n": 4}, from_graph=True) == {"data": {"value": 8}}
    assert await ask(served, "route", {}) == {"data": {"data": {"n": 1}, "transition_edge_id": "next"}}
    assert (await ask(served, "route", {"error": "full"}))["error"]["message"] == "ToolError: full"


class PythonTool(SimpleNamespace):
    @classmethod
    def of(cls, fn, name):
        schema = {"properties": {"seats": {"type": "string"}, "vip": {"type": "string"}}}
        return cls(id=name, description="Books.", fn=fn, input_schema=schema, execute=None)


async def test_a_decorated_tool_gets_the_types_of_its_hints():
    def book(seats: "int", vip: bool | None = None):
        return {"seats": seats * 2, "vip": vip}

    served = registry([PythonTool.of(book, "book")])
    assert served.tools["book"].schema["properties"]["seats"]["type"] == "integer"
    assert await ask(served, "book", {"seats": 3, "vip": False}) == {"data": {"seats": 6, "vip": False}}


MARINA = """
system: {name: Marina}
defaults: {model: {provider: openai, name: m}}
mcps: {berths: {url: "http://127.0.0.1:1", auth: true}}
tools: {launch-boat: {description: 'Says "go" \\ twice"'}, spare: null}
resolvers: {tide: {scope: shared}, skipper: null}
hooks:
  on_engine_start: [{ref: "audit:begin"}]
  on_run_start: [{plugin: staff, method: look_up}]
  on_run_end: [{ref: "audit:Log.end"}, {ref: "audit:Log.again"}, {ref: in_go}]
agents: {crane: {resolvers: [tide, skipper], tools: [launch-boat], mcps: [berths], protected: true}}
graph: {crane: null}
"""

STAFF = """
from agent_engine.runtime.hooks import RunContext


class StaffHook:
    def look_up(self, event):
        run = event.payload_as(RunContext)
        if run.user_id == "leaky":
            raise PermissionError(run.auth_context.inbound_access_token)
        return run.replace(metadata={"is_staff": run.user_id == "u-2"})
"""

ACCESS = """
class AccessResolver:
    async def can_access(self, ctx, node_id):
        assert "t0ken" not in str(ctx)
        return ctx["metadata"]["is_staff"]
"""


async def test_generated_stubs_load_and_fail_closed(folder, binaries, tmp_path):
    (tmp_path / "agents.yaml").write_text(MARINA)
    generate = [binaries / "offstage", "generate", "--lang", "python", tmp_path / "agents.yaml"]
    await asyncio.to_thread(subprocess.run, generate, check=True)
    served = folder({})

    assert served.catalog()["tools"]["launch-boat"]["description"] == 'Says "go" \\ twice"'
    assert (await ask(served, "launch-boat", {}))["error"]["type"] == "unsent"
    event = {"run": RUN, "node": "crane", "point": "on_run_end"}
    answers = {name.removeprefix("offstage."): await ask(served, name, event) for name in served.plugins}
    assert answers.pop("AccessCheck") == {"data": False}
    del answers["Hook audit:begin"]
    hooks = ["Hook staff.look_up", "Hook audit:Log.end", "Hook audit:Log.again"]
    unwritten = {"error": {"type": "", "message": "NotImplementedError"}}
    assert answers == dict.fromkeys(
        ["Resolver crane tide", "Resolver crane skipper", "Headers berths", *hooks], unwritten
    )
    with pytest.raises(NotImplementedError):
        await served.on_start[0]()


async def test_a_generated_registry_loads(binaries, tmp_path):
    book = "journeys: {j: {checkpoints: [{id: a, tools: [class]}]}}\ntools: [{id: class, type: python, args: {n: {}}}]"
    (tmp_path / "book.yaml").write_text(book)
    generate = [binaries / "offstage", "generate", "--lang", "python", "book.yaml"]
    await asyncio.to_thread(subprocess.run, generate, check=True, cwd=tmp_path)
    check = [sys.executable, "-c", f"import sys; sys.path += {sys.path}; import tools; print(*tools.TOOLS)"]
    assert await asyncio.to_thread(subprocess.check_output, check, cwd=tmp_path, text=True) == "class\n"


async def test_what_a_hook_writes_keeps_its_type_and_its_error_stays_unsaid(folder, caplog):
    manifest = '[hooks.plugins]\nstaff = "plugins.staff:StaffHook"'
    served = folder(
        {
            "agents.yaml": MARINA,
            "plugins/plugins.toml": manifest,
            "plugins/staff.py": STAFF,
            "plugins/access.py": ACCESS,
        }
    )

    def start(user):
        return ask(served, "offstage.Hook staff.look_up", {"point": "on_run_start", "run": RUN | {"user": user}})

    for user, allowed in [("u-1", False), ("u-2", True)]:
        run = (await start(user))["data"]["run"] | {"id": "run-1"}
        assert run["token"] == "t0ken"
        assert all(isinstance(value, str) for value in run["metadata"].values())
        assert await ask(served, "offstage.AccessCheck", {"run": run, "node": "crane"}) == {"data": allowed}
    assert await start("leaky") == {"error": {"type": "", "message": "PermissionError"}}
    assert "t0ken" not in caplog.text


def test_an_answer_is_sealed_under_the_key_of_its_call():
    old, new = "o" * 32, "n" * 32
    value, key = Keys(f"{new}, {old}").open(Keys(old).first.seal("hello"))
    assert Keys(old).open(key.seal(value))[0] == "hello"
    with pytest.raises(WrongKeyError):
        Keys(new).open(key.seal(value))
