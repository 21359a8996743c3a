"""Answers the plain forms of `nightcap context`, and the agents' hooks, without loading the command-line library."""

import os
import sys

from pipeline.agents import NAMES
from pipeline.errors import NightcapError
from pipeline.home.paths import Home
from pipeline.recall.context import context
from pipeline.recall.hook import reply


def answer_hook(home: Home, agent: str) -> None:
    try:
        event = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
        data = reply(home, agent, event).encode()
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
