"""All that a remote holds, and the files that hold it. No path is ever taken from a remote."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from pipeline.errors import NewerFormat, NightcapError, UsageError
from pipeline.memory.markdown import ID
from pipeline.memory.prose import Paragraph
from pipeline.sync import entries, records
from pipeline.sync.records import PURGED, Record

# Format 1 is read as it is. Its release would flatten a procedure and ignore a moment. No remote had a format 2.
FORMAT = 3
MARKER, ENTRIES, PROJECTS = "nightcap.json", "entries.jsonl", "projects.jsonl"
FILES = (MARKER, ENTRIES, PROJECTS)
SCOPE = re.compile(r"[a-z0-9][a-z0-9-]{0,80}")


@dataclass(frozen=True, slots=True)
class Snapshot:
    entries: dict[str, Record] = field(default_factory=dict)
    projects: dict[str, Record] = field(default_factory=dict)
    """By the scope that the first machine gave each. The global scope is among them, for its prose."""
    format: int = FORMAT

    def joined(self, other: "Snapshot") -> "Snapshot":
        return Snapshot(records.join(self.entries, other.entries), records.join(self.projects, other.projects))

    def purged(self) -> set[str]:
        return {id_ for id_, record in self.entries.items() if PURGED in record}


@dataclass(frozen=True, slots=True)
class SharedProject:
    keys: tuple[str, ...] = ()
    linked: tuple[str, ...] = ()
    """The projects that the owner merged into it."""
    prose: tuple[Paragraph, ...] = ()


def project_of(record: Record) -> SharedProject:
    return msgspec.convert(records.values_of(record), SharedProject)


@dataclass(frozen=True, slots=True)
class _Marker:
    format: int


@dataclass(frozen=True, slots=True)
class _RecordLine:
    id: str
    fields: Record


def dump(snapshot: Snapshot) -> dict[str, bytes]:
    encoder = msgspec.json.Encoder(order="deterministic")
    tables = {ENTRIES: snapshot.entries, PROJECTS: snapshot.projects}
    lines = {
        name: encoder.encode_lines([_RecordLine(*pair) for pair in sorted(table.items())])
        for name, table in tables.items()
    }
    return {MARKER: encoder.encode_lines([_Marker(snapshot.format)])} | lines


def load(files: Mapping[str, bytes], remote: str) -> Snapshot:
    """For a remote that is not empty."""
    if MARKER not in files and ENTRIES not in files:
        raise UsageError(
            f"{remote} holds something other than Nightcap's memory, and was left as it is",
            "Give a private repository that is empty, without even a README.",
        )
    try:
        if (found := msgspec.json.decode(files[MARKER], type=_Marker).format) > FORMAT:
            raise NewerFormat(
                f"{remote} was written by a newer Nightcap (format {found}; this one reads {FORMAT})",
                "Nothing was changed. Upgrade Nightcap on this machine.",
            )
        decoder = msgspec.json.Decoder(_RecordLine)
        tables = {name: {x.id: x.fields for x in decoder.decode_lines(files[name])} for name in (ENTRIES, PROJECTS)}
        snapshot = Snapshot(tables[ENTRIES], tables[PROJECTS], found)
        _check(snapshot)
    except (KeyError, ValueError, OverflowError, OSError, RecursionError) as error:
        cause = f"{error.args[0]} is missing" if isinstance(error, KeyError) else str(error)[:200]
        raise NightcapError(
            f"The memory in {remote} is damaged ({cause})",
            "Nothing was changed. Revert the commit that damaged it, or sync to a new, empty repository.",
        ) from error
    return snapshot


def _check(snapshot: Snapshot) -> None:
    for name, record in snapshot.projects.items():
        project_of(record)
        if not SCOPE.fullmatch(name):
            raise ValueError(f"{name!r} is not the name of a project")
    for id_, record in snapshot.entries.items():
        entry = entries.entry_of(id_, record)
        entries.holder_of(record)
        entries.last_used(record)
        if not all(re.fullmatch(ID, name) for name in (id_, *entry.aliases)):
            raise ValueError(f"{id_!r} or one of its aliases is not an id")
        if entry.scope not in snapshot.projects:
            raise ValueError(f"the project of {id_} is missing")
