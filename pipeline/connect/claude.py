"""Keeps each project's entries in Claude Code's own form: lines in its index, and a topic file for each."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pipeline.agents.places import INDEX_CHARACTERS, INDEX_LINES, claude_memory, read
from pipeline.connect.copies import Edit, is_sealed, memory_of, seal
from pipeline.home.paths import Home
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.summary_cap import Line, choose
from pipeline.recall.context import bare, read_lines

# What lies past the index's limits is cut, and Claude Code adds its own lines at the end.
_FULLEST = 0.75
_TOPIC_FILES = "nightcap-??????.md"


def _name(id_: str) -> str:
    return f"nightcap-{id_.removeprefix('m:')}"


def _index_line(line: Line) -> str:
    title = re.sub(r"[][]", "", line.heading.lstrip("# "))
    return seal(f"- [{title}]({_name(line.id)}.md) — {bare(line)}")


def _topic_file(line: Line, entry: Entry) -> str:
    kind = "feedback" if entry.authority == "stated" and entry.kind != "fact" else "project"
    head = f"name: {_name(entry.id)}\ndescription: {json.dumps(entry.text[:150], ensure_ascii=False)}"
    return seal(f"---\n{head}\nmetadata:\n  type: {kind}\n---\n\n{bare(line)}") + "\n"


def merged(text: str, wanted: Sequence[str]) -> str:
    """The index with as many of the wanted lines as fit. Whatever is there already keeps its place."""
    body = text.removesuffix("\n")
    rows = body.split("\n") if text else []
    own = [row for row in rows if not is_sealed(row)]
    room = INDEX_CHARACTERS * _FULLEST - len("\n".join(own).encode("utf-8", "replace"))
    ours: list[str] = []
    for row in wanted:
        if len(own) + len(ours) < INDEX_LINES * _FULLEST and len(row.encode()) < room:
            room -= len(row.encode()) + 1
            ours.append(row)
    rows = [row for row in rows if row in ours or not is_sealed(row)]
    rows += [row for row in ours if row not in rows]
    return "\n".join(rows) + "\n" * bool(rows and (body != text or not text))


def _folder_edits(place: Path, lines: Sequence[Line], entries: Mapping[str, Entry]) -> Iterator[Edit]:
    present = {path: read(path) or "" for path in place.glob(_TOPIC_FILES)}
    edited = {path.stem for path, text in present.items() if not is_sealed(text)}
    rows = {_index_line(line): line for line in lines if line.id in entries and _name(line.id) not in edited}
    before = read(index := place / "MEMORY.md")
    after = merged(before or "", list(rows))
    for row, line in rows.items():
        if row in after:
            path, entry = place / f"{_name(line.id)}.md", entries[line.id]
            # Claude Code takes a memory's age from its mtime.
            yield Edit(path, present.pop(path, None), _topic_file(line, entry), entry.last_said.timestamp())
    yield Edit(index, before, after)
    yield from (Edit(path, text, "", 0) for path, text in present.items() if path.stem not in edited)


def edits(home: Home, folder: Path, wanted: bool) -> Iterator[Edit]:
    """Global entries are left to the hook, since Claude Code's memory is per project."""
    places: dict[Path, list[ScopeMemory]] = {
        path.parent: [] for path in folder.glob(f"projects/*/memory/{_TOPIC_FILES}")
    }
    for path in sorted(home.memory.glob("projects/*/summary.jsonl")) if wanted else ():
        memory = memory_of(home, path.parent.name)
        if memory.root and Path(memory.root).is_absolute():
            places.setdefault(claude_memory(folder, memory.root), []).append(memory)
    for place, memories in places.items():
        # Two projects can have the same folder there, and neither may see the other's entries.
        cap, lines = read_lines(home, memories[0].scope) if len(memories) == 1 else (0, [])
        # The other half of the cap is kept for the hook.
        best = sorted(choose(lines, (cap or 0) / 2), key=lambda line: (line.tier, -line.used))
        yield from _folder_edits(place, best, memories[0].entries if best else {})
