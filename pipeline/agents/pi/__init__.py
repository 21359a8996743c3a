"""pi. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import PLAIN_CITING, plain_context, plugin_event

TITLE = "pi"
HOME_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
SHELL_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000


def folder() -> str:
    return os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"


hook_event, hook_answer = plugin_event, plain_context
