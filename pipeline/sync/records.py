"""What machines share: records of versioned fields, with a merge that gives one result in any order.

A field's version counts its changes, so no machine's clock has to be right. Each item of a list is a field of its own,
which lets two machines add to one list.
"""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

PURGED = "purged"
_ITEM, _REMOVED = "#", "null"


class Version(NamedTuple):
    """Of two versions, the greater wins."""

    forgotten: int = 0
    """How often the entry was forgotten or brought back: odd while it is forgotten."""
    superseded: int = 0
    """Likewise."""
    changes: int = 0
    rank: int = 0
    """Decides between changes made at once. For an item of a list, it is the place."""


class Field(NamedTuple):
    version: Version
    json: str


Record = dict[str, Field]
Stamps = dict[str, tuple[Version, str]]
"""A record as it was last synced, with a digest in place of each value."""


def join_records(one: Record, other: Record) -> Record:
    """A purged record takes nothing from one that still has the words."""
    if (PURGED in one) != (PURGED in other):
        return one if PURGED in one else other
    return one | other | {name: max(one[name], other[name]) for name in one.keys() & other.keys()}


def join(one: Mapping[str, Record], other: Mapping[str, Record]) -> dict[str, Record]:
    """Commutative, associative and idempotent."""
    return {**one, **other} | {key: join_records(one[key], other[key]) for key in one.keys() & other.keys()}


def encoded(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _digest(json: str) -> str:
    return hashlib.sha256(json.encode()).hexdigest()[:12]


def item_name(name: str, item: object) -> str:
    return f"{name}{_ITEM}{_digest(encoded(item))}"


def stamps_of(record: Record) -> Stamps:
    return {name: (field.version, _digest(field.json)) for name, field in record.items()}


def is_unchanged(stamps: Stamps, name: str, value: object) -> bool:
    return name in stamps and stamps[name][1] == _digest(encoded(value))


def stamped(stamps: Stamps, name: str, value: object, rank: int = 0) -> Field:
    """The field with its last version if it has its last value, and else with the next."""
    version = stamps[name][0] if name in stamps else Version()
    if not is_unchanged(stamps, name, value):
        version = version._replace(changes=version.changes + 1, rank=rank)
    return Field(version, encoded(value))


def record_of(values: Mapping[str, Any], stamps: Stamps, rank: int = 0) -> Record:
    """It leaves alone the fields that are not among the values, such as those of a later Nightcap."""
    record: Record = {}
    for name, value in values.items():
        if not isinstance(value, list | tuple):
            record[name] = stamped(stamps, name, value, rank)
            continue
        items = {item_name(name, item): item for item in value}
        record |= {key: stamped(stamps, key, item, place) for place, (key, item) in enumerate(items.items())}
        record |= {key: stamped(stamps, key, None) for key in stamps.keys() - items if key.startswith(name + _ITEM)}
    return record


def values_of(record: Record) -> dict[str, Any]:
    values: dict[str, Any] = {}
    items: dict[str, list[Any]] = {}
    for key, field in sorted(record.items(), key=lambda pair: (pair[1].version.rank, pair[0])):
        name, is_item, _ = key.partition(_ITEM)
        if not is_item:
            values[name] = msgspec.json.decode(field.json)
        elif field.json != _REMOVED:
            items.setdefault(name, []).append(msgspec.json.decode(field.json))
    return values | items
