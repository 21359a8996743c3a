"""Writes Phase 2's first request, which grows with what is new and related, not with the store."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from pipeline.home.paths import GLOBAL
from pipeline.memory import markdown
from pipeline.memory.entry import ACCEPTED, Entry, ScopeMemory
from pipeline.memory.gate import GateResult
from pipeline.memory.index import Index
from pipeline.text.clean import one_line
from pipeline.text.words import wording

BASE_BYTES, BYTES_PER_RAW, MOST_HEADINGS, LONGEST_QUOTE = 4000, 600, 60, 500
GLOBAL_OPENING = "Scope: global (all projects)"


@dataclass(frozen=True, slots=True)
class StagedEdit:
    """An editor's work, before the gate."""

    raws: Sequence[Entry]
    """Those of the request's that it dealt with: at least one. The rest are offered again."""
    bullets: Sequence[markdown.Bullet]
    summary: str


@dataclass(frozen=True, slots=True)
class EditRequest:
    memory: ScopeMemory
    raws: Sequence[Entry]
    """When tidying, these are entries that the memory already holds."""
    shared: Mapping[str, Entry]
    """The global entries, when the memory is a project's."""
    summary: str
    judge: Callable[[StagedEdit], GateResult]
    """What the gate would make of an edit."""
    tidying: bool = False
    opening: tuple[str, str] | None = None
    """A prompt and a briefing in place of the usual ones, for a request that files no raw memory."""

    def standing(self) -> list[Entry]:
        """What a raw memory may restate or correct."""
        own = [entry for entry in self.memory.entries.values() if entry.state in ACCEPTED]
        return own + [entry for entry in self.shared.values() if entry.state == "active"]


def _by_relevance(raws: Sequence[Entry], entries: Sequence[Entry]) -> Iterator[Entry]:
    """Each raw memory's nearest entry, then each one's second nearest, and so on; then the rest, newest first."""
    index = Index(entries)
    rankings = [index.near(" ".join([raw.text, *(e.quote for e in raw.evidence[:1])])) for raw in raws]
    yield from (entry for rank in zip_longest(*rankings) for entry in rank if entry)
    yield from sorted((e for e in entries if e.state == "active"), key=lambda entry: entry.said, reverse=True)


def _row(entry: Entry, memory: ScopeMemory) -> str:
    place = (
        GLOBAL if entry.scope != memory.scope else markdown.topic_of(entry) if entry.state == "active" else entry.state
    )
    text = entry.text.replace("\n", "\n  ")
    return f"{entry.id} | {'pinned' if entry.pinned else entry.authority} {entry.said:%Y-%m-%d} | {place} | {text}"


def _with_evidence(entry: Entry, tidying: bool) -> Iterator[str]:
    """Only what the person typed or was asked is shown, never what a tool printed."""
    yield markdown.line(entry)
    if tidying:
        yield f"  under: {markdown.topic_of(entry)}"
        yield from (f"  has the moment: {moment.text}" for moment in entry.moments)
    if entry.kind == "habit":
        yield "  a habit: asked for in several sessions"
    for evidence in [item for item in entry.evidence if item.speaker == "user"][-2:]:
        if evidence.asked:
            yield f"  assistant: {evidence.asked}".replace("[m:", "(m:")
        if wording(evidence.quote) != wording(entry.text):
            yield f"  person: {one_line(evidence.quote)[:LONGEST_QUOTE]}"


def briefing(task: EditRequest) -> str:
    asked = {raw.id for raw in task.raws}
    rows: dict[str, str] = {}
    room = BASE_BYTES + BYTES_PER_RAW * len(task.raws)
    for entry in _by_relevance(task.raws, [entry for entry in task.standing() if entry.id not in asked]):
        if entry.id not in rows:
            if (room := room - len((row := _row(entry, task.memory)).encode())) < 0:
                break
            rows[entry.id] = row
    topics = Counter(markdown.topic_of(entry)[:60] for entry in task.memory.active()).most_common(MOST_HEADINGS)
    moments = sorted({m.text for entry in task.memory.active() for m in entry.moments if m.waits != "noisy"})
    unshown = sum(entry.id not in rows and entry.id not in asked for entry in task.memory.active())
    title = "Entries to tidy, already in MEMORY.md:" if task.tidying else "Raw memories, oldest first:"
    parts = [
        GLOBAL_OPENING if task.memory.scope == GLOBAL else "Scope: one project",
        f"Headings in MEMORY.md: {', '.join(f'## {topic}' for topic, _ in topics) or 'none yet'}",
        f"Moments in use: {', '.join(moments[:MOST_HEADINGS])}" * bool(moments),
        "Known entries (id | authority and day | where | text):\n" + ("\n".join(rows.values()) or "none"),
        f"MEMORY.md holds {unshown} more; search finds them." if unshown else "",
        "\n".join([title, *(line for raw in task.raws for line in _with_evidence(raw, task.tidying))]),
    ]
    return "\n\n".join(filter(None, parts))
