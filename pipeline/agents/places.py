"""Where each agent keeps its memory files, and which entries it will load from them by itself.

The session-start hook imports this module, so it imports almost nothing.
"""

import os
from pathlib import Path

from pipeline.agents import agent_folder
from pipeline.home.project import project_root

TITLES = {"codex": "Codex", "claude": "Claude Code", "hermes": "Hermes"}
INDEX_LINES, INDEX_CHARACTERS = 200, 25_000
_NAME_LENGTH = 200


def read(path: Path) -> str | None:
    """A file's text, in a form that is written back as the same bytes. None when there is no such file."""
    try:
        return path.read_bytes().decode("utf-8", "surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


def utf16_units(text: str) -> memoryview:
    """What Claude Code, being JavaScript, takes for characters."""
    return memoryview(text.encode("utf-16", "surrogatepass")[2:]).cast("H")


def claude_memory(folder: Path, root: str) -> Path:
    """Claude Code's memory folder for the project at `root`."""
    units = utf16_units(root)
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


def loaded_by_agent(agent: str, cwd: str) -> str:
    """The text that the agent loads from its own memory files. In doubt it is empty, so the hook sends everything."""
    folder = agent_folder(agent)
    if agent == "hermes":
        return "\n".join(read(folder / "memories" / name) or "" for name in ("MEMORY.md", "USER.md"))
    if agent != "claude" or os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
        return ""
    root = project_root(cwd)
    index = read(claude_memory(folder, root) / "MEMORY.md")
    if not index:
        return ""
    places = (folder, Path(root, ".claude"), Path(cwd, ".claude"))
    settings = (read(place / name) or "" for place in places for name in ("settings.json", "settings.local.json"))
    if any('"autoMemory' in text for text in settings):
        return ""
    # No character takes fewer bytes than UTF-16 units.
    return (
        "\n".join(index.split("\n")[:INDEX_LINES]).encode("utf-8", "replace")[:INDEX_CHARACTERS].decode(errors="ignore")
    )
