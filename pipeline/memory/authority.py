"""Decides whether a statement may carry its quote's authority, and whether one entry may replace another."""

import re

from pipeline.memory import vocabulary
from pipeline.memory.entry import RANK, Entry
from pipeline.memory.likeness import one_word_apart
from pipeline.memory.words import GENERIC, opposed, read
from pipeline.text.clean import fold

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
        and quoted.terms <= claim.terms
        and in_claim == [term for term in quoted.order if term in quoted.specific]
        and claim.negative == quoted.negative
        and not opposed(claim, whole)
        and claim.limits == whole.limits
    )


def split_subject(text: str) -> tuple[str, str]:
    """A leading label such as "Refunds: ", and the statement after it. The label gives an entry no rights."""
    label = re.match(r"[^\s:]+(?: [^\s:]+){0,3}: (?=\S)", text)
    return (label[0], text[label.end() :]) if label else ("", text)


def _own_words(entry: Entry) -> str:
    return entry.evidence[0].quote if entry.evidence else entry.text


def _same_subject(new: Entry, old: Entry) -> bool:
    """For two that share a term: whether the new one could be about the same thing, not just mention it."""
    said = fold(_own_words(new))
    own, claim, target = read(said), read(split_subject(new.text)[1]), read(old.text)
    if vocabulary.is_request(said) and own.order[:1] != target.order[:1] and not opposed(own, target):
        return False
    lost = target.terms - claim.terms
    signalled = opposed(claim, target) or vocabulary.CHANGE.search(said) or vocabulary.AHEAD.search(said)
    # "Sign commits on the release branch" lacks only "deploy" of "Deploy from the release branch": another subject.
    return bool(signalled or not lost or lost - GENERIC or target.order[0] in claim.terms)


def _bare_swap(new: Entry, old: Entry) -> bool:
    """For two that share no term: whether the new one names a replacement and no subject, as in "Switch to Vitest"."""
    said = fold(_own_words(new))
    own, target = read(said), read(old.text)
    names = {term for term in own.specific if term.isascii()} or own.specific
    topics = [reading.terms & GENERIC for reading in (own, target)]
    if vocabulary.CHANGE.search(said):
        return bool(names) and not all(topics)
    numeric = [any(term[0].isdigit() for term in reading.terms) for reading in (own, target)]
    announced = vocabulary.AHEAD.search(said) or re.search(r"\b(?:now|these days|actually)\b", said)
    return bool(announced) and not topics[0] and 0 < len(names) <= 2 and numeric[0] == numeric[1]


def speaks_to(new: Entry, old: Entry) -> bool:
    """Whether the words really said bear on the old entry, so that a real quote cannot be borrowed to remove it."""
    own, claim, target = read(_own_words(new)), read(split_subject(new.text)[1]), read(old.text)
    if own.terms & (target.terms | read(_own_words(old)).terms) or (own.specific and claim.terms & target.terms):
        return _same_subject(new, old)
    return not vocabulary.is_request(fold(_own_words(new))) and (
        _bare_swap(new, old) or one_word_apart(new.text, old.text)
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
