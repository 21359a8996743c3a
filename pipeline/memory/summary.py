"""Renders a scope's summary from its canonical entries, within the cap."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.memory import markdown
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.headings import plain_heading
from pipeline.memory.settings import SummaryConfig
from pipeline.memory.summary_cap import Line, fit
from pipeline.text.tokens import count_tokens


def with_outline(memory: ScopeMemory, summary: str) -> ScopeMemory:
    """Take headings and order from a summary that an editor wrote. Its lines give only their ids."""
    pairs = {bullet.id: bullet.topic for bullet in markdown.bullets(summary) if bullet.id}
    return replace(memory, outline=tuple((topic, id_) for id_, topic in pairs.items()))


def _tier(entry: Entry) -> int:
    return 0 if entry.pinned else 1 if entry.authority == "stated" else 2


def summary_lines(memory: ScopeMemory, usage: Usage, rules: SummaryConfig) -> Sequence[Line]:
    """Every entry that may reach an agent, in the order shown, each with its claim on the room."""
    allowed = ("stated", "tool", "inferred") if rules.include_inferred else ("stated", "tool")
    entries = {entry.id: entry for entry in memory.active() if entry.authority in allowed or entry.protected}
    listed = {id_: plain_heading(topic) for topic, id_ in memory.outline if id_ in entries}
    lines = []
    for id_ in {**listed, **entries}:
        entry = entries[id_]
        heading = f"## {(not entry.pinned and listed.get(id_)) or markdown.topic_of(entry)}"
        text = markdown.line(entry, "- " if entry.authority == "stated" else "- (observed) ")
        # An editor's choice cannot push out what the person said, so it ranks only the other entries.
        tier = _tier(entry) + (_tier(entry) == 2 and id_ not in listed)
        used = int(usage.last_used(entry).timestamp())
        sizes = count_tokens(text + "\n"), count_tokens(heading + "\n") + 1
        lines.append(Line(id_, heading, text, *sizes, tier, used, list(entry.overrides)))
    return lines


def render_summary(lines: Sequence[Line], rules: SummaryConfig) -> str:
    return fit(lines, rules.max_tokens)
