"""Finds the groups of entries that a text is clearly about, which is usually none. The hooks import this module.

A group scores the weight of the terms that it shares with the text, and more for a phrase or its topic's name. It must
score more than chance would give it, and chance gives more to a longer text, a longer group and a larger memory.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise
from math import fsum

from pipeline.recall.counts import Counts
from pipeline.recall.index import SearchIndex
from pipeline.recall.terms import is_code_name, places_in, terms_in_order, weight
from pipeline.text.words import RUN_ON, script

Group = tuple[SearchIndex, int]

BAR = 0.16
TEXT_POWER, GROUP_POWER, MEMORY_POWER = 0.35, 0.4, 0.15
TITLE_BOOST, NAME_SCORE, PHRASE_SCORE = 2.5, 1.0, 0.4
HALVING_SHARE = 0.06
"""A term that is in this share of the project's own prompts has half its weight."""
LOOK_UP_SHARE, RUNNER_UP = 0.6, 0.6
_IMAGINED_GROUPS, _MOST_CANDIDATES = 20, 60
# A question to the memory itself is answered even when its words are everyday ones.
_QUESTION = re.compile(r"\b(?:decided?|agreed?|remember|rules?|policy|conventions?)\b|关于|について", re.I)
# A link names a place, most often the project's own, and not a subject.
_LINK = re.compile(r"\[[^\]\s]{1,200}\]\(https?://[!-~]+|https?://[!-~]+")


def _candidates(indexes: Sequence[SearchIndex], weights: dict[str, float]) -> dict[Group, set[str]]:
    """The groups of each index that share most with the text, and the terms that they share."""
    found = {}
    for index in indexes:
        holders = {term: set(index.groups_with(term)) for term in weights if term in index.holding}
        sums: defaultdict[int, float] = defaultdict(float)
        for term, numbers in holders.items():
            for number in numbers:
                sums[number] += weights[term]
        for number in sorted(sums, key=sums.__getitem__, reverse=True)[:_MOST_CANDIDATES]:
            found[index, number] = {term for term in holders if number in holders[term]}
    return found


def ranked(indexes: Sequence[SearchIndex], text: str, counts: Counts, look_up: bool) -> list[Group]:
    """Best first."""
    text = _LINK.sub(" ", text)
    places = places_in({ranking for index in indexes for ranking in index.common})
    asked = terms_in_order(text)
    # What is common in text at large is only a guess at what is common here, and yields as the counts grow.
    rarity = {term: weight(term, places) ** (1 if term.isdigit() else 1 / (1 + counts.fullness)) for term in asked}
    novelty = {term: 1 / (1 + counts.share(term) / HALVING_SHARE) for term in rarity}
    weights = {term: rarity[term] * novelty[term] for term in rarity}
    # Neighbouring terms of a script without spaces overlap, and are no phrase.
    phrases = {
        pair for pair in map(frozenset, pairwise(asked)) if len(pair) == 2 and script(min(pair)[0]) not in RUN_ON
    }
    shared = _candidates(indexes, weights)
    total, count = sum(weights.values()), sum(len(index.sizes) for index in indexes) + _IMAGINED_GROUPS
    bar = BAR * (1 + total) ** TEXT_POWER * count**MEMORY_POWER

    def margin(index: SearchIndex, number: int) -> float:
        found, (name, title, wording) = shared[index, number], index.wordings[number].split("\n")
        score = fsum(weights[term] * (TITLE_BOOST if f" {term} " in title else 1) for term in found)
        if name and found.issuperset(name.split()):
            score += NAME_SCORE * max(novelty[term] for term in name.split())
        # What a project keeps saying is also what its rules are about, so a phrase counts even in its everyday words.
        for first, second in phrases.intersection(map(frozenset, combinations(found, 2))):
            if f" {first} {second} " in wording or f" {second} {first} " in wording:
                score += min(PHRASE_SCORE, rarity[first] + rarity[second])
        return float(score / (bar * (1 + index.sizes[number]) ** GROUP_POWER))

    margins = {group: margin(*group) for group in shared}
    passing = {group for group in shared if margins[group] >= 1}
    if look_up or _QUESTION.search(text):
        passing |= {group for group in shared if sum(weights[term] for term in shared[group]) >= LOOK_UP_SHARE * total}
    if not passing:
        return []
    order = sorted(shared, key=margins.__getitem__, reverse=True)
    best = next(group for group in order if group in passing)
    # Entries about one name in the code belong together, whatever their headings.
    names = set(filter(is_code_name, shared[best]))
    return [g for g in order if names & shared[g] or (g in passing and margins[g] >= RUNNER_UP * margins[best])]
