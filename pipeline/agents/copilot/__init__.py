"""Copilot CLI. The hooks import this module, so it imports almost nothing."""

import os

TITLE = "Copilot CLI"
HOME_VARIABLES: tuple[str, ...] = ("COPILOT_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("COPILOT_CLI",)
CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"
MOST_BYTES = 120_000


def folder() -> str:
    return os.environ.get("COPILOT_HOME") or "~/.copilot"
