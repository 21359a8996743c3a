"""A Hermes plugin that adds what Nightcap remembers about a failed command to its result.

`nightcap connect hermes` writes this file, and replaces any change to it.
"""

import json
import os
import subprocess
from typing import Any

COMMAND = ["nightcap"]


def add_lesson(tool_name: str = "", args: Any = None, result: str = "", session_id: str = "", **_: Any) -> str | None:
    """None leaves the result as it is, which is also the answer to any fault."""
    try:
        if tool_name != "terminal" or not (outcome := json.loads(result)).get("exit_code"):
            return None
        call = {
            "moment": "failure",
            "cwd": os.getcwd(),
            "conversation": session_id,
            "command": args.get("command"),
            "text": outcome.get("output") or outcome.get("error"),
        }
        answer = subprocess.run(COMMAND, input=json.dumps(call).encode(), capture_output=True, timeout=10).stdout
        return json.dumps(outcome | {"nightcap": json.loads(answer)["context"]}, ensure_ascii=False) if answer else None
    except Exception:
        return None


def register(ctx: Any) -> None:
    ctx.register_hook("transform_tool_result", add_lesson)
