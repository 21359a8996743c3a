"""Tells from wording alone how two texts are related."""

import re
from itertools import pairwise

from pipeline.memory import vocabulary
from pipeline.memory.words import GENERIC, opposed, overlap, read, stem
from pipeline.text.clean import fold
from pipeline.text.words import tokens

_CHOICE = frozenset({"use", "uses", "using", "with", "from", "to", "on", "is", "prefer"})
_ACTIVITIES = frozenset(map(stem, vocabulary.ACTIVITIES))
CHANGE_TERMS = read("switch moved migrated changed replaced renamed longer anymore correction update").terms


def one_word_apart(one: str, other: str) -> bool:
    """Such as "Indent with tabs" and "Always indent with spaces"."""
    first, second = read(one), read(other)
    if (
        len(first.order) != len(second.order)
        or sum(a != b for a, b in zip(first.order, second.order, strict=True)) != 1
    ):
        return False
    return len(first.order) > 1 or bool(_CHOICE & set(tokens(fold(one))) & set(tokens(fold(other))))


def may_restate(new: str, old: str) -> bool:
    """False when the wording shows that `new` may say something else or more, whatever a model says."""
    first, second = read(new), read(old)
    names = first.specific - second.terms
    return (
        overlap(first.terms, second.terms) >= 0.5
        and first.values <= second.terms
        and first.limits == second.limits
        and not opposed(first, second)
        and first.negated <= second.terms
        and not one_word_apart(new, old)
        # One stray word, such as "definitely", may come with a full repeat.
        and (not names or (second.terms <= first.terms and len(first.terms - second.terms) == 1))
    )


def restates(new: str, old: str) -> bool:
    """True only when the wording shows that the two say the same."""
    first, second = read(new), read(old)
    same_terms = first.affirmed == second.affirmed and first.negated == second.negated
    same_order = [t for t in first.order if t not in GENERIC] == [t for t in second.order if t not in GENERIC]
    return bool(first.terms) and same_terms and same_order and first.limits == second.limits


def nearly_repeats(one: str, other: str) -> bool:
    """Whether two texts are on the same point, so that an agent given both might follow either."""
    first, second = read(one), read(other)
    topics = first.terms - first.values, second.terms - second.values
    shared = first.terms & second.terms
    if one_word_apart(one, other) and not (first.terms ^ second.terms) <= GENERIC:
        return True
    if len(shared) != 1:
        return bool(shared) and (
            bool(opposed(first, second) - GENERIC) or max(overlap(*topics), overlap(first.terms, second.terms)) >= 0.5
        )
    if shared in (first.negated, second.negated) and opposed(first, second):
        return True
    if shared <= _ACTIVITIES:
        return max(map(len, topics)) <= 4 or overlap(*topics) == 1
    numbers = all(any(term[0].isdigit() for term in reading.values) for reading in (first, second))
    return overlap(*topics) == 1 and (numbers or first.limits != second.limits or topics[0] == topics[1])


def changes_number(new: str, old: str) -> bool:
    """Such as "port 9000" after "port 8000". Prohibitions add up, so they never qualify."""
    first, second = read(new), read(old)
    gained, lost = first.affirmed - second.terms - CHANGE_TERMS, second.affirmed - first.affirmed - CHANGE_TERMS
    return (
        len(gained) == len(lost) == 1
        and all(re.fullmatch(r"v?[\d.:]+\w{0,2}", term) for term in gained | lost)
        and bool(first.affirmed & second.affirmed)
    )


def plainly_corrects(new: str, old: str) -> bool:
    """Whether `new` gives another value for the same thing, or takes back what `old` asked for."""
    first, second = read(new), read(old)
    if not first.terms & second.terms or first.limits != second.limits:
        return False
    if changes_number(new, old):
        return True
    if turned := opposed(first, second):
        # "Never push to main" turns a word of "Deploy from main", but it forbids something else.
        no_more = first.negated <= second.terms and (turned <= first.negated or first.specific <= second.terms)
        return (
            no_more
            and (second.specific & second.affirmed or second.specific) <= first.terms
            and (bool(turned - GENERIC) or second.terms <= first.terms)
        )
    gained, lost = first.affirmed - second.terms - CHANGE_TERMS, second.affirmed - first.terms - CHANGE_TERMS
    if len(gained - GENERIC) != 1 or len(lost) != 1 or lost <= GENERIC:
        return False
    words = tokens(fold(old))
    chosen = any(before in _CHOICE and stem(word) in lost for before, word in pairwise(words))
    # A flag is no other value for a tool's name, and names with numbers come in sets.
    numbered = any(re.search(r"\d|^-", term) for term in lost | gained)
    return bool(vocabulary.CHANGE.search(fold(new))) or (chosen and len(gained) == 1 and not numbered)
