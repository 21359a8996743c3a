"""Gemini CLI. The hooks import this module, so it imports almost nothing."""

import os

TITLE = "Gemini CLI"
HOME_VARIABLES: tuple[str, ...] = ("GEMINI_CLI_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("GEMINI_CLI",)
CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"
MOST_BYTES = 120_000


def folder() -> str:
    return os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini")
