"""Tells from wording alone when one rule plainly corrects another."""

import re
from functools import lru_cache

from pipeline.builtin.cues import CHANGE
from pipeline.memory.likeness import changes_number
from pipeline.text.clean import fold
from pipeline.text.terms import NEGATION, terms

_CLAUSE = re.compile(r"[,;:.!?] |[，。；]| - |\bbut\b")
_LIMIT = re.compile(r"\b(?:unless|except|if|when|before|after|until)\b")
_CHOICE = re.compile(r"\b(?:uses?|using|with|from|to|on|is|prefer) (?:the )?(?=(\S+))")
_ANNOUNCING = terms(
    "switch moved migrated changed replaced renamed longer anymore more correction actually going forward"
    " i'd like ensure"
)


@lru_cache(maxsize=16384)
def _sides(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """The terms that a rule asks for, and those that it forbids."""
    clauses = [NEGATION.split(clause, maxsplit=1) for clause in _CLAUSE.split(fold(text).replace("don't", "not"))]
    asked, forbidden = (terms(" ".join(" ".join(c[side : side + 1]) for c in clauses)) for side in (0, 1))
    return asked - _ANNOUNCING, forbidden - _ANNOUNCING


@lru_cache(maxsize=16384)
def _limits(text: str) -> frozenset[str]:
    return frozenset(_LIMIT.findall(fold(text)))


def restates(new: str, old: str) -> bool:
    return any(_sides(new)) and _sides(new) == _sides(old) and _limits(new) == _limits(old)


def plainly_corrects(new: str, old: str) -> bool:
    """Whether `new` gives another value for the same thing, or takes back what `old` asked for."""
    (asks, forbids), (asked, forbade) = _sides(new), _sides(old)
    if not terms(new) & terms(old) or _limits(new) != _limits(old):
        return False
    if (forbids - asks) & asked or (asks - forbids) & (forbade - asked):
        # "Never push to main" turns a word of "Deploy from main", but it forbids something else.
        no_more = forbids <= terms(old) and (bool(forbids & asked) or asks <= terms(old))
        subject = asked or forbade
        return no_more and 3 * len(subject & terms(new)) >= 2 * len(subject)
    gained, lost = asks - terms(old), asked - terms(new)
    if len(gained) != 1 or len(lost) != 1:
        return False
    if changes_number(" ".join(sorted(asks)), " ".join(sorted(asked))) or CHANGE.search(fold(new)):
        return True
    # A flag is no other value for a tool's name, and names with numbers come in sets.
    numbered = any(re.search(r"\d|^-", term) for term in gained | lost)
    return lost <= terms(" ".join(_CHOICE.findall(fold(old)))) and not numbered
