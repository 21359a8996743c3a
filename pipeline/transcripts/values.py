"""Takes values out of untrusted JSON, where any field may have any type."""

import json
import re
import shlex
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

Record = dict[str, Any]

LENIENT = json.JSONDecoder(strict=False)
_INTEGER = re.compile(r"\s*-?\d{1,18}\s*")
_EPOCH = re.compile(r"\d{9,19}(?:\.\d+)?")
_MAIN_ARGUMENTS = (
    "command",
    "cmd",
    "file_path",
    "filePath",
    "notebook_path",
    "url",
    "pattern",
    "query",
    "path",
    "skill",
)


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def integer(value: object) -> int | None:
    if isinstance(value, str):
        return int(value) if _INTEGER.fullmatch(value) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if abs(value) < 2**63 and value == int(value) else None


def embedded(value: object) -> Any:
    """The value, or what it holds if it is JSON inside a string."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    try:
        return LENIENT.decode(value)
    except (ValueError, RecursionError):
        return None


def parts(content: object) -> list[Record]:
    """A message's content as a list of typed parts, whichever way it was written."""
    found = content if isinstance(content, list) else [content]
    return [{"type": "text", "text": p} if isinstance(p, str) else p for p in found if isinstance(p, str | dict)]


def part_text(part: Record) -> str:
    if part.get("type") in ("thinking", "reasoning") or part.get("thought"):
        return ""
    text = part.get("text")
    return string(text.get("value") if isinstance(text, dict) else text)


def content_text(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(filter(None, map(part_text, parts(content))))


def command_line(value: object) -> str:
    """A command given as one string or as an argument list, without the shell that wraps it."""
    if not isinstance(value, list):
        return string(value)
    words = [string(word) for word in value]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else shlex.join(words)


def main_argument(arguments: object) -> str:
    given = mapping(embedded(arguments))
    for name in _MAIN_ARGUMENTS:
        if name in given:
            return command_line(given[name])
    return ""


def moment(value: object) -> datetime | None:
    """An ISO 8601, RFC 2822 or epoch time, in UTC. No zone means UTC."""
    try:
        if isinstance(value, str):
            found = _written_moment(value.strip())
        elif isinstance(value, int | float):
            found = _epoch_moment(float(value))
        else:
            return None
        if found.tzinfo is not UTC:
            found = found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError, IndexError):
        return None
    # Zero and the ends of the calendar stand for "unknown", and would overflow date arithmetic.
    return found if 1970 < found.year < 3000 else None


def _written_moment(text: str) -> datetime:
    if text[4:5] != "-" and _EPOCH.fullmatch(text):
        return _epoch_moment(float(text))
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if text[:4].isdigit():
            return datetime.fromisoformat(text.upper().removesuffix("UTC").strip().replace("/", "-"))
        return parsedate_to_datetime(text)


def _epoch_moment(number: float) -> datetime:
    per_second = next((unit for unit in (1, 1e3, 1e6) if number / unit < 1e11), 1e9)
    return datetime.fromtimestamp(number / per_second, UTC)
