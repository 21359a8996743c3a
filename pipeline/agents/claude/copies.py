"""Keeps each project's entries in Claude Code's own form: lines in its index, and a topic file for each."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.agents.claude.auto_memory import INDEX_CHARACTERS, INDEX_LINES, memory_folder
from pipeline.agents.copies import Copy, Edit, ScopeCopies, is_sealed, seal
from pipeline.agents.files import read

PER_PROJECT, OPTIONAL = True, True
LOCKS: tuple[str, ...] = ()
# What lies past the index's limits is cut, and Claude Code adds its own lines at the end.
_FULLEST = 0.75
_TOPIC_FILES = "nightcap-??????.md"


def ids_in(text: str) -> set[str]:
    return {f"m:{name}" for name in re.findall(r"\bnightcap-([0-9a-z]{6})\.md\b", text)}


def _name(copy: Copy) -> str:
    return f"nightcap-{copy.entry.id.removeprefix('m:')}"


def _index_line(copy: Copy) -> str:
    title = re.sub(r"[][]", "", copy.topic)
    return seal(f"- [{title}]({_name(copy)}.md) — {copy.text}")


def _topic_file(copy: Copy) -> str:
    entry = copy.entry
    kind = "feedback" if entry.authority == "stated" and entry.kind != "fact" else "project"
    head = f"name: {_name(copy)}\ndescription: {json.dumps(entry.text[:150], ensure_ascii=False)}"
    body = "\n".join([copy.text, *entry.text.split("\n")[1:]])
    return seal(f"---\n{head}\nmetadata:\n  type: {kind}\n---\n\n{body}") + "\n"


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


def _folder_edits(place: Path, copies: Sequence[Copy]) -> Iterator[Edit]:
    present = {path: read(path) or "" for path in place.glob(_TOPIC_FILES)}
    edited = {path.stem for path, text in present.items() if not is_sealed(text)}
    rows = {_index_line(copy): copy for copy in copies if _name(copy) not in edited}
    before = read(index := place / "MEMORY.md")
    after = merged(before or "", list(rows))
    for row, copy in rows.items():
        if row in after:
            path = place / f"{_name(copy)}.md"
            # Claude Code takes a memory's age from its mtime.
            yield Edit(path, present.pop(path, None), _topic_file(copy), True, copy.entry.last_said.timestamp())
    yield Edit(index, before, after)
    yield from (Edit(path, text, "", True, 0) for path, text in present.items() if path.stem not in edited)


def edits(folder: Path, scopes: Sequence[ScopeCopies]) -> Iterator[Edit]:
    places: dict[Path, list[ScopeCopies]] = {
        path.parent: [] for path in folder.glob(f"projects/*/memory/{_TOPIC_FILES}")
    }
    for scope in scopes:
        places.setdefault(memory_folder(folder, scope.root), []).append(scope)
    for place, sharing in places.items():
        # Two projects can have the same folder there, and neither may see the other's entries.
        yield from _folder_edits(place, sharing[0].copies if len(sharing) == 1 else [])
