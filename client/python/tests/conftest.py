import os
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from stack import API_KEY, ROOT, Stack

from offstage import Client


@pytest.fixture(scope="session")
def binaries(tmp_path_factory) -> Path:
    """The folder that has `offstage`, `backend` and `utility-backend`: OFFSTAGE_TEST_BIN, or else a fresh build."""
    if built := os.environ.get("OFFSTAGE_TEST_BIN"):
        return Path(built)
    folder = tmp_path_factory.mktemp("bin")
    programs = ["./cmd/offstage", "./examples/booking/cmd/backend"]
    subprocess.run(["go", "build", "-o", f"{folder}/", *programs], cwd=ROOT, check=True)
    utility = "./examples/utility/cmd/backend"
    subprocess.run(["go", "build", "-o", folder / "utility-backend", utility], cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="session")
async def shared_stack(binaries, tmp_path_factory):
    async with AsyncExitStack() as exits:
        stack = Stack(binaries, tmp_path_factory.mktemp("stack"))
        await stack.start(exits)
        yield stack


@pytest.fixture
async def stack(shared_stack, monkeypatch):
    await shared_stack.prepare()
    monkeypatch.setenv("OFFSTAGE_URL", shared_stack.url)
    monkeypatch.setenv("OFFSTAGE_API_KEY", API_KEY)
    yield shared_stack
    print(shared_stack.logs())  # pytest shows it if the test failed


@pytest.fixture
async def client(stack):
    async with Client() as client:
        yield client


@pytest.fixture
async def exits():
    async with AsyncExitStack() as exits:
        yield exits


@pytest.fixture(params=["pipecat", "livekit"])
async def phone(request, stack, exits):
    if request.param == "pipecat":
        from pipecat_phone import PipecatPhone as Phone
    else:
        from livekit_phone import LiveKitPhone as Phone
    phone = Phone(exits)
    yield phone
    await phone.leaves()
