"""Recognises Claude Code's memory folders, and reads their topic files."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pipeline.agents.notes import (
    HOW,
    WHY,
    MemoryFolder,
    Note,
    goes_on,
    indexed_folder,
    present_folder,
    without_our_lines,
)
from pipeline.home.project import project_root
from pipeline.memory.entry import Kind
from pipeline.text.blocks import Block, blocks, joined

PLACES: tuple[str, ...] = (".claude/memory", "projects/*/memory")
_FRONT_MATTER = re.compile(r"(?s)\A\s*+---\n(.*?)\n---[ \t]*(?:\n|\Z)")
_FIELD = re.compile(r"""(?m)^[ \t]*+(\w+): *+["']?(.*?)["']?$""")
_KINDS: dict[str, Kind] = {"user": "preference", "feedback": "convention"}
# In characters: a longer memory is cut into pieces of about `_ROOM`.
_LONGEST_WHOLE, _ROOM = 1800, 1000


def memory_in(folder: Path) -> MemoryFolder | None:
    return indexed_folder(folder, root) if (root := project_of(folder)) else None


def notes_in(file: Path, content: str) -> Iterator[Note] | None:
    if not (front := _FRONT_MATTER.match(content := without_our_lines(content))):
        return None
    return _topic_file(dict(_FIELD.findall(front[1])), blocks(content[front.end() :]))


def _topic_file(fields: dict[str, str], body: list[Block]) -> Iterator[Note]:
    """Claude Code keeps one memory in a file, unless the file gives several reasons."""
    type_, name = fields.get("type", ""), fields.get("name", "")
    title = name if " " in name else fields.get("description") or name.replace("_", " ")
    several = sum(bool(WHY.match(block.text)) for block in body) > 1
    groups: list[list[Block]] = [[]]
    for block in body:
        begins = block.form == "heading" or (block.form == "paragraph" and not goes_on(block.text))
        if several and begins and any(WHY.match(earlier.text) for earlier in groups[-1]):
            groups.append([])
        groups[-1].append(block)
    for group in groups:
        # The reason is history, and stays in the quote. Lists and exceptions are part of the rule.
        parts = [HOW.sub("", b.text) + ":" * (b.form == "heading") for b in group if not WHY.match(b.text)]
        pieces = _packed(parts) or [fields.get("description", "")]
        titled = len(pieces) > 1 or (type_ not in _KINDS and not several)
        for piece in pieces:
            quote = piece if len(pieces) > 1 else joined([block.text for block in group]) or piece
            text = f"{title}: {piece}" if titled and title and piece != title else piece
            yield Note(text, quote, _KINDS.get(type_, "fact"), title, everywhere=type_ == "user")


def _packed(parts: list[str]) -> list[str]:
    if len(whole := joined(parts)) < _LONGEST_WHOLE:
        return [whole] * bool(whole)
    pieces: list[str] = []
    for part in parts:
        if pieces and (len(pieces[-1]) + len(part) < _ROOM or pieces[-1].endswith(":")):
            pieces[-1] = joined([pieces[-1], part])
        else:
            pieces.append(part)
    return pieces


def project_of(folder: Path) -> Path | None:
    if folder.parent.name == ".claude" and (folder.parent.parent / ".git").exists():
        return folder.parent.parent
    for transcript in sorted(folder.parent.glob("*.jsonl")) if folder.name == "memory" else ():
        with suppress(OSError), transcript.open("rb") as file:
            for line in islice(file, 50):
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    if root := present_folder(json.loads(line)["cwd"]):
                        return Path(project_root(str(root)))
    # Transcripts are deleted sooner than memory, which leaves the folder's name.
    named = list(_spelled(Path("/"), folder.parent.name)) if folder.name == "memory" else []
    return Path(project_root(str(named[0]))) if len(named) == 1 else None


def _spelled(parent: Path, name: str) -> Iterator[Path]:
    """The folders whose path gives `name` when all but letters and digits become dashes."""
    with suppress(OSError):
        for child in os.listdir(parent) if name.startswith("-") else ():
            part = "-" + re.sub("[^A-Za-z0-9]", "-", child)
            if f"{name}-".startswith(f"{part}-") and os.path.isdir(parent / child):
                yield from _spelled(parent / child, name[len(part) :]) if name != part else [parent / child]
