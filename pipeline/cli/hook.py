"""Answers the plain forms of `nightcap context` without loading the command-line library."""

import sys

from pipeline.deliver.context import AGENT_BYTES, context
from pipeline.errors import NightcapError
from pipeline.home import Home


def answer(arguments: list[str]) -> bool:
    """False when the full command has to deal with it: help, JSON, a mistake or an error."""
    options = dict(zip(arguments[::2], arguments[1::2], strict=False))
    agent = options.get("--agent")
    if len(arguments) % 2 or options.keys() - {"--cwd", "--agent"} or (agent and agent not in AGENT_BYTES):
        return False
    try:
        text = context(Home(), options.get("--cwd", "."), agent)
    except (NightcapError, OSError, ValueError):
        return False
    sys.stdout.buffer.write(text.encode("utf-8", "replace"))
    return True
