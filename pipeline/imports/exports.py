"""Reads what a Nightcap wrote: an export, its block in an `AGENTS.md`, or a `MEMORY.md`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pipeline.agents.notes import Note
from pipeline.memory import markdown
from pipeline.memory.entry import entry_text, kind_of, make_id
from pipeline.memory.forgetting.fingerprints import frozen_wording
from pipeline.memory.markdown import Bullet

# Transcript readers drop whatever stands inside this tag, so an agent that reads the block teaches nothing back.
BEGIN, END = "<!-- <nightcap-memory> -->", "<!-- </nightcap-memory> -->"
_TITLE, _GLOBAL_TITLE = "# Memory for ", "# Memory for all projects"
_CHANGE_NOTE = re.compile(r"<!-- changed: (\w[\w ]*) -->")


@dataclass(frozen=True, slots=True)
class Exported:
    """All that one export holds."""

    file: Path
    root: str | None
    lines: dict[str, list[str]]
    """The key of each line, with those of its earlier wordings."""
    is_block: bool


def marker_lines(lines: list[str]) -> tuple[list[int], list[int]]:
    """Where blocks begin, and where they end."""
    begins, ends = ([n for n, line in enumerate(lines) if line.strip() == marker] for marker in (BEGIN, END))
    return begins, ends


def exported(content: str) -> list[Bullet]:
    """The entries in a file's exported blocks."""
    inside, lines = False, []
    for line in content.split("\n"):
        if line.strip() in (BEGIN, END):
            inside = line.strip() == BEGIN
        elif inside:
            lines.append(line)
    return markdown.bullets("\n".join(lines))


def line_key(text: str) -> str:
    """Stands for a line's words, without showing them."""
    return make_id("line", frozen_wording(entry_text(text)))[2:]


def change_note(text: str, earlier: Iterable[str]) -> str:
    """A changed rule may share no word with the old one, so the block says which lines it stands for."""
    return f"<!-- changed: {' '.join(dict.fromkeys(map(line_key, (text, *earlier))))} -->"


def whole_export(file: Path, content: str, root: str | None) -> Exported | None:
    """None for a file without a whole block, whose missing lines say nothing."""
    begins, ends = marker_lines(content.split("\n"))
    if not (is_block := len(begins) == len(ends) > 0) and not is_memory_file(file, content):
        return None
    changes = {keys[0]: keys[1:] for keys in map(str.split, _CHANGE_NOTE.findall(content))}
    keys = (line_key(note.text) for note in notes_in(file, content))
    return Exported(file, root, {key: changes.get(key, []) for key in keys}, is_block)


def is_memory_file(file: Path, content: str) -> bool:
    """An agent's own file can hold tagged copies of our entries, so tags alone do not tell."""
    beside_ours = file.name == "MEMORY.md" and file.with_name("entries.jsonl").exists()
    return beside_ours or (content.lstrip().startswith(_TITLE) and any(b.id for b in markdown.bullets(content)))


def notes_in(file: Path, content: str) -> list[Note]:
    whole = is_memory_file(file, content)
    everywhere = whole and content.lstrip().partition("\n")[0].strip() == _GLOBAL_TITLE
    kinds = {topic: kind for kind, topic in markdown.TOPICS.items()}
    bullets = markdown.bullets(content) if whole else exported(content)
    return [
        Note(b.text, b.text, kind_of(b.text, kinds.get(b.topic, "fact")), b.topic, everywhere=everywhere)
        for b in bullets
    ]
