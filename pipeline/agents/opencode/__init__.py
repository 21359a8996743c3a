"""OpenCode. The hooks import this module, so it imports almost nothing."""

import os

TITLE = "OpenCode"
HOME_VARIABLES: tuple[str, ...] = ("XDG_DATA_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("OPENCODE",)
CITING = "When a note shapes your reply, cite its id as [m:ID], or the note expires.\n"
MOST_BYTES = 120_000


def folder() -> str:
    return os.path.join(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "opencode")
