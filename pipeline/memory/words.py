"""Reduces a sentence to what code can compare: its terms, which of them are negated, and its conditions."""

import re
from dataclasses import dataclass
from functools import lru_cache

from pipeline.memory import vocabulary
from pipeline.text.clean import fold
from pipeline.text.words import tokens

_CLAUSE = re.compile(r"([,;:.!?](?:\s|$)|\s-+\s|[()。、]|\bbut\b|(?<=[^\x00-\x7f])[,;!?])")
_VALUE = re.compile(r"[\d/\\._~@$=:+#%&|]|^-")


@dataclass(frozen=True, slots=True)
class Reading:
    order: tuple[str, ...]
    """Its terms, as they first appear."""
    terms: frozenset[str]
    affirmed: frozenset[str]
    negated: frozenset[str]
    negative: bool
    limits: frozenset[str]
    values: frozenset[str]
    """Numbers, paths, flags and identifiers."""

    @property
    def specific(self) -> frozenset[str]:
        return self.terms - GENERIC


def stem(word: str) -> str:
    if _VALUE.search(word) or word in vocabulary.NUMBERS:
        return vocabulary.NUMBERS.get(word, word)
    if not word.isascii():
        return word[:5]
    word = re.sub(r"(?<=..)ies$", "y", word.removesuffix("'s"))
    word = re.sub(r"(?<=\w{3})(?:ing|ed|(?<!s)s)$", "", word)
    return re.sub(r"(?<=\w{3})e$", "", re.sub(r"(?<=\w\w)(\w)\1$", r"\1", word))


GENERIC = frozenset(map(stem, vocabulary.GENERIC))


@lru_cache(maxsize=65536)
def read(text: str) -> Reading:
    folded = vocabulary.NO_LIMIT.sub("", fold(text))
    order: dict[str, None] = {}
    affirmed: set[str] = set()
    negated: set[str] = set()
    limits = set(vocabulary.UNSPACED_LIMIT.findall(folded)) | ({"?"} if vocabulary.QUESTION.search(folded) else set())
    limits |= set(re.findall(r"\b(?:for now|this time|this task)\b", folded))
    negative = negating = False
    parts = ["", *_CLAUSE.split(folded)]
    for separator, clause in zip(parts[::2], parts[1::2], strict=True):
        words = tokens(clause)
        if words in (["no"], ["нет"], ["не"]):
            continue
        # "never npm, yarn, bun" is one prohibition, and so is "never do this: force-push".
        listing = (separator.startswith(",") and len(words) == 1) or (separator.startswith(":") and not negated)
        negating = (negating and listing) or bool(vocabulary.UNSPACED_NEGATION.search(clause))
        negative |= negating
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if word in vocabulary.LIMITS:
                limits.add(word)
            if word in vocabulary.NEGATIONS and (word != "instead" or following == "of"):
                negating = negative = True
            elif word not in vocabulary.FILLER and word not in vocabulary.LIMITS and word != "instead":
                order[term := stem(word)] = None
                (negated if negating else affirmed).add(term)
    values = frozenset(term for term in order if _VALUE.search(term))
    return Reading(
        tuple(order), frozenset(order), frozenset(affirmed), frozenset(negated), negative, frozenset(limits), values
    )


def opposed(one: Reading, other: Reading) -> frozenset[str]:
    """The terms that one only affirms and the other only negates."""
    return ((one.affirmed - one.negated) & (other.negated - other.affirmed)) | (
        (other.affirmed - other.negated) & (one.negated - one.affirmed)
    )


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    """The share of the smaller set that is in the larger."""
    return len(one & other) / (min(len(one), len(other)) or 1)
