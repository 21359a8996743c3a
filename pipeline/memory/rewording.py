"""Tells whether two short requests ask for the same step, in any language, from their words alone."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from pipeline.text.clean import fold
from pipeline.text.terms import negative, terms

# "Write a test" and "add a test" ask for the same. "Open the issue" and "close the issue" do not.
_LIGHT_VERBS = frozenset({"add", "write", "create", "include", "put", "give", "ask", "let", "perform"})
# A name such as "release-manager" is one thing in common, not two.
_REST_OF_NAME = re.compile(r"(?<=[^\W\d]{2})-[^\W\d]+")


@lru_cache(maxsize=65536)
def _gist(text: str) -> tuple[str, ...]:
    """Its terms in order. No stemmer knows every language, and the start of a long word is mostly its stem."""
    verb, _, rest = (said := _REST_OF_NAME.sub("", fold(text))).partition(" ")
    ordered = sorted(terms(rest if verb in _LIGHT_VERBS else said), key=lambda term: (said.find(term[:4]), term))
    return tuple(dict.fromkeys(term[:7] if term.isalpha() else term for term in ordered))


def gist_terms(text: str) -> frozenset[str]:
    """What `likeness` compares."""
    return frozenset(_gist(text))


def _counts(one: str, other: str) -> tuple[int, int, int]:
    """How many terms both have, the shorter has and the longer has."""
    shorter, longer = sorted((_gist(one), _gist(other)), key=len)
    return len(set(shorter).intersection(longer)), len(shorter), len(longer)


def likeness(one: str, other: str) -> float:
    """From 0, for no term in common, to 1."""
    shared, shorter, longer = _counts(one, other)
    return 2 * shared / (shorter + longer) if shared else 0


def _contrast(one: str, other: str) -> bool:
    """Whether they differ in one place only, as "a unit test" and "an integration test" do. Then that is the point."""
    edits = SequenceMatcher(None, _gist(one), _gist(other)).get_opcodes()
    return [edit for edit, *_ in edits if edit != "equal"] == ["replace"] or negative(one) != negative(other)


def same_step(one: str, other: str) -> bool:
    """Whether one only adds to the other, or rewords it."""
    shared, shorter, longer = _counts(one, other)
    # One word alone, such as "test", is part of too many other things.
    adds = shared == shorter and 2 * shared >= longer and (shared > 1 or longer == 1)
    rewords = shared >= 3 and likeness(one, other) >= 0.55
    return (adds or rewords) and not _contrast(one, other)


def same_step_of(request: str, one: str, other: str) -> bool:
    """Whether two wordings of one request are one step of it. Two steps each have words of the request's own."""
    asked, first, second = map(gist_terms, (request, one, other))
    two_steps = (first - second) & asked and (second - first) & asked
    return likeness(one, other) >= 0.5 and not two_steps and negative(one) == negative(other)
