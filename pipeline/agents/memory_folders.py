"""Recognises whose memory a folder holds: which files count, which are always loaded, and about which project."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pipeline.home.project import project_root


@dataclass(frozen=True)
class MemoryFolder:
    files: list[Path]
    loaded: list[Path]
    root: Path | None = None
    index: Path | None = None  # The file from which every other should be reachable.


def memories_in(folder: Path) -> list[MemoryFolder]:
    """`folder` is a memory folder, or a home or repository that holds some."""
    inner = [] if has_main_file(folder) else folders_in_home(folder)
    return [memory for found in inner or [folder] for memory in _recognise(found)]


def has_main_file(folder: Path) -> bool:
    return bool(_existing(folder, "MEMORY.md", "USER.md", "memory_summary.md"))


def folders_in_home(home: Path) -> list[Path]:
    places = ("memory", "memories", ".claude/memory", "projects/*/memory", "profiles/*/memories")
    return [found for pattern in places for found in sorted(home.glob(pattern)) if found.is_dir()]


def _recognise(folder: Path) -> list[MemoryFolder]:
    projects = sorted(file.parent for file in folder.glob("projects/*/project.json"))
    if projects or _is_scope(folder):
        scopes = (folder, *sorted(folder.glob("projects/*")))
        memories = [
            MemoryFolder(_existing(at, "MEMORY.md"), _existing(at, "memory_summary.md"), _root(at)) for at in scopes
        ]
    elif _existing(folder, "raw_memories.md") or (folder / "rollout_summaries").is_dir():
        # Codex's raw memories and rollout summaries are records of the past, not claims about today.
        files = [*_existing(folder, "MEMORY.md", "memory_summary.md"), *_markdown(folder / "skills")]
        memories = [MemoryFolder(files, _existing(folder, "memory_summary.md"))]
    elif _existing(folder, "USER.md") and set(_markdown(folder)) <= {folder / "MEMORY.md", folder / "USER.md"}:
        memories = [MemoryFolder(_markdown(folder), _markdown(folder))]
    else:
        index = _existing(folder, "MEMORY.md")
        loaded = _existing(folder, "memory_summary.md") or index
        memories = [
            MemoryFolder(
                _markdown(folder), loaded, _claude_root(folder), index[0] if index and loaded == index else None
            )
        ]
    return [memory for memory in memories if memory.files]


def _is_scope(folder: Path) -> bool:
    """Whether Nightcap wrote this folder, even if it holds no entry now."""
    if _existing(folder, "project.json") or _existing(folder.parent, "format", "ledger.duckdb"):
        return True
    # An agent's own folder may hold our tagged copies beside its other files.
    if {file.name for file in folder.glob("*.md")} - {"MEMORY.md", "archive.md", "memory_summary.md"}:
        return False
    with suppress(OSError):
        return bool(re.search(rb"\[m:\w+ (?:stated|tool|inferred) ", (folder / "MEMORY.md").read_bytes()))
    return len(_existing(folder, "archive.md", "memory_summary.md")) == 2


def _existing(folder: Path, *names: str) -> list[Path]:
    return [folder / name for name in names if os.path.isfile(folder / name)]


def _markdown(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in ("node_modules", "archive")]
        found += _existing(Path(parent), *(name for name in files if name.endswith(".md")))
    return sorted(found)


def _root(scope: Path) -> Path | None:
    try:
        return _present(json.loads((scope / "project.json").read_bytes())["root"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _present(root: object) -> Path | None:
    return Path(root) if isinstance(root, str) and os.path.isabs(root) and os.path.isdir(root) else None


def _claude_root(folder: Path) -> Path | None:
    if folder.parent.name == ".claude" and (folder.parent.parent / ".git").exists():
        return folder.parent.parent
    for transcript in sorted(folder.parent.glob("*.jsonl")) if folder.name == "memory" else ():
        with suppress(OSError), transcript.open("rb") as file:
            for line in islice(file, 50):
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    if root := _present(json.loads(line)["cwd"]):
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
