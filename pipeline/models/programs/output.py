"""Reads what a program printed: its JSON events, or its complaint."""

import json
import re
from contextlib import suppress
from typing import Any

from pipeline.models.base import Fatal, ModelError, Transient
from pipeline.models.failures import excerpt, is_out_of_quota, refusal
from pipeline.models.programs import back_end
from pipeline.models.programs.workplace import Finished

_LOGGED_OUT = re.compile(r"(?i)not logged in|/login|codex login|(?:sign|log) in again|unauthorized|to authenticate")
_TOO_OLD = re.compile(r"(?i)unknown option|unexpected argument|unrecognized subcommand")
_BUSY = re.compile(
    r"(?i)high demand|overloaded|at capacity|disconnected|connect|timed out|rate limit|limiting requests"
)


def json_lines(text: str) -> list[dict[str, Any]]:
    found = []
    for line in text.split("\n"):
        with suppress(ValueError):
            value = json.loads(line)
            found += [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]
    return found


def last_words(done: Finished) -> str:
    lines = [line for line in f"{done.out}\n{done.err}".splitlines() if line and not line.startswith(("{", "WARNING"))]
    return " ".join(lines[-8:]) or f"exit status {done.code} and no answer"


def complaint(name: str, said: str, status: int | None = None) -> ModelError:
    """The error for what the program said when it failed."""
    if not status and (found := re.search(r"(?:status:?|API Error:) ([45]\d\d)\b", said)):
        status = int(found[1])
    # First, because a message about a limit often suggests logging in to another account.
    if is_out_of_quota(said):
        return refusal(status, said)
    if status == 401 or _LOGGED_OUT.search(said):
        return Fatal(f"{name} is not logged in ({excerpt(said)})", back_end(name).LOGIN)
    if _TOO_OLD.search(said):
        return Fatal(f"this {name} is too old to run with its tools off ({excerpt(said)})", "Upgrade it.")
    error = refusal(status, said)
    if type(error) is ModelError and not status:
        return (Transient if _BUSY.search(said) else ModelError)(f"{name} failed: {excerpt(said)}")
    return error
