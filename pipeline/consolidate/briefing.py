"""Writes Phase 2's first request, which grows with what is new and related, not with the store."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.entry import ACCEPTED, Entry, ScopeMemory
from pipeline.memory.words import read

BASE_BYTES, BYTES_PER_RAW, MOST_HEADINGS = 4000, 600, 30


@dataclass(frozen=True, slots=True)
class EditRequest:
    memory: ScopeMemory
    raws: Sequence[Entry]
    shared: Mapping[str, Entry]
    """The global entries, when the memory is a project's."""
    summary: str

    def standing(self) -> list[Entry]:
        """What a raw memory may restate or correct."""
        own = [entry for entry in self.memory.entries.values() if entry.state in ACCEPTED]
        return own + [entry for entry in self.shared.values() if entry.state == "active"]


@dataclass(frozen=True, slots=True)
class StagedEdit:
    """An editor's work, before the gate."""

    raws: Sequence[Entry]
    """Those of the task's that it dealt with: at least one. The rest are offered again."""
    bullets: Sequence[markdown.Bullet]
    summary: str


def _by_relevance(raws: Sequence[Entry], entries: Sequence[Entry]) -> Iterator[Entry]:
    """Each raw memory's nearest entry, then each one's second nearest, and so on; then the rest, newest first."""
    holding: defaultdict[str, list[int]] = defaultdict(list)
    for place, entry in enumerate(entries):
        for term in read(entry.text).terms:
            holding[term].append(place)
    rankings = []
    for raw in raws:
        scores: defaultdict[int, float] = defaultdict(float)
        for term in sorted((read(raw.text).terms | read(raw.evidence[0].quote).terms) & holding.keys()):
            rarity = math.log(1 + len(entries) / len(holding[term]))
            for place in holding[term]:
                scores[place] += rarity
        rankings.append([entries[place] for place in heapq.nlargest(12, sorted(scores), key=scores.__getitem__)])
    yield from (entry for rank in zip_longest(*rankings) for entry in rank if entry)
    yield from sorted((e for e in entries if e.state == "active"), key=lambda entry: entry.said, reverse=True)


def _row(entry: Entry, memory: ScopeMemory) -> str:
    place = (
        GLOBAL if entry.scope != memory.scope else markdown.topic_of(entry) if entry.state == "active" else entry.state
    )
    return (
        f"{entry.id} | {'pinned' if entry.pinned else entry.authority} {entry.said:%Y-%m-%d} | {place} | {entry.text}"
    )


def briefing(task: EditRequest) -> str:
    entries = task.standing()
    rows: dict[str, str] = {}
    room = BASE_BYTES + BYTES_PER_RAW * len(task.raws)
    for entry in _by_relevance(task.raws, entries):
        if entry.id not in rows:
            if (room := room - len((row := _row(entry, task.memory)).encode())) < 0:
                break
            rows[entry.id] = row
    topics = Counter(markdown.topic_of(entry)[:60] for entry in task.memory.active()).most_common(MOST_HEADINGS)
    unshown = sum(entry.id not in rows for entry in task.memory.active())
    parts = [
        f"Scope: {'global (all projects)' if task.memory.scope == GLOBAL else 'one project'}",
        f"Headings in MEMORY.md: {', '.join(f'## {topic}' for topic, _ in topics) or 'none yet'}",
        "Known entries (id | authority and day | where | text):\n" + ("\n".join(rows.values()) or "none"),
        f"MEMORY.md holds {unshown} more; search finds them." if unshown else "",
        "Raw memories, oldest first:\n" + "\n".join(map(markdown.line, task.raws)),
    ]
    return "\n\n".join(filter(None, parts))
