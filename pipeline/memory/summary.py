"""Turns a scope's entries into the lines that agents are given, each with its claim on the summary's room."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipeline.memory import markdown
from pipeline.memory import summary_cap as cap
from pipeline.memory.decay import Usage, is_dropped
from pipeline.memory.entry import Entry, ScopeMemory, last_heir
from pipeline.memory.markdown import plain_heading
from pipeline.memory.moments import own_commands, target_of
from pipeline.memory.settings import SummaryConfig
from pipeline.memory.sightings import sessions_of
from pipeline.text.tokens import count_tokens

WHOLE_TOPIC_BYTES = 4000
FREQUENT_LESSONS, EARLY_LESSONS = 5, 12
HABIT = "(usually asked for; not a permission) "

# Headings that tell what sort of entry is below them, and not what it is about.
_CATCH_ALL = {name.lower() for name in markdown.TOPICS.values()} | {
    *("general", "gotchas", "lessons", "memory", "misc", "miscellaneous", "notes", "other", "rules")
}
_CODE_NAME = re.compile(r"[a-zA-Z]_[a-zA-Z]|\b[a-z]{2,30}[A-Z][a-z]|\w\(\)")
_QUOTED = re.compile(r'`([^`]{1,200})`|"([^"]{1,200})"|“([^”]{1,200})”|(?<!\w)\'([^\']{1,200})\'(?!\w)')
_ABOUT_FAILURE = re.compile(r"fail|error", re.I)
_QUOTE_CHARACTERS = 200


def with_outline(memory: ScopeMemory, summary: str) -> ScopeMemory:
    """Take headings and order from a summary that an editor wrote. Its lines give only their ids."""
    pairs = {bullet.id: bullet.topic for bullet in markdown.bullets(summary) if bullet.id}
    return replace(memory, outline=tuple((topic, id_) for id_, topic in pairs.items()))


def _text(entry: Entry) -> str:
    mark = HABIT if entry.kind == "habit" else "" if entry.authority == "stated" else "(observed) "
    return markdown.line(replace(entry, text=mark + entry.text))


def _is_general(entry: Entry) -> bool:
    """Whether it reads as a way of working, rather than as something about one piece of code."""
    unfiled_fact = entry.kind == "fact" and entry.pinned and markdown.topic_of(entry).lower() in _CATCH_ALL
    is_rule = entry.kind in ("preference", "convention", "procedure", "habit") or unfiled_fact
    return is_rule and not _CODE_NAME.search(entry.text.partition("\n")[0])


def _whole_topics(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    topics: dict[str, list[Entry]] = {}
    for entry in entries:
        topics.setdefault(markdown.topic_of(entry), []).append(entry)
    return {
        topic: members
        for topic, members in topics.items()
        if topic.lower() not in _CATCH_ALL and sum(len(_text(e).encode()) + 1 for e in members) <= WHOLE_TOPIC_BYTES
    }


def _tiers(entries: Sequence[Entry], whole: Mapping[str, list[Entry]], listed: Mapping[str, str]) -> dict[str, int]:
    lessons = [entry for entry in entries if entry.trigger and entry.state == "active"]
    lessons.sort(key=lambda entry: (sessions_of(entry), entry.last_said), reverse=True)
    frequent = {entry.id for entry in lessons[:FREQUENT_LESSONS] if sessions_of(entry) > 1}
    # A prompt recalls a decision before it is needed, but only the failure itself recalls a lesson.
    early = {entry.id for entry in lessons[:EARLY_LESSONS]}
    # A topic stands or falls together, by what most of it is.
    general_topics = {topic: 2 * sum(map(_is_general, members)) > len(members) for topic, members in whole.items()}

    def tier(entry: Entry) -> int:
        general = general_topics.get(markdown.topic_of(entry), _is_general(entry))
        if entry.pinned:
            return cap.PINNED_RULE if general else cap.PINNED
        if entry.id in frequent:
            return cap.FREQUENT_LESSON
        if entry.authority == "stated":
            recurs = entry.kind == "habit" or sessions_of(entry) > 1
            return cap.RECURRING if recurs else cap.STANDING if general else cap.STATED
        if entry.id in early:
            return cap.LESSON
        # An editor's choice cannot push out what the person said, so it ranks only the other entries.
        return cap.LISTED if entry.id in listed else cap.UNLISTED

    return {entry.id: tier(entry) for entry in entries}


def _search_words(entry: Entry) -> str:
    """The person's own wording may be in another language than the entry, and is how they will ask again."""
    quotes = [item.quote for item in entry.evidence if item.speaker == "user" and item.quote not in entry.text]
    steps = re.sub(r"^.*|\n\d+\.", "", entry.text)
    return " ".join([*entry.search_words, *(quote[:_QUOTE_CHARACTERS] for quote in quotes[:1]), steps]).strip()


def _triggers(entry: Entry) -> list[str]:
    """A lesson's error; for an entry that someone wrote about a failure, the messages that it quotes."""
    if entry.trigger or not (entry.kind == "pitfall" or _ABOUT_FAILURE.search(entry.text)):
        return [entry.trigger] * bool(entry.trigger)
    return [text for match in _QUOTED.findall(entry.text) if len((text := "".join(match)).split()) > 2]


def _forebears(memory: ScopeMemory) -> dict[str, list[str]]:
    """For each entry, those that it replaced, at first hand or through others."""
    found: dict[str, list[str]] = {}
    for entry in memory.entries.values():
        if (heir := last_heir(entry, memory.entries)) is not entry:
            found.setdefault(heir.id, []).append(entry.id)
    return found


def deliverable_lines(memory: ScopeMemory, usage: Usage, rules: SummaryConfig) -> list[cap.Line]:
    """Every entry that may reach an agent, in the order shown. Those that were dropped as unused are among them."""
    allowed = ("stated", "tool", "inferred") if rules.include_inferred else ("stated", "tool")
    entries = {
        entry.id: entry
        for entry in memory.entries.values()
        if (entry.state == "active" or is_dropped(entry)) and (entry.authority in allowed or entry.protected)
    }
    listed = {id_: plain_heading(topic) for topic, id_ in memory.outline if id_ in entries}
    whole = _whole_topics(list(entries.values()))
    tiers = _tiers(list(entries.values()), whole, listed)
    lines, forebears = [], _forebears(memory)
    for entry in map(entries.__getitem__, {**listed, **entries}):
        topic, text = markdown.topic_of(entry), _text(entry)
        heading = f"## {(not entry.pinned and listed.get(entry.id)) or topic}"
        lines.append(
            cap.Line(
                entry.id,
                heading,
                text,
                tokens=count_tokens(cap.brief(text) + "\n"),
                heading_tokens=count_tokens(heading + "\n") + 1,
                tier=tiers[entry.id],
                used=int(usage.last_used(entry).timestamp()),
                hides=entry.overrides,
                topic=topic,
                whole=topic in whole,
                words=_search_words(entry),
                triggers=_triggers(entry),
                moments=[(moment.kind, *target_of(moment)) for moment in entry.moments if moment.in_force],
                commands=own_commands(entry),
                dropped=int((entry.since or entry.said).timestamp()) if is_dropped(entry) else 0,
                displaced=int(entry.displaced_at.timestamp()) if entry.displaced_at else 0,
                replaces=[*forebears.get(entry.id, ()), *entry.aliases],
            )
        )
    return lines


def render_summary(lines: Sequence[cap.Line], rules: SummaryConfig) -> str:
    return cap.fit([line for line in lines if not line.dropped], rules.max_tokens)[0]
