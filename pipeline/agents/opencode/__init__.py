"""OpenCode. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import PLAIN_CITING, plain_context, plugin_event

TITLE = "OpenCode"
HOME_VARIABLES: tuple[str, ...] = ("XDG_DATA_HOME", "XDG_CONFIG_HOME")
SHELL_VARIABLES: tuple[str, ...] = ("OPENCODE",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000


def folder() -> str:
    return os.path.join(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "opencode")


hook_event, hook_answer = plugin_event, plain_context
