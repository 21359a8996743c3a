"""Words what a first run found, and what to do next."""

from collections import Counter
from collections.abc import Iterator

from pipeline.config import BUILTIN, Config
from pipeline.home.paths import Home
from pipeline.memory.entry import Entry, ScopeMemory
from pipeline.memory.review import awaits_review
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import plural

_MOST_SCOPES, _SAMPLES = 8, 3
_NOUNS = {"convention": "rule", "pitfall": "lesson"}


def _samples(entries: list[Entry]) -> list[Entry]:
    """The most often met, with one of each kind before a second of any."""
    ranked = sorted(entries, key=lambda entry: -len(entry.evidence))
    firsts = {entry.kind: entry.id for entry in reversed(ranked)}.values()
    return sorted(ranked, key=lambda entry: entry.id not in firsts)[:_SAMPLES]


def _scope_lines(memory: ScopeMemory) -> Iterator[str]:
    entries = memory.active()
    kinds = Counter(_NOUNS.get(entry.kind, entry.kind) for entry in entries)
    place = memory.root or memory.scope.replace("global", "All projects")
    yield f"{place}: {', '.join(plural(count, kind) for kind, count in kinds.most_common())}"
    yield from (f"  {entry.id}  {entry.text}" for entry in _samples(entries))
    if len(entries) > _SAMPLES:
        yield f"  …and {len(entries) - _SAMPLES:,} more."


def found_lines(stored: StoredMemory) -> Iterator[str]:
    filled = sorted(filter(ScopeMemory.active, stored.scopes.values()), key=lambda memory: -len(memory.active()))
    for memory in filled[:_MOST_SCOPES]:
        yield from ("", *_scope_lines(memory))
    if len(filled) > _MOST_SCOPES:
        yield f"\n…and {plural(len(filled) - _MOST_SCOPES, 'more project')}."
    if not filled:
        yield "\nNothing is kept yet. Most sessions hold nothing, and a lesson or habit counts once it recurs."
    yield ""


def next_steps(home: Home, config: Config, stored: StoredMemory) -> Iterator[str]:
    filled, waiting = any(map(ScopeMemory.active, stored.scopes.values())), sum(map(awaits_review, stored.entries()))
    steps = [
        ("list", "reads every entry", filled),
        ("replay", "shows it at work on sample sessions", not filled),
        ("review", f"goes through {plural(waiting, 'entry')} that no agent gets until you agree", waiting),
        ("connect", "hands memory to your agents", not (home.root / "connections.json").exists()),
        ("init", "chooses a model: without one, most of what you said is missed", config.extract.model == BUILTIN),
        ("schedule", "does this every hour", not (home.root / "schedule.json").exists()),
    ]
    yield "\nNext:"
    yield from (f"  nightcap {command:<9} {effect}" for command, effect, due in steps if due)
