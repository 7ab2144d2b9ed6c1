"""The manual's snippets that need no framework."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import manual
import pytest
from lines import DEPOSIT, GREETING, HOLDING, ONE_CHARGE, WHOLE_BOOKING, fixed_lines
from stack import DEADLINE, ROOT, TABLE


@pytest.mark.parametrize("page", manual.PAGES)
def test_every_snippet_is_run_or_says_that_it_is_not(page):
    tests = "".join(path.read_text() for path in Path(__file__).parent.glob("*.py"))
    for heading, text in manual.sections(page).items():
        if "```" in text and "Not run by a test" not in text:
            assert f'"{heading}"' in tests
            assert manual.snippet(page, heading)


@pytest.mark.parametrize("line", [0, 1], ids=["by path", "from git"])
def test_it_installs(line, tmp_path):
    clone, target = tmp_path / "clone", tmp_path / "target"
    shutil.copytree(ROOT / "client/python", clone / "client/python", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm package"
    subprocess.run(git, shell=True, cwd=clone, check=True)
    command = manual.snippet("python.md", "Install").splitlines()[line]
    command = re.sub(r"git\+https://[^#]+", f"git+file://localhost{clone}", command)
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m {command} "$@"', sys.executable, *offline], cwd=clone, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert (target / "offstage/py.typed").exists()
    metadata = next(target.glob("*.dist-info/METADATA")).read_text()
    assert re.findall(r"Provides-Extra: (.*)", metadata) == ["livekit", "pipecat", "tools"]
    check = "import sys, offstage; print(offstage.__file__, 'pipecat' in sys.modules or 'livekit' in sys.modules)"
    found = subprocess.check_output([sys.executable, "-c", check], env=os.environ | {"PYTHONPATH": target}, text=True)
    assert found.split() == [str(target / "offstage/__init__.py"), "False"]


async def test_the_rest_client(stack, capsys):
    await asyncio.to_thread(manual.run, "python.md", "The REST client")

    assert capsys.readouterr().out.splitlines() == [GREETING, f"{HOLDING} {DEPOSIT}"]


async def test_your_own_voice_loop(stack, capsys):
    converse = manual.run("python.md", "Your own voice loop")["converse"]
    await asyncio.wait_for(converse([TABLE, "Yes"]), DEADLINE)

    assert fixed_lines(capsys.readouterr().out) == f"{WHOLE_BOOKING} Hangup()"
    assert await stack.charges() == ONE_CHARGE
