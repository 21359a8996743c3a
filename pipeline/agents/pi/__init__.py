"""pi. The hooks import this module, so it imports almost nothing."""

import os

TITLE = "pi"
HOME_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
SHELL_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT",)
CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"
MOST_BYTES = 120_000


def folder() -> str:
    return os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"
