"""pi. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import PLAIN_CITING, HookEvent, plain_context, plugin_event

TITLE = "pi"
HOME_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")
SHELL_VARIABLES: tuple[str, ...] = ("PI_CODING_AGENT",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000
SHELL_TOOLS: tuple[str, ...] = ("bash",)
EDIT_TOOLS: tuple[str, ...] = ("edit", "write")
READS_ANYWHERE = True


def folder() -> str:
    return os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent"


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    """Every version of the extension looks up what it sends as `loaded` at each call."""
    return plugin_event(payload | {"live": "loaded" in payload})


hook_answer = plain_context
