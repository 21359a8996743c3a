"""Finds the groups of entries that a text is clearly about, which is usually none. The hooks import this module.

A group scores the weight of the terms that it shares with the text. It must score more than chance would give it,
and chance gives more to a longer text, a longer group and a larger memory.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from math import log

from pipeline.recall.index import SearchIndex
from pipeline.recall.terms import is_code_name, places_in, terms, weight

Group = tuple[SearchIndex, int]

BAR = 0.175
TEXT_POWER, GROUP_POWER, MEMORY_POWER = 0.35, 0.25, 0.15
TITLE_BOOST, REPEAT_BOOST = 1.5, 0.3
SHORT_TEXT_SHARE, SHORT_TEXT_BAR = 0.6, 0.25
RUNNER_UP = 0.6
# In a memory of a few entries, a term that is in all of them still tells something.
_IMAGINED_GROUPS = 20
# One word alone, or a question to the memory itself, is answered even when its words are everyday ones.
_LOOK_UP = re.compile(r"\A\w+\Z|\b(?:decided?|agreed?|remember|about|rules?|policy|conventions?)\b|关于|について", re.I)


class _Match:
    """What one group shares with the text."""

    def __init__(self) -> None:
        self.score = self.weight = 0.0
        self.code_names: set[str] = set()


def _matches(indexes: Sequence[SearchIndex], weights: dict[str, float], count: int) -> dict[Group, _Match]:
    matches: defaultdict[Group, _Match] = defaultdict(_Match)
    for term, worth in weights.items():
        holders = [(index, number) for index in indexes for number in index.groups_with(term)]
        titled = {(index, number) for index in indexes for number in index.groups_titled(term)}
        # A term that many groups hold is the project's own everyday word.
        score = worth * log(count / max(len(holders), 1)) / log(count)
        for group in holders:
            match = matches[group]
            match.score += score * (TITLE_BOOST if group in titled else 1)
            match.weight += worth
            if is_code_name(term):
                match.code_names.add(term)
    return matches


def ranked(indexes: Sequence[SearchIndex], text: str) -> list[Group]:
    """Best first."""
    count = sum(len(index.sizes) for index in indexes) + _IMAGINED_GROUPS
    places = places_in({ranking for index in indexes for ranking in index.common})
    weights = {term: weight(term, places) * (1 + REPEAT_BOOST * min(n - 1, 2)) for term, n in terms(text).items()}
    matches, asked = _matches(indexes, weights, count), sum(weights.values())
    bar = BAR * (1 + asked) ** TEXT_POWER * count**MEMORY_POWER
    margins = {(i, n): match.score / (bar * (1 + i.sizes[n]) ** GROUP_POWER) for (i, n), match in matches.items()}
    # A short text has few terms to score with, but the right group holds most of them.
    short_bar = 0 if _LOOK_UP.search(text.strip()) else SHORT_TEXT_BAR
    passing = {
        group
        for group, match in matches.items()
        if margins[group] >= 1 or (match.weight >= SHORT_TEXT_SHARE * asked and match.score >= short_bar)
    }
    if not passing:
        return []
    order = sorted(matches, key=margins.__getitem__, reverse=True)
    best = next(group for group in order if group in passing)
    # Entries about one name in the code belong together, whatever their headings.
    related = {group for group, match in matches.items() if match.code_names & matches[best].code_names}
    return [g for g in order if g in related or (g in passing and margins[g] >= RUNNER_UP * margins[best])]
