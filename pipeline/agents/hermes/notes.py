"""Reads Hermes's `MEMORY.md` and `USER.md`, whose entries stand between lines of `§`."""

import re
from collections.abc import Iterator
from pathlib import Path

from pipeline.agents.notes import OURS, MemoryFolder, Note, existing, markdown_files
from pipeline.memory.entry import Kind
from pipeline.text.blocks import blocks, joined

PLACES: tuple[str, ...] = ("profiles/*/memories",)
_BREAK = re.compile(r"(?m)^§[ \t]*$")


def memory_in(folder: Path) -> MemoryFolder | None:
    files = existing(folder, "MEMORY.md", "USER.md")
    return MemoryFolder(files, files) if folder / "USER.md" in files and markdown_files(folder) == files else None


def notes_in(file: Path, content: str) -> Iterator[Note] | None:
    # With one entry, a file has no separator to tell it by.
    in_its_place = file.name == "USER.md" or (file.parent.name == "memories" and not re.search(r"(?m)^#+ ", content))
    if not (in_its_place or _BREAK.search(content)):
        return None
    kind: Kind = "preference" if file.name == "USER.md" else "fact"
    entries = (entry for entry in _BREAK.split(content) if not OURS.search(entry))
    return (Note(joined([block.text for block in blocks(entry)]), entry, kind, everywhere=True) for entry in entries)
