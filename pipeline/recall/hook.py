"""Answers an agent's hook call. Whatever goes wrong, the session starts as if there were no hook.

Agents wait for this, so it imports almost nothing.
"""

import json
import os
import time
from pathlib import Path

from pipeline.agents import agent_named
from pipeline.errors import NewerFormat
from pipeline.home.paths import Home, write_file
from pipeline.recall.context import context


def trace_file(home: Home, agent: str) -> Path:
    """Holds the hook's last error, for `doctor`."""
    return home.root / f"hook-{agent}.error"


def _event(data: bytes) -> dict[str, object]:
    try:
        event = json.loads(data.decode("utf-8", "surrogateescape"))
    except (ValueError, RecursionError):
        return {}
    return event if isinstance(event, dict) else {}


def _leave_trace(home: Home, agent: str, cwd: str, error: Exception) -> None:
    if home.root.is_dir() and not isinstance(error, NewerFormat):
        trace = {"at": time.time(), "cwd": cwd, "error": f"{type(error).__name__}: {error}"[:500]}
        try:
            write_file(trace_file(home, agent), json.dumps(trace).encode())
        except OSError:
            return


def reply(home: Home, agent: str, data: bytes) -> str:
    """The JSON that the agent expects for the event in `data`, or "". Never raises."""
    cwd = ""
    try:
        if os.environ.get("NIGHTCAP_INTERNAL") or not (event := agent_named(agent).hook_event(_event(data))):
            return ""
        text = context(home, cwd := event.cwd, agent, without=event.loaded)
    except Exception as error:
        _leave_trace(home, agent, cwd, error)
        return ""
    # Codex's parser refuses the lone surrogates that stand for a path's undecodable bytes.
    return text and json.dumps(agent_named(agent).hook_answer(event, text.encode("utf-8", "replace").decode())) + "\n"
