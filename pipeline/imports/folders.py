"""Finds the memories in an agent's memory folder, and says where each belongs."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from pipeline.agents.memory_folders import MemoryFolder, folders_in_home, has_main_file, memories_in
from pipeline.agents.notes import Note
from pipeline.errors import UsageError
from pipeline.home.project import project_root
from pipeline.imports import exports
from pipeline.imports.notes import notes_in
from pipeline.imports.proposals import LONGEST, Harvest, Proposal, Signal
from pipeline.memory.review import EXPORTED
from pipeline.text.clean import decode

_LARGEST_FILE = 2_000_000
_RULE = re.compile(
    r"(?i)\b(?:always|never|must|should|prefer\w*|avoid|do not|don't|instead of|only|wants?|likes?|requires?)\b"
    r"|(?:^|[.;:,] )(?:use|run|keep|put|set|write|call|check|ask|wrap)\b"
)
_CONCRETE = re.compile(r"`[^`]+`|\w/\w|\w\.\w{2}|\s--\w|\b[a-z]+_\w+|\b[a-z]+[A-Z]")
_PASSING = re.compile(
    r"(?i)\b(?:todos?|follow-?ups|backlog|ideas|brainstorm\w*|in progress|wip|next steps?|what's next|currently"
    r"|as of|investigate|open question|this (?:rollout|session|run)|originally|yesterday|for now|(?:pr|issue) #?\d+)\b"
    r"|\bon \d{4}-\d\d-\d\d"
)
_ONE_PROJECT = re.compile(
    r"(?i)\b(?:this|the (?!current|whole|same)[\w.-]+) (?:repo|repository|project|codebase)\b"
    r"|^in (?:the \w+ )?\w+-\w+"
)


@dataclass(frozen=True, slots=True)
class Placement:
    """The person's choice of scope. With none, each memory goes where its own folder or text says."""

    root: str | None = None
    everywhere: bool = False
    fallback: str | None = None
    """The project for a single folder that does not say whose it is."""


def places_at(path: Path) -> list[Path]:
    """Nothing for a folder that merely holds Markdown, as any repository does."""
    if path.is_file() or has_main_file(path) or (path.is_dir() and path.name in ("memory", "memories")):
        return [path]
    return folders_in_home(path)


def read_memory(path: Path, placement: Placement, harvest: Harvest) -> None:
    """`path` is a memory file or a memory folder."""
    if path.is_dir():
        memories = memories_in(path)
    else:
        beside = memories_in(path.parent) if has_main_file(path.parent) else []
        around = [memory.root for memory in beside if path in memory.files]
        memories = [MemoryFolder([path], [], around[0] if around else None)]
    for memory in memories:
        for file in memory.files:
            # A skill is a program for its agent, and a README describes the folder.
            if file != path and (file.name == "README.md" or "skills" in file.relative_to(path).parts[:-1]):
                continue
            try:
                _read_file(file, memory, placement, harvest, alone=path in (file, file.parent))
            except OSError as error:
                harvest.errors.append(f"{file} cannot be read: {error.strerror}. Check its permissions.")


def _read_file(file: Path, memory: MemoryFolder, placement: Placement, harvest: Harvest, *, alone: bool) -> None:
    status = file.stat()
    if status.st_size > _LARGEST_FILE or "\0" in (content := decode(file.read_bytes())):
        harvest.errors.append(f"{file} was left out: it is not text, or is over 2 MB.")
        return
    ours = exports.notes_in(file, content)
    if ours and placement.fallback and alone:
        # A teammate's file names the folder that the project has on their machine.
        memory = replace(memory, root=None)
    everywhere = placement.everywhere or (not placement.root and any(note.everywhere for note in ours))
    if alone and (project := placement.root or placement.fallback or everywhere):
        harvest.exports += filter(None, [exports.whole_export(file, content, None if everywhere else str(project))])
    theirs = () if exports.is_memory_file(file, content) else notes_in(file, content)
    for note, is_ours in (*((note, True) for note in ours), *((note, False) for note in theirs)):
        if len(note.text) > LONGEST:
            harvest.warnings.append(f"A note in {file} is over {LONGEST:,} characters, and was left out. Split it.")
            continue
        if not is_ours and len(note.text.split()) < 2 and (note.text.isascii() or len(note.text) < 4):
            continue
        if placement.root or placement.everywhere:
            root = placement.root
        elif note.cwd or note.everywhere or (file.name == "memory_summary.md" and not is_ours):
            root = project_root(os.path.expanduser(note.cwd)) if note.cwd else None
        elif not (root := str(memory.root) if memory.root else placement.fallback):
            fix = f"Run `nightcap import {shlex.quote(str(file.parent))}` with --cwd DIR or --global."
            harvest.warnings.append(f"The project of {file.parent} is not known, so it was left out. {fix}")
            continue
        at = datetime.fromtimestamp(status.st_mtime, UTC)
        signals = (EXPORTED,) if is_ours else tuple(_signals(note, root))
        harvest.found.append(Proposal(note.text, note.quote, str(file), at, root, note.kind, signals, note.title))


def _signals(note: Note, root: str | None) -> Iterator[Signal]:
    yield "an agent kept it as a memory", 0.3
    if note.kind != "fact":
        yield "it was filed as a preference or a lesson", 0.3
    elif _RULE.search(note.text):
        yield "it says what to do", 0.3
    elif _CONCRETE.search(note.text):
        yield "it names a file, command or setting", 0.2
    if _PASSING.search(re.sub(r'`[^`]*`|"[^"]*"', "", f"{note.title} {note.text}")):
        yield "it reads as a status or a plan, which soon goes out of date", -0.3
    if root is None and _ONE_PROJECT.search(note.text):
        yield "it is about one project, and would reach all", -0.2


def harvest_folders(path: Path | None, homes: Iterable[Path], placement: Placement) -> Harvest:
    """The memory at `path`, or else all that the agents' `homes` hold."""
    if path is None:
        places = [folder for home in homes for folder in folders_in_home(home)]
    elif not (path := path.expanduser().resolve()).exists():
        raise UsageError(f"{path} does not exist", "Give an agent's memory folder, or `git`.")
    elif not (places := places_at(path)):
        raise UsageError(f"{path} holds no agent's memory", "Give a memory folder, or one Markdown file.")
    harvest = Harvest()
    for place in places:
        read_memory(place, placement if places == [path] else replace(placement, fallback=None), harvest)
    return harvest
