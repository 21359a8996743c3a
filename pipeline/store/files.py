"""The files of one scope: how a memory is read from them and written to them."""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from pipeline.home.paths import FORMAT, GLOBAL, Home
from pipeline.memory import markdown
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Cause, Entry, Identity, ScopeMemory
from pipeline.memory.settings import SummaryConfig
from pipeline.memory.summary import deliverable_lines, render_summary, with_outline
from pipeline.memory.summary_cap import Line
from pipeline.text.clean import decode

MEMORY, SUMMARY, ARCHIVE = "MEMORY.md", "memory_summary.md", "archive.md"
ENTRIES, LINES, PROJECT = "entries.jsonl", "summary.jsonl", "project.json"
NAMES = (MEMORY, SUMMARY, ARCHIVE, ENTRIES, LINES, PROJECT)

_entries = msgspec.json.Decoder(Entry)


def path_of(scope: str, name: str) -> str:
    return name if scope == GLOBAL else f"projects/{scope}/{name}"


def scope_of(path: str) -> str:
    return path.split("/")[1] if path.startswith("projects/") else GLOBAL


def load(scope: str, files: Mapping[str, bytes]) -> ScopeMemory:
    """Raises ValueError when a file that only Nightcap writes is damaged."""
    entries = {entry.id: migrated(entry) for entry in _entries.decode_lines(files.get(ENTRIES, b""))}
    project = json.loads(files.get(PROJECT, b"{}"))
    root, identity = project.get("root"), msgspec.convert(project, Identity)
    return with_outline(
        ScopeMemory(scope, root, entries, decode(files.get(MEMORY, b"")), identity=identity),
        decode(files.get(SUMMARY, b"")),
    )


def _checksum(files: Mapping[str, bytes], rows: bytes) -> int:
    return zlib.crc32(b"".join([rows, *(files.get(name, b"") for name in (ENTRIES, SUMMARY, ARCHIVE, PROJECT))]))


def _header(files: Mapping[str, bytes], rows: bytes, document: str, rules: SummaryConfig) -> bytes:
    """The first line of `summary.jsonl`, which shows whether anything has changed since it was written."""
    sums = {"generated": _checksum(files, rows), "memory": zlib.crc32(document.encode())}
    return msgspec.json.encode(sums | rules.model_dump() | {"format": FORMAT})


def intact(files: Mapping[str, bytes]) -> bool:
    """Whether the files that only Nightcap writes are as it wrote them."""
    header, _, rows = files.get(LINES, b"").partition(b"\n")
    return header.startswith(b'{"generated":%d,' % _checksum(files, rows))


def in_step(files: Mapping[str, bytes], document: str, rules: SummaryConfig) -> bool:
    """Whether they are intact, and neither `MEMORY.md`, the settings nor the format have changed."""
    header, _, rows = files.get(LINES, b"").partition(b"\n")
    return header == _header(files, rows, document, rules) and SUMMARY in files


def _row(line: Line) -> dict[str, object]:
    """The id comes first, since a purge finds an entry's rows by it. Empty fields are left out."""
    fields = sorted(vars(line).items())
    return {"id": line.id} | {name: value for name, value in fields if value or name in ("tier", "used")}


def dump(memory: ScopeMemory, usage: Usage, rules: SummaryConfig) -> dict[str, bytes]:
    document = markdown.render(memory)
    lines = deliverable_lines(memory, usage, rules)
    encoder = msgspec.json.Encoder()
    files = {
        ENTRIES: encoder.encode_lines(memory.entries.values()),
        MEMORY: document.encode(),
        ARCHIVE: markdown.render_archive(memory).encode(),
        SUMMARY: render_summary(lines, rules).encode(),
    }
    if memory.scope != GLOBAL:
        files[PROJECT] = json.dumps({"root": memory.root} | msgspec.to_builtins(memory.identity)).encode() + b"\n"
    body = encoder.encode_lines(map(_row, lines))
    return files | {LINES: _header(files, body, document, rules) + b"\n" + body}


_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufffd]")


def is_binary(document: str) -> bool:
    """An editor may leave a stray control character, but never a zero, nor many."""
    return "\0" in document or len(_CONTROL.findall(document)) > 2 + len(document) // 50


def is_junk(document: str) -> bool:
    """Someone who deletes every entry leaves a heading or a bullet behind."""
    if is_binary(document):
        return True
    return not document.startswith("# ") and all(isinstance(block, str) for block in markdown.parse(document))


def is_cut_short(document: str, published: str) -> bool:
    """Whether it is the start of what was published, and ends in the middle of a line."""
    rest = published.removeprefix(document)
    return rest != published and not document.endswith("\n") and rest[:1] not in ("", "\n")


# Format 1 kept only the wording of a reason.
_CAUSES: dict[str, Cause] = {"not cited": "unused", "its check fails: ": "check", "audit: ": "audit"}


def migrated(entry: Entry) -> Entry:
    if entry.cause or entry.state not in ("archived", "stale"):
        return entry
    return replace(entry, cause=next((cause for words, cause in _CAUSES.items() if entry.reason.startswith(words)), ""))


def has_entries(home: Home) -> bool:
    return any(path.stat().st_size for path in (*home.memory.glob(ENTRIES), *home.memory.glob(f"projects/*/{ENTRIES}")))
