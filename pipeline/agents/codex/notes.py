"""Reads the `MEMORY.md` and `memory_summary.md` that Codex's own consolidator writes."""

import re
from collections.abc import Iterator
from pathlib import Path

from pipeline.agents.notes import MemoryFolder, Note, existing, markdown_files, without_our_lines
from pipeline.memory.entry import Kind
from pipeline.text.blocks import Block, blocks

PLACES: tuple[str, ...] = ()
_SECTIONS: dict[str, Kind] = {
    "user profile": "preference",
    "user preferences": "preference",
    "general tips": "procedure",
    "reusable knowledge": "fact",
    "failures and how to do differently": "pitfall",
}


def memory_in(folder: Path) -> MemoryFolder | None:
    if not (existing(folder, "raw_memories.md") or (folder / "rollout_summaries").is_dir()):
        return None
    # Its raw memories and rollout summaries are records of the past, not claims about today.
    files = [*existing(folder, "MEMORY.md", "memory_summary.md"), *markdown_files(folder / "skills")]
    return MemoryFolder(files, existing(folder, "memory_summary.md"))


def notes_in(file: Path, content: str) -> Iterator[Note] | None:
    # Its files have no front matter.
    if content.lstrip().startswith("---") or not re.search(r"(?mi)^# Task Group\b|^## What's in Memory", content):
        return None
    return _sections(blocks(without_our_lines(content)))


def _sections(body: list[Block]) -> Iterator[Note]:
    """Only the consolidated sections. Task lists, keywords and the index are records of past sessions."""
    cwd, section = None, ""
    for block in body:
        if block.form == "heading" and block.level <= 2:
            cwd, section = None if block.level == 1 else cwd, block.text
        elif block.text.startswith("applies_to:"):
            folder = re.search(r"cwd=`?((?:/|~/|[A-Z]:\\).*?)(?:[;,`]| (?:and|or|plus) | \(|$)", block.text)
            cwd = folder[1].rstrip("/*") if folder else None
        elif block.form != "heading" and (kind := _SECTIONS.get(section.lower())):
            text = re.sub(r" ?\[(?:Task [\d, ]+|ad-hoc note)\]", "", block.text)
            yield Note(
                text[:1].upper() + text[1:] if text.startswith("when ") else text, block.text, kind, "", cwd, not cwd
            )
