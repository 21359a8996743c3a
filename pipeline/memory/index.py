"""Finds the few texts that one may restate or plainly correct, without comparing it with all of them."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from pipeline.memory.likeness import CHANGE_TERMS
from pipeline.memory.words import read

Key = TypeVar("Key", bound=Hashable)


class _Text(NamedTuple):
    place: int
    terms: frozenset[str]
    core: frozenset[str]


class Index(Generic[Key]):
    """A restatement or a plain correction shares a term with the old text, and lacks at most one of its core terms.

    So of any two core terms it has one, and the two rarest are enough to find it by.
    """

    def __init__(self) -> None:
        self._texts: dict[Key, _Text] = {}
        self._places = count()
        self._holding: defaultdict[str, set[Key]] = defaultdict(set)
        self._anchored: defaultdict[str, set[Key]] = defaultdict(set)

    def _read(self, text: str) -> _Text:
        reading = read(text)
        # A bare prohibition has no value to swap, so what takes it back names all of it.
        core = (reading.affirmed - CHANGE_TERMS or reading.terms) & reading.specific
        return _Text(next(self._places), reading.terms, core)

    def _anchors(self, text: _Text) -> list[str]:
        if len(text.core) < 2:
            return list(text.terms)
        return sorted(text.core, key=lambda term: len(self._holding[term]))[:2]

    def add(self, key: Key, text: str) -> None:
        self._texts[key] = added = self._read(text)
        for term in self._anchors(added):
            self._anchored[term].add(key)
        for term in added.terms:
            self._holding[term].add(key)

    def near(self, text: str) -> list[Key]:
        """In the order added: every text for which `restates` or `plainly_corrects` could hold, either way round."""
        asked, texts = self._read(text), self._texts
        as_old = {key for term in asked.terms for key in self._anchored[term]}
        as_new = {key for term in self._anchors(asked) for key in self._holding[term]}
        found = {key for key in as_old if len(texts[key].core - asked.terms) <= 1}
        found |= {key for key in as_new if len(asked.core - texts[key].terms) <= 1}
        return sorted(found, key=lambda key: texts[key].place)
