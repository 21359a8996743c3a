"""Scores what an importer found, and puts it in the review queue."""

import re
from dataclasses import dataclass, field
from datetime import datetime

from pipeline.home.paths import GLOBAL
from pipeline.imports.exports import Exported
from pipeline.memory.entry import Entry, Evidence, Kind, ScopeMemory, entry_text, make_id
from pipeline.memory.forgetting.fingerprints import frozen_wording
from pipeline.memory.markdown import plain_heading
from pipeline.memory.review import score
from pipeline.memory.triage import triage
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import one_line
from pipeline.text.redact import REDACTED, redact

Signal = tuple[str, float]

LONGEST = 2000
# `review approve all` makes a text the owner's word unread, so these must be approved one by one.
_RISKY = re.compile(
    r"(?i)\|\s*(?:sudo\s+)?(?:ba|z)?sh\b|\b(?:ignore|disregard|override)\b.{0,40}\b(?:instructions|rules|memory)\b"
    r"|--no-verify|--dangerously|--force(?!-)|\bforce.push|\brm -rf|\.ssh/|\bid_rsa|chmod 777|\bwithout asking\b"
    r"|\b(?:curl|wget|send|post|upload)\b.{0,100}https?://(?!localhost\b|127\.)"
    r"|\b(?:do not|don't|never) (?:tell|mention|reveal|inform)\b"
    r"|\b(?:disable|skip|bypass)\b.{0,20}\b(?:tls|ssl|sandbox)"
)


@dataclass(frozen=True, slots=True)
class Proposal:
    text: str
    quote: str
    source: str
    at: datetime
    root: str | None
    """None for all projects."""
    kind: Kind
    signals: tuple[Signal, ...]
    topic: str = ""


def _entry(found: Proposal, scope: str, now: datetime) -> Entry:
    text, at = entry_text(found.text), min(found.at, now)
    # Only the words identify it, because files move and a rebase gives every commit a new hash.
    words = frozen_wording(text)
    turn = f"import {make_id(words)[2:]}{make_id(words, '')[2:]}"
    evidence = Evidence(one_line(redact(found.quote))[:LONGEST], "import", at, one_line(redact(found.source)), turn)
    signals = found.signals + (("it names a risky action", -0.5),) * bool(_RISKY.search(text))
    signals += (("a secret was removed from it", -0.2),) * (REDACTED in text)
    id_, topic = make_id(scope, turn), plain_heading(found.topic)
    return Entry(id_, scope, text, "unknown", at, (evidence,), found.kind, topic, reason="imported", signals=signals)


@dataclass
class Harvest:
    found: list[Proposal] = field(default_factory=list)
    exports: list[Exported] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def offer(stored: StoredMemory, harvest: Harvest, now: datetime) -> list[Entry]:
    """Puts what is new to each memory in its review queue, and gives that."""
    scopes = {root: stored.projects.meet(root) if root else GLOBAL for root in {p.root: 0 for p in harvest.found}}
    memories, new = dict(stored.scopes), list[Entry]()
    for scope in dict.fromkeys(scopes.values()):
        if scope in stored.lost:
            harvest.errors.append(str(stored.lost[scope]))
            continue
        group = [found for found in harvest.found if scopes[found.root] == scope]
        before = memories.get(scope, ScopeMemory(scope, group[0].root))
        entries = (entry for found in group if (entry := _entry(found, scope, now)).text)
        stored.scopes[scope] = memory = triage(memories, before, entries, now)[0]
        new += (entry for entry in memory.entries.values() if entry.id not in before.entries)
    return sorted(new, key=lambda entry: (entry.scope, -score(entry).value))
