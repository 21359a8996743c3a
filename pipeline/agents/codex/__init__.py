"""Codex. The hooks import this module, so it imports almost nothing."""

import os

from pipeline.agents.hook_event import START, HookEvent, additional_context, text_field

TITLE = "Codex"
HOME_VARIABLES: tuple[str, ...] = ("CODEX_HOME",)
SHELL_VARIABLES: tuple[str, ...] = ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")
CITING = (
    "When a note shapes your reply, end the reply with its id, or the note expires: "
    "<oai-mem-citation><citation_entries>\nMEMORY.md:1-1|note=[m:ID]\n</citation_entries></oai-mem-citation>\n"
)
# Past about 10,000 bytes it cuts the middle out.
MOST_BYTES = 9_600


def folder() -> str:
    return os.environ.get("CODEX_HOME") or "~/.codex"


def hook_event(payload: dict[str, object]) -> HookEvent | None:
    cwd = os.path.abspath(text_field(payload, "cwd"))
    return HookEvent(START, cwd, text_field(payload, "session_id"), name="SessionStart")


hook_answer = additional_context
