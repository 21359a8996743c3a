"""Answers an agent's hook call. Whatever goes wrong, the session starts as if there were no hook.

Agents wait for this, so it imports almost nothing.
"""

import json
import os
import time
from pathlib import Path

from pipeline.deliver.context import OPENING, context
from pipeline.deliver.places import loaded_by_agent
from pipeline.errors import NewerFormat
from pipeline.home import Home, write_file


def trace_file(home: Home, agent: str) -> Path:
    """Holds the hook's last error, for `doctor`."""
    return home.root / f"hook-{agent}.error"


def _event(data: bytes) -> dict[str, object]:
    try:
        event = json.loads(data.decode("utf-8", "surrogateescape"))
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _extra(event: dict[str, object], key: str) -> object:
    extra = event.get("extra")
    return extra.get(key) if isinstance(extra, dict) else None


def _already_given(event: dict[str, object]) -> bool:
    """Hermes calls on every turn, and resends what a hook added until a compaction drops it."""
    history = _extra(event, "conversation_history")
    return isinstance(history, list) and any(
        isinstance(message, dict) and OPENING in str(message.get("api_content")) for message in history
    )


def _leave_trace(home: Home, agent: str, cwd: str, error: Exception) -> None:
    if home.root.is_dir() and not isinstance(error, NewerFormat):
        trace = {"at": time.time(), "cwd": cwd, "error": f"{type(error).__name__}: {error}"[:500]}
        try:
            write_file(trace_file(home, agent), json.dumps(trace).encode())
        except OSError:
            return


def reply(home: Home, agent: str, data: bytes) -> str:
    """The JSON that the agent expects for the event in `data`, or "". Never raises."""
    event, cwd = _event(data), ""
    if os.environ.get("NIGHTCAP_INTERNAL") or _already_given(event):
        return ""
    try:
        given = event.get("cwd")
        cwd = os.path.abspath(given if isinstance(given, str) else "")
        # Hermes starts these without its memory files.
        unaided = _extra(event, "platform") in ("subagent", "cron")
        text = context(home, cwd, agent, without="" if unaided else loaded_by_agent(agent, cwd))
    except Exception as error:
        _leave_trace(home, agent, cwd, error)
        return ""
    if not text:
        return ""
    # Codex's parser refuses the lone surrogates that stand for a path's undecodable bytes.
    text = text.encode("utf-8", "replace").decode()
    start = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}
    return json.dumps({"context": text} if agent == "hermes" else start) + "\n"
