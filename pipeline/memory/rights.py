"""Decides whether one entry may replace another, and whether an editor's rewrite keeps to its sources."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

from pipeline.memory.entry import RANK, Entry
from pipeline.memory.support import LONGEST, Source, as_written, missing_clause, unsupported
from pipeline.text.terms import is_number, negative, pieces, terms, values


def leans_on_assistant(new: Entry, old: Entry) -> bool:
    """Whether what `new` changes in `old` was only in the assistant's turn. The owner's approval settles that."""
    latest = max(new.evidence, key=lambda evidence: evidence.at, default=None)
    if not latest or not (borrowed := terms(new.text).intersection(latest.borrowed)):
        return False
    changed = terms(new.text) - terms(old.text) or terms(new.text)
    return bool(borrowed & (values(new.text) - terms(old.text))) or not Source([latest.quote]).holds(changed - borrowed)


def is_assistants_variant(new: Entry, old: Entry) -> bool:
    """Whether `new` is mostly `old` again, with a difference that the person did not type."""
    shared, said, known = len(terms(new.text) & terms(old.text)), len(terms(new.text)), len(terms(old.text))
    mostly = shared >= 0.6 * said or (shared >= 0.6 * known and 3 * shared >= said)
    return mostly and leans_on_assistant(new, old)


def refusal(new: Entry, old: Entry) -> str:
    """Why `new` may not replace `old`, or "" when it may."""
    if old.pinned:
        return f"{old.id} is pinned"
    if new.authority == "unknown" or RANK[new.authority] < RANK["stated" if old.protected else old.authority]:
        return f"{new.authority} text cannot replace {old.id}"
    if old.last_said > new.last_said:
        return f"it was said before {old.id}"
    if old.protected and leans_on_assistant(new, old):
        return f"what it changes in {old.id} came from the assistant"
    return ""


def _may_deny(text: str) -> bool:
    """A bare "no" can be a negation, or only open a correction."""
    return negative(text) or "no" in pieces(text)


def lost(entry: Entry, texts: Iterable[str]) -> str:
    """What the texts give up of the entry: a value, a clause, its negation or most words; of a pinned one, any word."""
    kept = Source(texts)
    missing = terms(entry.text) - kept.holds(terms(entry.text))
    if missing & values(entry.text):
        return as_written(missing & values(entry.text), entry.text)
    if len(missing) > (0 if entry.pinned else 2 / 3 * len(terms(entry.text))):
        return as_written(missing, entry.text)
    if negative(entry.text) and not _may_deny(kept.text):
        return "its negation"
    return missing_clause(entry.text, missing)


def withdrawn(entry: Entry, sources: Iterable[Entry]) -> list[str]:
    """Earlier sources' numbers that it repeats beside a number of its own, as in "30 seconds, not 60"."""
    numbers = set(filter(is_number, terms(entry.text)))
    earlier = {term for source in sources if source.last_said < entry.last_said for term in terms(source.text)}
    return sorted(numbers & earlier) if numbers - earlier else []


def _words_of(entry: Entry) -> list[str]:
    """A protected entry lends only what the person said. A rewritten one has quotes that it has outlived."""
    quotes = (e.quote for e in entry.evidence if e.speaker in ("user", "owner") and not entry.made_from)
    return [entry.text, *quotes]


def fault_in(text: str, sources: Sequence[Entry]) -> str:
    """Why the text is no rewrite of these sources, or "" when it is one."""
    if not terms(text) or len(text) > LONGEST:
        return f"it needs some content, in at most {LONGEST} characters"
    if any(source.protected for source in sources) and any(source.authority != "stated" for source in sources):
        return "a protected entry can be rewritten only from what the person stated"
    words = [words for source in sources for words in _words_of(source)]
    if missing := values(text) - Source(words).holds(values(text)):
        return f"its sources do not have {as_written(missing, text)}"
    context = [*(source.topic for source in sources), *(e.asked for source in sources for e in source.evidence)]
    if extra := unsupported(text, Source([*words, *context])):
        return f"its sources do not have {extra}"
    # Between several sources, a later one may rule out what an earlier one chose.
    if len(sources) == 1 and negative(text) and not _may_deny(" ".join(words)):
        return "it forbids something, and its source does not"
    unused = (source for source in sources if not Source(_words_of(source)).holds(terms(text)))
    return next((f"it takes nothing from {source.id}" for source in unused), "")


def may_amend(old: Entry, sources: Iterable[Entry]) -> bool:
    """Whether one of the sources was typed later, speaks of the same thing, and could have replaced it whole."""
    later = (new for new in sources if new.last_said > old.last_said)
    return any(Source([old.text]).holds(terms(new.text)) and not refusal(new, old) for new in later)


def rewritten(id_: str, text: str, sources: Sequence[Entry]) -> Entry:
    """One entry with its sources' quotes, ids, checks and pins, and the authority of the weakest."""
    latest = max(sources, key=lambda source: source.said)
    start = Entry(id_, latest.scope, text, latest.authority, latest.said, kind=latest.kind, topic=latest.topic)
    return replace(
        reduce(Entry.absorbing, sorted(sources, key=lambda source: source.said), start),
        authority=min((source.authority for source in sources), key=RANK.__getitem__),
        pinned=any(source.pinned for source in sources),
        made_from=tuple(source.id for source in sources),
        search_words=next((source.search_words for source in sources if source.search_words), ()),
    )
