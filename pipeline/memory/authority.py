"""Decides whether a statement may carry its quote's authority, and whether one entry may replace another."""

import re

from pipeline.memory import vocabulary
from pipeline.memory.entry import RANK, Entry
from pipeline.memory.likeness import one_word_apart
from pipeline.memory.words import GENERIC, opposed, read
from pipeline.text import fold

MOST_ADDED = 4


def faithful(statement: str, quote: str, sentence: str = "", lead_in: frozenset[str] = frozenset()) -> bool:
    """Whether the statement says what the quote says: nothing added, dropped, negated or turned round.

    `sentence` is the whole sentence around the quote, since a quote can be cut to leave out a "never" or an "unless".
    `lead_in` holds terms from just before it, which the statement may use to stand on its own.
    """
    claim, quoted, whole = read(statement), read(quote), read(sentence or quote)
    added = claim.terms - whole.terms - lead_in
    in_claim = [term for term in claim.order if term in quoted.specific]
    return (
        bool(claim.terms)
        and added <= GENERIC - claim.negated
        and len(added) <= MOST_ADDED
        and quoted.terms | whole.values <= claim.terms
        and in_claim == [term for term in quoted.order if term in quoted.specific]
        and claim.negative == whole.negative
        and not opposed(claim, whole)
        and claim.limits == whole.limits
    )


def split_subject(text: str) -> tuple[str, str]:
    """A leading label such as "Refunds: ", and the statement after it. The label gives an entry no rights."""
    label = re.match(r"[^\s:]+(?: [^\s:]+){0,3}: (?=\S)", text)
    return (label[0], text[label.end() :]) if label else ("", text)


def _own_words(entry: Entry) -> str:
    return entry.evidence[0].quote if entry.evidence else entry.text


def speaks_to(new: Entry, old: Entry) -> bool:
    """Whether the words really said bear on the old entry, so that a real quote cannot be borrowed to remove it."""
    said = fold(_own_words(new))
    own, claim, target = read(said), read(split_subject(new.text)[1]), read(old.text)
    if (vocabulary.TASK.match(said) or "?" in own.limits) and not vocabulary.STANDING.search(said):
        return bool(vocabulary.CHANGE.search(said) and own.terms & target.terms)
    return bool(
        own.terms & (target.terms | read(_own_words(old)).terms)
        or (own.specific and claim.terms & target.terms)
        or (own.specific and vocabulary.CHANGE.search(said))
        or one_word_apart(new.text, old.text)
    )


def leans_on_lead_in(new: Entry, old: Entry | None = None) -> bool:
    """Whether all that the entry names, beyond what `old` does, came from the assistant's words."""
    known = read(old.text).terms if old else frozenset()
    named, own = read(split_subject(new.text)[1]).specific - known, read(_own_words(new)).specific - known
    return bool(named) and not named & own


def refusal(new: Entry, old: Entry) -> str | None:
    """Why `new` may not replace `old`, or None when it may. Which was said later is the caller's question."""
    if old.pinned:
        return f"{old.id} is pinned"
    if new.authority == "unknown" or RANK[new.authority] < RANK["stated" if old.protected else old.authority]:
        return f"{new.authority} text cannot replace {old.id}"
    if old.protected and leans_on_lead_in(new, old):
        return f"what it changes in {old.id} came from the assistant"
    return None
