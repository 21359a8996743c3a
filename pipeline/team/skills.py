"""Writes procedures as skills, and keeps a list of those files, so that it changes only what it wrote."""

import json
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.agents import agent_named
from pipeline.agents.citations import SKILL_MARK
from pipeline.connect.state import connections
from pipeline.errors import UsageError
from pipeline.home.paths import Home, write_file
from pipeline.home.state_files import load, save
from pipeline.imports.exports import BEGIN, END
from pipeline.memory.entry import Entry, make_id
from pipeline.text.clean import decode
from pipeline.text.procedures import job_of

_LONGEST_NAME = 57
# Claude Code runs a command that stands in backticks after "!" as soon as it loads the skill.
_RUNS_ON_LOAD = re.compile(r"(?<=!)(?=`)|(?<=```)(?=!)")


@dataclass(frozen=True, slots=True)
class Skill:
    id: str
    scope: str
    checksum: str


@dataclass(slots=True)
class Skills:
    files: dict[Path, Entry] = field(default_factory=dict)
    removed: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def json(self) -> dict[str, object]:
        listed = [{"file": file, "name": file.parent.name, "id": entry.id} for file, entry in self.files.items()]
        return {"skills": listed, "removed": self.removed, "warnings": self.warnings}


def folders(home: Home, checkout: str, warnings: list[str]) -> tuple[set[Path], set[Path]]:
    """Where the connected agents look for a project's skills, and for those of all projects."""
    own, shared = set[Path](), set[Path]()
    for connection in connections(home):
        agent = agent_named(connection.agent)
        place = getattr(agent, "SKILLS", None)
        shared.add(Path(Path.home() / ".agents" if place is None else connection.folder, "skills").resolve())
        if place == "":
            warnings.append(f"{agent.TITLE} reads no project's skills. Give a folder that it reads, with --skills DIR.")
        else:
            own.add(Path(checkout, place or ".agents", "skills").resolve())
    if not shared:
        raise UsageError("No agent is connected", "Run `nightcap connect`, or give a folder: --skills DIR.")
    return own, shared


def _name(entry: Entry) -> str:
    """Codex shows its model nothing else. Where the title has no Latin letters, the commands have to say it."""
    texts = (job_of(entry.text), " ".join(entry.text.split("`")[1::2]), f"procedure {entry.id[2:]}")
    plain = (re.sub("['\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold())) for text in texts)
    name = "-".join(next(filter(None, (re.findall("[a-z0-9]+", text) for text in plain))))
    return re.sub(r"-[^-]*$", "", name[:_LONGEST_NAME]) if len(name) > _LONGEST_NAME else name


def _content(entry: Entry, name: str) -> str:
    title, _, steps = _RUNS_ON_LOAD.sub(" ", entry.text).partition("\n")
    description = json.dumps(
        f"{title.rstrip(':：')[:900]}. Follow these steps when asked to do that.", ensure_ascii=False
    )
    # YAML would read a name such as "2024" or "no" as something other than text.
    head = f"name: {name if re.match('[a-z].{5}', name) else json.dumps(name)}\ndescription: {description}"
    return f"---\n{head}\n---\n\n{BEGIN}\n\n{title}\n\n{steps}\n\n{END}\n\nWritten by {SKILL_MARK}{entry.id}.\n"


def _listed(home: Home) -> dict[str, Skill]:
    return load(home.root / "skills.json", dict[str, Skill], "export --skills") or {}


def _is_free(file: Path, *checksums: str) -> bool:
    """Whether nobody's words would be lost with it. Git may have changed its line ends."""
    return not file.is_symlink() and (not file.exists() or make_id(decode(file.read_bytes())) in checksums)


def _remove(file: Path, skill: Skill) -> bool:
    if free := _is_free(file, skill.checksum):
        file.unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()
    return free


def write(home: Home, folder: Path, scope: str, entries: Sequence[Entry], done: Skills) -> None:
    """Leaves these procedures of one scope in the folder, and no others of it."""
    listed, wanted = _listed(home), dict[Path, Entry]()
    for entry in entries:
        file = folder / _name(entry) / "SKILL.md"
        taken = file in wanted or (str(file) in listed and listed[str(file)].scope != scope)
        wanted[folder / f"{_name(entry)}-{entry.id[2:]}" / file.name if taken else file] = entry
    written = {Path(path) for path, skill in listed.items() if skill.scope == scope and Path(path).parents[1] == folder}
    try:
        for file in sorted(written - wanted.keys()):
            if _remove(file, listed[str(file)]):
                del listed[str(file)]
                done.removed.append(file)
            else:
                done.warnings.append(f"{file} was edited, so it stays, though its procedure is gone.")
        for file, entry in wanted.items():
            content, old = _content(entry, file.parent.name), listed.get(str(file))
            if _is_free(file, checksum := make_id(content), old.checksum if old else ""):
                file.parent.mkdir(parents=True, exist_ok=True)
                write_file(file, content.encode(), 0o666)
                listed[str(file)], done.files[file] = Skill(entry.id, scope, checksum), entry
            else:
                done.warnings.append(f"{file} is not as Nightcap wrote it, and stays. Delete it to get {entry.id}.")
    finally:
        save(home.root / "skills.json", listed)


def check(home: Home, entries: Sequence[Entry]) -> Iterator[str]:
    """Deletes the skills of purged entries, and tells of those and of the outdated ones."""
    listed = _listed(home)
    known = {alias: entry for entry in entries for alias in entry.aliases} | {entry.id: entry for entry in entries}
    for path, skill in list(listed.items()):
        entry, file = known.get(skill.id), Path(path)
        if entry and not entry.text:
            if os.path.lexists(file):
                try:
                    gone = _remove(file, skill)
                except OSError:
                    gone = False
                yield f"{file} was deleted." if gone else f"{file} still holds the purged steps. Delete it yourself."
            del listed[path]
            save(home.root / "skills.json", listed)
        elif entry and entry.state != "active" and os.path.exists(file):
            yield f"{entry.id} is {entry.state}, but still a skill in {file.parents[1]}: export it again."
