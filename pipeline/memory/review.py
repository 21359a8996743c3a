"""Scores what waits for the owner's review, says why, and takes out what the person has since said themselves."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from pipeline.home.paths import GLOBAL
from pipeline.home.project import NO_PROJECT
from pipeline.memory.entry import IN_REVIEW, Authority, Entry, ScopeMemory, entry_text, make_id
from pipeline.text.terms import distinctive, negative, terms, values
from pipeline.text.words import wording

EXPORTED = "a Nightcap kept it as a memory", 0.6
FOLLOWS = "the export that you imported has changed", 0.2
_COMPETES = "it competes with another entry"
_ORIGIN: dict[Authority, tuple[str, float]] = {
    "stated": ("you typed it", 0.9),
    "tool": ("a command that the agent ran shows it", 0.7),
    "inferred": ("the assistant said it", 0.5),
    "unknown": ("it was only read, pasted or imported", 0.2),
}

LIKELY = 0.7
"""The lowest score that approving all takes. Anything less is shown as doubtful."""
REMEMBERED = "remember, from "
"""How the source of what the `remember` command added begins."""


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    reasons: tuple[tuple[str, float], ...]


def lacks_project(entry: Entry) -> bool:
    """Typed in a session with no folder. No agent gets it until the owner says where it belongs."""
    return entry.scope == NO_PROJECT and entry.authority == "stated"


def is_teammates(entry: Entry) -> bool:
    """Whether it came from a line of an export, and the owner has at most approved it."""
    said = (item for item in entry.evidence if item.speaker in ("user", "owner") and item.source != "review")
    return EXPORTED in entry.signals and bool(entry.evidence) and not entry.pinned and not any(said)


def retires_nothing_typed(entry: Entry, rivals: Iterable[Entry]) -> bool:
    return not entry.rivals or (FOLLOWS in entry.signals and all(map(is_teammates, rivals)))


def awaits_review(entry: Entry) -> bool:
    """Proposals, competing claims, possible corrections, and inferred entries, which stay out of the summary."""
    if entry.state == "active" and (entry.rivals or lacks_project(entry)):
        return True
    return entry.state in IN_REVIEW or (
        entry.state == "active" and entry.authority == "inferred" and not entry.protected
    )


def score(entry: Entry) -> Score:
    origin, weight = _ORIGIN[entry.authority]
    if entry.cause == "unsupported":
        origin = "its quote does not bear it out"
    elif entry.authority == "unknown" and entry.trigger:
        origin = "it is a lesson that its commands do not settle"
    elif entry.authority == "inferred" and any(evidence.speaker == "user" for evidence in entry.evidence):
        origin = "it was a headless prompt, which a script may have written"
    reasons = [(origin, weight), *entry.signals]
    if repeats := len({evidence.source for evidence in entry.evidence}) - 1:
        reasons.append((f"it has {repeats + 1} sources", round(0.1 * min(repeats, 3), 2)))
    if lacks_project(entry):
        reasons.append(("its project is not known", -0.6))
    if entry.rivals:
        reasons.append((_COMPETES, -0.2))
    return Score(round(min(1, max(0, sum(weight for _, weight in reasons))), 2), tuple(reasons))


def plainly(reason: str) -> str:
    """Earlier releases stored reasons that name a model by its phase."""
    return re.sub(r"Phase [12]", "the model", reason)


def why_it_waits(entry: Entry) -> str:
    """In a sentence for its owner."""
    if entry.state == "active" and entry.rivals:
        return "Agents get both this and the entry that it may replace, until you choose."
    reasons = [why for why, _ in score(entry).reasons if why != _COMPETES]
    held = "" if entry.reason == "imported" else plainly(entry.reason).rstrip(".")
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in ("; ".join(reasons), held) if part)


def link_to(proposed: str) -> str:
    """An alias for the entry that was typed where an agent proposed this text."""
    return make_id("proposed", wording(entry_text(proposed)))


def _says(entry: Entry, proposal: Entry) -> bool:
    typed = terms(" ".join([entry.text, *(item.quote for item in entry.evidence)]))
    own = distinctive(proposal.text)
    most = 3 * len(own & typed) >= 2 * len(own) > 0 and values(proposal.text) <= typed
    return most and negative(proposal.text) == negative(entry.text)


def answered(scopes: Mapping[str, ScopeMemory], before: Mapping[str, ScopeMemory], now: datetime) -> Iterator[Entry]:
    """Each proposal of an agent's that the person's own words have made an entry, as superseded.

    And that entry with any checks that came with the proposal, which still need approval.
    """
    entries = [entry for memory in scopes.values() for entry in memory.entries.values()]
    waiting = [
        e for e in entries if e.state in IN_REVIEW and e.evidence and e.evidence[0].source.startswith(REMEMBERED)
    ]
    stated = [e for e in entries if e.state == "active" and e.authority == "stated"] if waiting else []
    new = [e for e in stated if e.scope not in before or before[e.scope].entries.get(e.id) != e]
    for proposal in (entry for entry in waiting if not entry.protected):
        link = link_to(proposal.text)
        near = (e for e in new if GLOBAL in (e.scope, proposal.scope) or e.scope == proposal.scope)
        if heir := next((e for e in near if link in e.aliases or _says(e, proposal)), None):
            yield replace(proposal.superseded(heir, now), reason=f"you said it yourself, as {heir.id}", rivals=())
            if proposal.checks:
                yield replace(heir, checks=tuple(dict.fromkeys((*heir.checks, *proposal.checks))))
