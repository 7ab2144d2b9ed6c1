"""Starts a model server, the booking backend and offstage, holds one spoken call, and stops them."""

import argparse
import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import aiohttp
from loguru import logger
from offstage import Client

import models

PLAYBOOK = Path(__file__).parent.parent / "booking" / "booking.yaml"
START_TIMEOUT = 300


def serve(stack: ExitStack, logs: Path, ready: str, command: list[str], env: dict[str, str]) -> str:
    """Runs a server until the stack closes. Returns the group of `ready` once its output matches."""
    log = logs / f"{command[0]}.log"
    with log.open("w") as out:
        # In a session of its own, it is spared Ctrl-C, and so the servers stop in order.
        server = subprocess.Popen(command, env=env, stdout=out, stderr=out, start_new_session=True)
    stack.callback(stop, server)
    deadline = time.monotonic() + START_TIMEOUT
    while not (found := re.search(ready, log.read_text(errors="replace"))):
        if server.poll() is not None or time.monotonic() > deadline:
            raise SystemExit(f"{command[0]} did not start: see {log}")
        time.sleep(0.2)
    return found[1]


def stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(20)
    except subprocess.TimeoutExpired:
        pass
    finally:
        server.kill()
        server.wait()


async def warm_up(gateway: str, llama: str) -> None:
    """Has llama.cpp read both prompts in a call of its own, since a CPU can take longer over that than a turn may."""
    async with Client(url=gateway) as client, aiohttp.ClientSession() as http:
        await client.start("warm-up", "booking")
        system = (await client.speech("warm-up"))["system"]
        await client.send("warm-up", {"kind": "utterance", "text": "Hello."})
        messages = [{"role": "system", "content": system}, {"role": "user", "content": "Hello."}]
        async with http.post(f"{llama}/chat/completions", json={"messages": messages, "max_tokens": 1}) as answer:
            answer.raise_for_status()


def main() -> int:
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct", help="or a GGUF file")
    parser.add_argument("--whisper", default="openai/whisper-base")
    parser.add_argument("--out", type=Path, help="the folder for call.wav and the logs")
    parser.add_argument("--say", action="append", default=[], help="a line for the caller, before its own; repeatable")
    parser.add_argument("--threads", type=int, default=-1, help="for llama.cpp; 1 suits a busy machine")
    args = parser.parse_args()
    out = args.out or args.cache / "last-call"
    out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger.remove()
    logger.add(out / "pipecat.log", mode="w", level="DEBUG")
    from phone import Speech, hold_call  # Pipecat logs as it is imported

    speech = Speech(models.whisper(args.whisper, args.cache / "models"))
    gguf = models.language_model(args.model, args.cache / "models")
    # The call is this machine's alone, whatever cluster or keys the shell is set up for.
    env = {k: v for k, v in os.environ.items() if not k.startswith(("OFFSTAGE_", "TEMPORAL_", "OPENAI_", "BOOKING_"))}
    with ExitStack() as stack:
        print("Starting llama.cpp, the backend and offstage", flush=True)
        # A slot each for the Director and the Talker, so that both prompts stay cached.
        llama = ["llama-server", "--model", str(gguf), "--host", "127.0.0.1", "--port", "0", "--parallel", "2"]
        llama += [
            "--ctx-size",
            "4096",
            "--temp",
            "0",
            "--predict",
            "200",
            "--poll",
            "0",
            "--threads",
            str(args.threads),
        ]
        env["OPENAI_BASE_URL"] = serve(stack, out, r"(?s)model loaded.*listening on (\S+)\n", llama, env) + "/v1"
        backend = ["backend", "--listen", "127.0.0.1:0"]
        env["BOOKING_URL"] = serve(stack, out, r"BOOKING_URL=(\S+)\n", backend, env)
        dev = ["offstage", "dev", str(PLAYBOOK), "--model", "openai/local", "--listen", "127.0.0.1:0"]
        dev += ["--port", "0", "--http-port", "0", "--ui-port", "0"]
        dev += ["--data", stack.enter_context(tempfile.TemporaryDirectory())]
        gateway = serve(stack, out, r"(?s)Gateway\s+(\S+).*ready:", dev, env)

        asyncio.run(warm_up(gateway, env["OPENAI_BASE_URL"]))
        booked = asyncio.run(hold_call(gateway, speech, args.say, out))
        with urllib.request.urlopen(env["BOOKING_URL"] + "/ledger", timeout=10) as ledger:
            print("Ledger:", json.dumps(json.load(ledger)))
    print(f"Model: {args.model}. Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")
    print(f"The audio and the logs are in {out}")
    return 0 if booked else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
