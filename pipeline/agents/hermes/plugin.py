"""A Hermes plugin that adds what Nightcap remembers to a prompt, and to the result of a failed command.

`nightcap connect hermes` writes this file, and replaces any change to it.
"""

import json
import os
import subprocess
from importlib import import_module
from typing import Any

COMMAND = ["nightcap"]


def _folder(task_id: str, platform: str = "") -> str:
    """The session's folder. The process of an editor or of the TUI serves sessions in any."""
    try:
        terminal = import_module("tools.terminal_tool")
        chosen = terminal.resolve_task_overrides(task_id).get("cwd")
        inherited = terminal.get_session_cwd(task_id) if platform == "subagent" else None
        return str(chosen or inherited or import_module("agent.runtime_cwd").resolve_agent_cwd())
    except Exception:
        # These are Hermes's inner workings, which another version may lack.
        return os.getcwd()


def _ask(call: dict[str, Any]) -> str:
    stdin = json.dumps(call, default=str).encode()
    answer = subprocess.run(COMMAND, input=stdin, capture_output=True, timeout=10).stdout
    return str(json.loads(answer)["context"]) if answer else ""


def add_memory(session_id: str = "", task_id: str = "", **turn: Any) -> dict[str, str] | None:
    """None adds nothing, which is also the answer to any fault."""
    try:
        text = _ask({"session_id": session_id, "cwd": _folder(task_id, turn.get("platform", "")), "extra": turn})
        return {"context": text} if text else None
    except Exception:
        return None


def add_lesson(tool_name: str = "", args: Any = None, result: str = "", **call: Any) -> str | None:
    """None leaves the result as it is, which is also the answer to any fault."""
    try:
        if tool_name != "terminal" or not (outcome := json.loads(result)).get("exit_code"):
            return None
        failure = {
            "moment": "failure",
            "cwd": _folder(call.get("task_id", "")),
            "conversation": call.get("session_id"),
            "command": args.get("command"),
            "text": outcome.get("output") or outcome.get("error"),
        }
        return json.dumps(outcome | {"nightcap": text}, ensure_ascii=False) if (text := _ask(failure)) else None
    except Exception:
        return None


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", add_memory)
    ctx.register_hook("transform_tool_result", add_lesson)
