"""Finds the groups of entries that a text is clearly about, which is usually none. The hooks import this module.

A group scores the weight of the terms that it shares with the text. It must score more than chance would give it,
and chance gives more to a longer text, a longer group and a larger memory.
"""

from collections.abc import Sequence
from math import log

from pipeline.recall.index import Index
from pipeline.recall.terms import terms, weight

LEAST_SCORE = 0.6
PER_LENGTH = 0.2
PER_MEMORY_SIZE = 0.05
SHORT_QUESTION_SHARE = 0.6
SHORT_QUESTION_SCORE = 0.45
RUNNER_UP = 0.6
# In a memory of a few entries, a term that is in all of them still tells something.
_IMAGINED_GROUPS = 20


def ranked(indexes: Sequence[Index], text: str) -> list[tuple[Index, int]]:
    """Best first."""
    count = sum(len(index.groups) for index in indexes) + _IMAGINED_GROUPS
    scores: dict[tuple[Index, int], float] = {}
    shared: dict[tuple[Index, int], float] = {}
    asked = 0.0
    for term in sorted(terms(text)):
        asked += (rarity := weight(term))
        holders = [(index, group) for index in indexes for group in index.groups_with(term)]
        telling = rarity * log(count / max(len(holders), 1)) / log(count)
        for holder in holders:
            scores[holder] = scores.get(holder, 0) + telling
            shared[holder] = shared.get(holder, 0) + rarity

    def margin(holder: tuple[Index, int]) -> float:
        index, group = holder
        needed = LEAST_SCORE + PER_LENGTH * log(1 + asked * index.sizes[group]) + PER_MEMORY_SIZE * log(count)
        # A short question has few terms to score with, but the right group holds most of them.
        if shared[holder] >= SHORT_QUESTION_SHARE * asked:
            needed = SHORT_QUESTION_SCORE
        return scores[holder] / needed

    passing = sorted(
        (h for h in scores if scores[h] >= SHORT_QUESTION_SCORE and margin(h) >= 1), key=margin, reverse=True
    )
    return [holder for holder in passing if margin(holder) >= RUNNER_UP * margin(passing[0])]
