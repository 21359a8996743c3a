"""Answers the plain forms of `nightcap context`, and the agents' hooks, without loading the command-line library."""

import json
import os
import select
import sys
import time

from pipeline.agents import NAMES
from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.recall.context import context
from pipeline.recall.hook import reply

_MOST_SECONDS, _MOST_BYTES = 1.5, 200_000_000


def _is_whole(data: bytes) -> bool:
    try:
        return data.rstrip().endswith(b"}") and bool(json.loads(data.decode("utf-8", "surrogateescape")))
    except (ValueError, RecursionError):
        return False


def _read_event() -> bytes:
    """What is on stdin. A caller that leaves it open is not waited for."""
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    data, deadline = bytearray(), time.monotonic() + _MOST_SECONDS
    while len(data) < _MOST_BYTES and (left := deadline - time.monotonic()) > 0:
        if select.select([0], [], [], min(left, 0.05))[0]:
            if not (chunk := os.read(0, 1 << 20)):
                break
            data += chunk
        elif _is_whole(bytes(data)):
            break
    return bytes(data)


def answer_hook(home: Home, agent: str) -> None:
    try:
        data = reply(home, agent, _read_event()).encode()
        while data:
            data = data[os.write(1, data) :]
    except OSError:
        # The agent has stopped listening.
        return


def answer(arguments: list[str]) -> bool:
    """False when the full command has to deal with it: help, JSON, a mistake or an error."""
    options = dict(zip(arguments[::2], arguments[1::2], strict=False))
    if len(arguments) % 2:
        return False
    if options.get("--hook") in NAMES and options.keys() <= {"--hook", "--home"}:
        answer_hook(Home(options.get("--home")), options["--hook"])
        return True
    agent = options.get("--agent")
    if options.keys() - {"--cwd", "--agent"} or (agent and agent not in NAMES):
        return False
    try:
        text = context(Home(), options.get("--cwd", "."), agent)
    except (NightcapError, OSError, ValueError):
        return False
    sys.stdout.buffer.write(text.encode("utf-8", "replace"))
    return True
