"""Reads what a Nightcap wrote: an export, its block in an `AGENTS.md`, or a `MEMORY.md`."""

from pathlib import Path

from pipeline.agents.notes import Note
from pipeline.memory import markdown
from pipeline.memory.markdown import Bullet

# Transcript readers drop whatever stands inside this tag, so an agent that reads the block teaches nothing back.
BEGIN, END = "<!-- <nightcap-memory> -->", "<!-- </nightcap-memory> -->"
_TITLE, _GLOBAL_TITLE = "# Memory for ", "# Memory for all projects"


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


def is_memory_file(file: Path, content: str) -> bool:
    """An agent's own file can hold tagged copies of our entries, so tags alone do not tell."""
    beside_ours = file.name == "MEMORY.md" and file.with_name("entries.jsonl").exists()
    return beside_ours or (content.lstrip().startswith(_TITLE) and any(b.id for b in markdown.bullets(content)))


def notes_in(file: Path, content: str) -> list[Note]:
    whole = is_memory_file(file, content)
    everywhere = whole and content.lstrip().partition("\n")[0].strip() == _GLOBAL_TITLE
    kinds = {topic: kind for kind, topic in markdown.TOPICS.items()}
    bullets = markdown.bullets(content) if whole else exported(content)
    return [Note(b.text, b.text, kinds.get(b.topic, "fact"), b.topic, everywhere=everywhere) for b in bullets]
