"""The file tools, as a program that runs in the sandbox: one JSON call on stdin, its result on stdout.

It sees only the standard library. It also confines itself to its folder by path, for systems with no sandbox.
"""

import json
import re
import sys
from pathlib import Path

FILES = ("MEMORY.md", "memory_summary.md")
SHOWN = 24_000
LARGEST = 8_000_000


def _file(path: str) -> Path:
    name = path.removeprefix("./")
    if name not in FILES or Path(name).is_symlink():
        raise ValueError(f"only {' and '.join(FILES)} exist here")
    return Path(name)


def view(path: str, line: int = 1) -> str:
    lines = _file(path).read_text("utf-8").splitlines(keepends=True)[max(line, 1) - 1 :]
    text = "".join(lines)
    if len(text) <= SHOWN:
        return text or "(empty)"
    text = text[: text.rfind("\n", 0, SHOWN) + 1 or SHOWN]
    following = max(line, 1) + max(text.count("\n"), 1)
    return f"{text}(The file goes on: view it from line {following}, or search. Change it with edit, not write.)"


def search(pattern: str) -> str:
    try:
        wanted = re.compile(pattern, re.I)
    except re.error:
        wanted = re.compile(re.escape(pattern), re.I)
    found = [
        f"{name}: {line}"
        for name in FILES
        for line in _file(name).read_text("utf-8").split("\n")
        if wanted.search(line)
    ]
    return "\n".join(found[:40] + [f"({len(found) - 40} more)"] * (len(found) > 40))[:SHOWN] or "no match"


def write(path: str, content: str) -> str:
    if len(content) > LARGEST:
        raise ValueError("the content is too large")
    _file(path).write_text(content, "utf-8", "replace")
    return "done"


def edit(path: str, old: str, new: str) -> str:
    text = _file(path).read_text("utf-8")
    if not old:
        return write(path, f"{text.rstrip()}\n{new.rstrip()}\n".lstrip())
    if text.count(old) != 1:
        raise ValueError(f"`old` occurs {text.count(old)} times, and must occur once")
    return write(path, text.replace(old, new))


def main() -> None:
    call = json.load(sys.stdin)
    try:
        if call["name"] not in ("view", "search", "write", "edit"):
            raise ValueError("there is no such tool")
        result = globals()[call["name"]](**json.loads(call["arguments"]))
    except (ValueError, TypeError, AttributeError, OSError, RecursionError) as error:
        result = f"error: {error}"
    sys.stdout.buffer.write(result.encode("utf-8", "replace"))


if __name__ == "__main__":
    main()
