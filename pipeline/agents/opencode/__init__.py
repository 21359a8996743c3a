"""OpenCode. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import PLAIN_CITING, plain_context, plugin_event

TITLE = "OpenCode"
HOME_VARIABLES: tuple[str, ...] = ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG")
STORE_VARIABLE = "OPENCODE_DB"
SHELL_VARIABLES: tuple[str, ...] = ("OPENCODE",)
CITING, CITATION = PLAIN_CITING, ""
MOST_BYTES = 120_000
SHELL_TOOLS: tuple[str, ...] = ("bash", "shell")
EDIT_TOOLS: tuple[str, ...] = ("edit", "write", "apply_patch", "patch")
READS_ANYWHERE = False


def folder() -> str:
    return os.path.join(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "opencode")


def usual_settings() -> str:
    return os.path.abspath(
        os.path.expanduser(os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode"))
    )


def is_persons_terminal() -> bool:
    """Its terminal pane inherits its variables. OpenCode 2 marks its own commands so too, but adds their session."""
    return bool(os.environ.get("OPENCODE_TERMINAL")) and os.isatty(0) and not os.environ.get("OPENCODE_SESSION_ID")


hook_event, hook_answer = plugin_event, plain_context
