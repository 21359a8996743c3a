"""Decides whether one entry may replace another, and whether an editor's rewrite keeps to its sources."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from pipeline.memory.entry import RANK, Entry, kind_of
from pipeline.text import procedures
from pipeline.text.clauses import Rewrite, foreign
from pipeline.text.support import LONGEST, Basis, as_written, unsupported
from pipeline.text.terms import distinctive, negative, terms, values


def leans_on_assistant(new: Entry, old: Entry) -> bool:
    """Whether what `new` changes in `old` was only in the assistant's turn. The owner's approval settles that."""
    latest = max(new.evidence, key=lambda evidence: evidence.at, default=None)
    if not latest or not (borrowed := terms(new.text).intersection(latest.borrowed)):
        return False
    new_values, changed = values(new.text) - terms(old.text), terms(new.text) - terms(old.text) or terms(new.text)
    # The person may have typed the change a few turns before they agreed to its recap.
    typed_before = new_values and 2 * len(borrowed) < len(terms(new.text))
    return bool(borrowed & new_values) or not (typed_before or Basis([latest.quote]).holds(changed - borrowed))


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


def _words_of(entry: Entry) -> list[str]:
    """A protected entry lends only what the person said. A rewritten one has quotes that it has outlived."""
    quotes = (e.quote for e in entry.evidence if e.speaker in ("user", "owner") and not entry.made_from)
    return [entry.text, *quotes]


def fault_in(text: str, sources: Sequence[Entry]) -> str:
    """Why the text is no rewrite of these sources, or "" when it is one."""
    if len(text) > (most := procedures.LONGEST if procedures.has_steps(text) else LONGEST) or not terms(text):
        return f"it needs some content, in at most {most} characters"
    if any(source.protected for source in sources) and any(source.authority != "stated" for source in sources):
        return "a protected entry can be rewritten only from what the person stated"
    words = [words for source in sources for words in _words_of(source)]
    if missing := values(text) - Basis(words).holds(values(text)):
        return f"its sources do not have {as_written(missing, text)}"
    context = [*(source.topic for source in sources), *(e.asked for source in sources for e in source.evidence)]
    if extra := unsupported(text, Basis([*words, *context]), least_clause=2):
        return f"its sources do not have {extra}"
    # Between several sources, a later one may rule out what an earlier one chose.
    if len(sources) == 1 and negative(text) and not negative(" ".join(words)):
        return "it forbids something, and its source does not"
    unused = (source for source in sources if not Basis(_words_of(source)).holds(terms(text)))
    return next((f"it takes nothing from {source.id}" for source in unused), "")


def added_to(text: str, sources: Sequence[Entry], *, may_reword: bool) -> str:
    """What a rewrite of typed entries says that neither they nor the questions they answered do, or ""."""
    words = [words for source in sources for words in (*_words_of(source), *(e.asked for e in source.evidence))]
    new = distinctive(text) - Basis(words).holds(terms(text))
    # A word more, beside one fewer, may be another value.
    if new and not (may_reword and any(Rewrite(source.text, [text]).is_whole for source in sources)):
        return as_written(new, text)
    return foreign(text, words)


def later_than(old: Entry, sources: Sequence[Entry]) -> list[Entry]:
    """The sources that could have replaced it whole, and so may amend it."""
    return [new for new in sources if new.last_said > old.last_said and not refusal(new, old)]


def rewritten(id_: str, text: str, sources: Sequence[Entry]) -> Entry:
    """One entry with its sources' quotes, ids, checks and pins, and the authority of the weakest."""
    latest = max(sources, key=lambda source: source.said)
    start = Entry(
        id_, latest.scope, text, latest.authority, latest.said, kind=kind_of(text, latest.kind), topic=latest.topic
    )
    return replace(
        reduce(Entry.absorbing, sorted(sources, key=lambda source: source.said), start),
        authority=min((source.authority for source in sources), key=RANK.__getitem__),
        pinned=any(source.pinned for source in sources),
        made_from=tuple(source.id for source in sources),
        search_words=next((source.search_words for source in sources if source.search_words), ()),
    )
