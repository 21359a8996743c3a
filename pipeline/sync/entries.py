"""Turns an entry into a record and back. What is true of one machine only stays out of the record."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from pipeline.errors import UsageError
from pipeline.memory.entry import OF_LIFE, Check, Entry, Moment, entry_text
from pipeline.memory.moments import parse
from pipeline.sync import records
from pipeline.sync.records import PURGED, Field, Record, Stamps, Version
from pipeline.text.clean import one_line

LIFE, INTO, USED = "life", "into", "used"
_NEVER = datetime.fromtimestamp(0, UTC)
_DEFAULTS = msgspec.to_builtins(Entry("", "", "", "unknown", _NEVER))
_REQUIRED = ("scope", "text", "authority", "said", "state")
# Of two states given at once, the later one here wins.
_STATES = ("sighted", "dismissed", "proposed", "competing", "archived", "active", "superseded", "forgotten")


def _unapproved(check: Check) -> Check:
    return replace(check, approved=False, passed=None)


def _shared(entry: Entry) -> Entry:
    """Without the approvals, which each machine gives for itself."""
    moments = [moment.waiting("elsewhere") for moment in entry.moments]
    return replace(entry, checks=tuple(map(_unapproved, entry.checks)), moments=()).with_moments(moments)


def _is_default(value: object, name: str) -> bool:
    return name not in _REQUIRED and value == _DEFAULTS[name]


def _life(life: Mapping[str, Any], stamps: Stamps) -> Record:
    state = life["state"]
    if state == "stale":
        # A check or an audit failed here, which says nothing of other machines.
        was_active = LIFE in stamps and stamps[LIFE][0].rank == _STATES.index("active")
        unchanged = {LIFE: Field(Version(), records.encoded({"state": "active"}))}
        return unchanged if was_active else _life({"state": "active"}, stamps)
    field = records.stamped(stamps, LIFE, life, _STATES.index(state) if state in _STATES else 0)
    forgotten, superseded, changes, rank = field.version
    forgotten += forgotten % 2 != (state == "forgotten")
    superseded += superseded % 2 != (state == "superseded")
    return {LIFE: Field(Version(forgotten, superseded, changes, rank), field.json)}


def record_of(entry: Entry, stamps: Stamps, used: datetime | None = None) -> Record:
    values = msgspec.to_builtins(replace(_shared(entry), flag=""))
    life = _life({name: values[name] for name in OF_LIFE if not _is_default(values[name], name)}, stamps)
    # A default that nobody chose must not compete with another machine's choice.
    chosen = {
        name: value
        for name, value in values.items()
        if name not in ("id", *OF_LIFE) and (isinstance(value, tuple) or name in stamps or not _is_default(value, name))
    }
    chosen |= {INTO: ""} if INTO in stamps else {}
    chosen |= {} if entry.text else {PURGED: True}
    record = records.record_of(chosen, stamps, int((entry.since or entry.said).timestamp())) | life
    return record | ({USED: Field(Version(changes=int(used.timestamp())), "true")} if used else {})


def absorbed_record(holders: list[str], stamps: Stamps) -> Record:
    """For an entry that has become an alias. Its holder has its pin and its quotes, where a purge finds them."""
    holder = next((id_ for id_ in holders if records.is_unchanged(stamps, INTO, id_)), min(holders))
    record = records.record_of(
        {INTO: holder, "evidence": ()} | ({"pinned": False} if "pinned" in stamps else {}), stamps
    )
    return record | _life({"state": "active"}, stamps)


def entry_of(id_: str, record: Record) -> Entry:
    """Raises ValueError for a record that is no entry."""
    values = records.values_of(record)
    life = msgspec.convert(values.get(LIFE), dict[str, Any])
    entry = msgspec.convert(values | life | {"id": id_}, Entry)
    times = (entry.said, entry.since or _NEVER, *(item.at for item in entry.evidence))
    if not all(time.tzinfo for time in times) or (PURGED in record) == bool(entry.text):
        raise ValueError(f"{id_} is incomplete")
    try:
        return _shared(replace(entry, moments=tuple(replace(parse(m.text), waits=m.waits) for m in entry.moments)))
    except UsageError as error:
        raise ValueError(f"{id_} has a wrong moment: {error.cause}") from error


def in_shared_order(entry: Entry, record: Record) -> Entry:
    """With its lists in the order in which other machines will read them."""
    return arrived(entry_of(entry.id, record_of(entry, records.stamps_of(record))), entry)


def holder_of(record: Record) -> str:
    return msgspec.json.decode(record[INTO].json, type=str) if INTO in record else ""


def last_used(record: Record) -> datetime | None:
    return datetime.fromtimestamp(record[USED].version.changes, UTC) if USED in record else None


def arrived(entry: Entry, own: Entry | None, merged: Iterable[Entry] = ()) -> Entry:
    """A shared entry as it is on this machine, where it was `own` until now, or those that were `merged` into it."""
    approved = {moment for old in filter(None, (own, *merged)) for moment in old.moments}
    here = (Moment(moment.text) for moment in entry.moments if moment.waits == "elsewhere")
    entry = entry.with_moments(moment for moment in here if moment in approved)
    # Each of these is written as part of one line of a Markdown file.
    entry = replace(entry, topic=one_line(entry.topic), reason=one_line(entry.reason))
    if entry.text and (own is None or entry.text != own.text):
        entry = replace(entry, text=entry_text(entry.text) or "…")
    if own is None or not entry.text:
        return entry
    known = {_unapproved(check): check for check in own.checks}
    entry = replace(entry, flag=own.flag, checks=tuple(known.get(check, check) for check in entry.checks))
    if own.state == "stale" and entry.state == "active":
        return replace(entry, **{name: getattr(own, name) for name in OF_LIFE})
    return entry
