"""What the agents' memory folders, and the notes in their files, have in common."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from pipeline.memory.entry import Kind

OURS = re.compile(r"\[m:[0-9a-z]{6}|\bnightcap-[\w-]{1,80}\.md\b|\(nightcap [0-9a-f]{4}\)")
"""Marks text that Nightcap put there."""
WHY, HOW = re.compile(r"(?i)why: *"), re.compile(r"(?i)how to apply: *")
_REFERS_BACK = re.compile(r"(?:It|They|These|Those|That|This (?:is|means|way|ensures|avoids)|Otherwise|However)\b")


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    quote: str
    kind: Kind = "fact"
    title: str = ""
    """The name or heading that it stood under."""
    cwd: str | None = None
    everywhere: bool = False


@dataclass(frozen=True)
class MemoryFolder:
    files: list[Path]
    loaded: list[Path]
    root: Path | None = None
    index: Path | None = None  # The file from which every other should be reachable.


def existing(folder: Path, *names: str) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)]


def markdown_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in ("node_modules", "archive")]
        found += existing(Path(parent), *(name for name in files if name.endswith(".md")))
    return sorted(found)


def present_folder(root: object) -> Path | None:
    return Path(root) if isinstance(root, str) and os.path.isabs(root) and os.path.isdir(root) else None


def indexed_folder(folder: Path, root: Path | None = None) -> MemoryFolder:
    """The usual form: an index or a summary that is always loaded, and other files that are read on demand."""
    index = existing(folder, "MEMORY.md")
    loaded = existing(folder, "memory_summary.md") or index
    return MemoryFolder(markdown_files(folder), loaded, root, index[0] if index and loaded == index else None)


def without_our_lines(content: str) -> str:
    return "\n".join(line for line in content.split("\n") if not OURS.search(line))


def goes_on(text: str) -> bool:
    """Whether a block makes sense only after the one before it."""
    return any(start.match(text) for start in (WHY, HOW, _REFERS_BACK))
