"""Decides, with no model, which entries are a label's memory."""

import re
from collections.abc import Sequence

from pipeline.evals.datasets.cases import Label
from pipeline.memory.entry import Entry, Evidence
from pipeline.text.clean import fold


def _by_origin(entry: Entry) -> Sequence[Evidence]:
    """A rewritten entry says what was said last."""
    return sorted(entry.evidence, key=lambda item: item.at, reverse=True) if entry.made_from else entry.evidence


def origins(entry: Entry) -> list[str]:
    """The sessions in which it was said, starting with the one that gave its text."""
    return [evidence.source.partition(" ")[2] for evidence in _by_origin(entry)]


def _count(patterns: Sequence[str], text: str) -> int:
    return sum(bool(re.search(pattern, text, re.I)) for pattern in patterns)


def _meets(label: Label, text: str) -> bool:
    return _count(label.match, text) == len(label.match) and 2 * _count(label.cues, text) >= len(label.cues)


def _in_period(label: Label, entry: Entry) -> bool:
    # A correction often names the old value, so only where its text came from can make an entry outdated.
    sessions = origins(entry)[:1] if label.label == "outdated" else origins(entry)
    return not label.within or not label.within.isdisjoint(sessions)


def is_whole(label: Label, entry: Entry) -> bool:
    """Whether this entry alone is the memory."""
    if label.turns:
        return entry.authority == "stated" and any(evidence.turn in label.turns for evidence in entry.evidence)
    if label.match or label.cues:
        return _in_period(label, entry) and _meets(label, entry.text)
    quotes = [
        fold(e.quote) for e, origin in zip(_by_origin(entry), origins(entry), strict=True) if origin == label.session
    ]
    return any(quote in fold(label.quote) or fold(label.quote) in quote for quote in quotes if quote)


def matches(label: Label, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that each hold the memory, else those that hold it between them."""
    if (whole := [entry for entry in entries if is_whole(label, entry)]) or not label.spread:
        return whole
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.evidence and _in_period(label, entry) and _count((*label.match, *label.cues), entry.text):
            groups.setdefault(entry.evidence[0].turn if label.spread == "turn" else "", []).append(entry)
    return next((group for group in groups.values() if _meets(label, "\n".join(e.text for e in group))), [])
