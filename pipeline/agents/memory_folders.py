"""Recognises whose memory a folder holds: which files count, which are always loaded, and about which project."""

import json
import re
from contextlib import suppress
from pathlib import Path

from pipeline.agents import note_formats
from pipeline.agents.notes import MemoryFolder, existing, indexed_folder, present_folder

__all__ = ["MemoryFolder", "folders_in_home", "has_main_file", "memories_in"]


def memories_in(folder: Path) -> list[MemoryFolder]:
    """`folder` is a memory folder, or a home or repository that holds some."""
    inner = [] if has_main_file(folder) else folders_in_home(folder)
    return [memory for found in inner or [folder] for memory in _recognise(found)]


def has_main_file(folder: Path) -> bool:
    return bool(existing(folder, "MEMORY.md", "USER.md", "memory_summary.md"))


def folders_in_home(home: Path) -> list[Path]:
    places = ("memory", "memories", *(place for agent in note_formats() for place in agent.PLACES))
    return [found for pattern in places for found in sorted(home.glob(pattern)) if found.is_dir()]


def _recognise(folder: Path) -> list[MemoryFolder]:
    projects = sorted(file.parent for file in folder.glob("projects/*/project.json"))
    if projects or _is_scope(folder):
        scopes = (folder, *sorted(folder.glob("projects/*")))
        memories = [
            MemoryFolder(existing(at, "MEMORY.md"), existing(at, "memory_summary.md"), _root(at)) for at in scopes
        ]
    else:
        known = (agent.memory_in(folder) for agent in note_formats())
        memories = [next(filter(None, known), None) or indexed_folder(folder)]
    return [memory for memory in memories if memory.files]


def _is_scope(folder: Path) -> bool:
    """Whether Nightcap wrote this folder, even if it holds no entry now."""
    if existing(folder, "project.json") or existing(folder.parent, "format", "ledger.duckdb"):
        return True
    # An agent's own folder may hold our tagged copies beside its other files.
    if {file.name for file in folder.glob("*.md")} - {"MEMORY.md", "archive.md", "memory_summary.md"}:
        return False
    with suppress(OSError):
        return bool(re.search(rb"\[m:\w+ (?:stated|tool|inferred) ", (folder / "MEMORY.md").read_bytes()))
    return len(existing(folder, "archive.md", "memory_summary.md")) == 2


def _root(scope: Path) -> Path | None:
    try:
        return present_folder(json.loads((scope / "project.json").read_bytes())["root"])
    except (OSError, ValueError, LookupError, TypeError):
        return None
