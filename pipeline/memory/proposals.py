"""Takes an agent's proposal out of review once the person's own words for it have become an entry."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import IN_REVIEW, Entry, ScopeMemory, entry_text, make_id
from pipeline.text.terms import distinctive, negative, terms, values
from pipeline.text.words import wording

REMEMBERED = "remember, from "
"""How the source of what the `remember` command added begins."""


def link_to(proposed: str) -> str:
    """An alias for the entry that was typed where an agent proposed this text."""
    return make_id("proposed", wording(entry_text(proposed)))


def _says(entry: Entry, proposal: Entry) -> bool:
    typed = terms(" ".join([entry.text, *(item.quote for item in entry.evidence)]))
    own = distinctive(proposal.text)
    most = 3 * len(own & typed) >= 2 * len(own) > 0 and values(proposal.text) <= typed
    return most and negative(proposal.text) == negative(entry.text)


def answered(scopes: Mapping[str, ScopeMemory], before: Mapping[str, ScopeMemory], now: datetime) -> Iterator[Entry]:
    """Each such proposal as superseded, and the entry with any checks that came with it, which still need approval."""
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
