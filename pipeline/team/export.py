"""Writes a project's entries as Markdown for a team, without anything that is the owner's alone."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.errors import UsageError, explained
from pipeline.home.checkout import git_folder, upward
from pipeline.home.paths import write_file
from pipeline.home.project import root_of
from pipeline.imports.exports import BEGIN, END, exported, marker_lines
from pipeline.memory import markdown
from pipeline.memory.decay import awaits_owner
from pipeline.memory.entry import Entry, ScopeMemory, entry_text
from pipeline.text.clean import decode, fold
from pipeline.text.redact import REDACTED

_HOME_PATH = r"(?<![\w.:/-])(?:file://)?(?:~\w*/|\$\{?HOME\b|%USERPROFILE%|/(?:home|Users)/[\w.-]|/root/|\w:\\Users\\)"
_NOTE = "<!-- Written by `nightcap export`, which replaces this block. -->"


@dataclass(slots=True)
class Export:
    entries: list[Entry] = field(default_factory=list)
    """With their texts as they are written."""
    left_out: list[tuple[Entry, str]] = field(default_factory=list)

    def block(self) -> list[str]:
        lines = [BEGIN, _NOTE, "", "## Project notes", ""]
        for topic in dict.fromkeys(map(markdown.topic_of, self.entries)):
            bullets = (f"- {entry.text}" for entry in self.entries if markdown.topic_of(entry) == topic)
            lines += [f"### {entry_text(topic)}", "", *bullets, ""]
        return [*lines, END]


def is_for_a_team(entry: Entry) -> bool:
    """A habit is one person's way of working, and what only the assistant said has nobody's word behind it."""
    return entry.kind != "habit" and (entry.authority != "inferred" or entry.protected)


def checkout_of(cwd: str | os.PathLike[str]) -> str:
    """The top of the checkout that the folder is in, which for a worktree is not the project's root."""
    folder = os.path.realpath(os.path.expanduser(cwd))
    return folder if root_of(folder) == folder else next(filter(git_folder, upward(folder)), folder)


def chosen(memory: ScopeMemory, named: Sequence[Entry], topics: Sequence[str]) -> list[Entry]:
    """The named entries and topics; with none, all that is for a team. One person's holiday takes none away."""
    kept = [entry for entry in memory.entries.values() if entry.state == "active" or awaits_owner(entry)]
    for entry in named:
        if entry not in kept:
            cause = f"{entry.id} is {entry.state} in {entry.scope}"
            raise UsageError(cause, "Only this project's active entries are exported.")
    known = {fold(name): name for name in map(markdown.topic_of, kept)}
    if unknown := [name for name in topics if fold(name) not in known]:
        raise UsageError(f"This project has no topic {unknown[0]!r}", f"Its topics: {', '.join(known.values())}.")
    wanted = set(map(fold, topics)) if named or topics else set(known)
    return [e for e in kept if e in named or (is_for_a_team(e) and fold(markdown.topic_of(e)) in wanted)]


def prepare(entries: Iterable[Entry], folders: Iterable[str]) -> Export:
    """Paths inside the project's `folders` become relative."""
    home, export = os.path.expanduser("~").rstrip("/"), Export()
    spellings = {spelling for folder in folders for spelling in (folder, folder.replace(f"{home}/", "~/", 1))}
    names = "|".join(map(re.escape, sorted(spellings - {home, "/"}, key=len, reverse=True))) or "(?!)"
    in_project = re.compile(rf"(?<![\w./-])(?:{names})(?:(/)(?=[\w.])|/|(?![\w-]|\.\w))")
    in_home = re.compile(_HOME_PATH + (rf"|{re.escape(home)}(?![\w-])" if home else ""))
    for entry in entries:
        text = in_project.sub(lambda found: "" if found[1] else "./", entry_text(entry.text))
        if in_home.search(f"{text} {entry.topic}"):
            export.left_out.append((entry, "it names a path in a home folder"))
        elif REDACTED in text:
            export.left_out.append((entry, "it held a secret"))
        else:
            export.entries.append(replace(entry, text=text))
    return export


def write(export: Export, file: Path) -> list[str]:
    """Replace the file's block, or add one, and leave every other byte. Gives the texts that the block has lost."""
    file = file.resolve()
    try:
        old = file.read_bytes() if file.exists() else b""
        if b"\0" in old:
            raise UsageError(f"{file} is not UTF-8 text", "Save it as UTF-8, or give another file.")
        new = _with_block(old.decode("utf-8", "surrogateescape"), export.block(), file)
        if (content := new.encode("utf-8", "surrogateescape")) != old:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
            mode = stat.S_IMODE(file.stat().st_mode)
            write_file(file, content)
            file.chmod(mode)
    except OSError as error:
        fix = explained(error).fix or "Give another file."
        raise UsageError(f"{file} cannot be written: {error.strerror}", fix) from error
    kept = {entry.text for entry in export.entries}
    return [bullet.text for bullet in exported(decode(old)) if bullet.text not in kept]


def _with_block(text: str, block: list[str], file: Path) -> str:
    mark, text = "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff")
    ending = "\r\n" if "\r\n" in text else "\n"
    lines = text.splitlines(keepends=True)
    written = [line + ending for line in block]
    begins, ends = marker_lines(lines)
    if not begins and not ends:
        gap = "" if not text else ending if text.endswith("\n") else ending * 2
        return "".join([mark, text, gap, *written])
    if len(begins) != 1 or len(ends) != 1 or begins > ends:
        raise UsageError(
            f"{file} should have one line `{BEGIN}` and, after it, one line `{END}`",
            "Nothing was changed. Mend the block, or delete it.",
        )
    return "".join([mark, *lines[: begins[0]], *written, *lines[ends[0] + 1 :]])
