"""A Hermes plugin that adds what Nightcap remembers to a prompt, a tool call and the end of a turn.

`nightcap connect hermes` writes this file, and replaces any change to it.
"""

import json
import os
import subprocess
from importlib import import_module
from typing import Any

COMMAND = ["nightcap"]
TOOLS = ["tools"]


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
    """What Nightcap has for this call. It is "" after any fault."""
    try:
        stdin = json.dumps(call, default=str).encode()
        return str(json.loads(subprocess.run(COMMAND, input=stdin, capture_output=True, timeout=10).stdout)["context"])
    except Exception:
        return ""


def _at(moment: str, session_id: str = "", task_id: str = "", **fields: Any) -> str:
    return _ask({"moment": moment, "cwd": _folder(task_id or session_id), "conversation": session_id} | fields)


def add_memory(session_id: str = "", task_id: str = "", **turn: Any) -> dict[str, str] | None:
    text = _ask({"session_id": session_id, "cwd": _folder(task_id, turn.get("platform", "")), "extra": turn})
    return {"context": text} if text else None


def stop_call(tool_name: str = "", args: Any = None, **call: Any) -> dict[str, str] | None:
    text = _at("before", tool=tool_name, arguments=args, **call) if tool_name in TOOLS else ""
    return {"action": "block", "message": text} if text else None


def add_to_result(tool_name: str = "", args: Any = None, result: str = "", **call: Any) -> str | None:
    """None leaves the result as it is, which is also the answer to any fault."""
    try:
        outcome = json.loads(result)
        if tool_name == "terminal" and outcome.get("exit_code"):
            text = _at(
                "failure", command=args.get("command"), text=outcome.get("output") or outcome.get("error"), **call
            )
        else:
            ran = tool_name in TOOLS and not outcome.get("error")
            text = _at("after", tool=tool_name, arguments=args, **call) if ran else ""
        return json.dumps(outcome | {"nightcap": text}, ensure_ascii=False) if text else None
    except Exception:
        return None


def go_on(session_id: str = "", **turn: Any) -> dict[str, str] | None:
    return {"action": "continue", "message": text} if (text := _at("finishing", session_id)) else None


def register(ctx: Any) -> None:
    ctx.register_hook("pre_llm_call", add_memory)
    ctx.register_hook("pre_tool_call", stop_call)
    ctx.register_hook("transform_tool_result", add_to_result)
    ctx.register_hook("pre_verify", go_on)
