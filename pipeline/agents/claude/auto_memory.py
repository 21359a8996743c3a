"""Where Claude Code keeps a project's memory, and how much of it is loaded. The hooks import this module."""

import os
from pathlib import Path

from pipeline.agents.files import read
from pipeline.home.project import project_root

INDEX_LINES, INDEX_CHARACTERS = 200, 25_000
_NAME_LENGTH = 200


def memory_folder(folder: Path, root: str) -> Path:
    """The memory folder, in the agent's `folder`, for the project at `root`."""
    # Claude Code, being JavaScript, takes UTF-16 units for characters.
    units = memoryview(root.encode("utf-16", "surrogatepass")[2:]).cast("H")
    name = "".join(chr(unit) if unit < 128 and chr(unit).isalnum() else "-" for unit in units)
    if len(name) > _NAME_LENGTH:
        number, digits = 0, ""
        for unit in units:
            number = (number * 31 + unit) % 2**32
        number = min(number, 2**32 - number)
        while number or not digits:
            number, digit = divmod(number, 36)
            digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
        name = f"{name[:_NAME_LENGTH]}-{digits}"
    return folder / "projects" / name / "memory"


def loaded_index(folder: Path, cwd: str) -> str:
    """The part of its index that it loads by itself. In doubt it is empty, so that the hook sends everything."""
    if os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
        return ""
    root = project_root(cwd)
    index = read(memory_folder(folder, root) / "MEMORY.md")
    if not index:
        return ""
    places = (folder, Path(root, ".claude"), Path(cwd, ".claude"))
    settings = (read(place / name) or "" for place in places for name in ("settings.json", "settings.local.json"))
    if any('"autoMemory' in text for text in settings):
        return ""
    # No character takes fewer bytes than UTF-16 units.
    lines = "\n".join(index.split("\n")[:INDEX_LINES])
    return lines.encode("utf-8", "replace")[:INDEX_CHARACTERS].decode(errors="ignore")
