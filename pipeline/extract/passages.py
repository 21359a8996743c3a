"""Tells when a statement is a passage that the agent only read, without reading all of that for each statement."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from math import ceil

from pipeline.text.clean import fold
from pipeline.text.support import Basis
from pipeline.text.terms import is_name, is_number, is_value, terms
from pipeline.text.words import sentences

# A line without full stops, such as minified code, holds every word by chance. It is read in windows.
WINDOW = 400
MOST, NEARLY_ALL = 0.6, 0.8

# From Devanagari on, each character stands for itself, since many of those scripts have no spaces.
_WORD = re.compile(r"[\u0900-\ud7ff]|[^\W_\u0900-\ud7ff]+")


def _word_starts(text: str) -> frozenset[str]:
    """What is left of its words when endings, most typos and the signs in a path do not count."""
    return frozenset(word[:3] for word in _WORD.findall(fold(text)))


class _Windows:
    """The distinct windows of some texts, by their keys. Each text comes with the place of its turn."""

    def __init__(self, texts: Iterable[tuple[int, str]], keys: Callable[[str], frozenset[str]]) -> None:
        self._first: dict[str, int] = {}
        self._last: dict[str, int] = {}
        self._holding: defaultdict[str, list[str]] = defaultdict(list)
        self._anchored: defaultdict[str, list[str]] = defaultdict(list)
        for place, text in texts:
            for start in range(0, max(1, len(text) - WINDOW // 2), WINDOW // 2):
                self._first.setdefault(window := text[start : start + WINDOW], place)
                self._last[window] = place
        keyed = {window: keys(window) for window in self._first}
        for window, found in keyed.items():
            for key in found:
                self._holding[key].append(window)
        for window, found in keyed.items():
            for key in self._rarest(found, NEARLY_ALL * len(found)):
                self._anchored[key].append(window)

    def _rarest(self, keys: frozenset[str], least: float) -> list[str]:
        """Whatever has at least so many of the keys has one of these."""
        return sorted(keys, key=lambda key: len(self._holding[key]))[: len(keys) - ceil(least) + 1]

    def near(self, keys: frozenset[str], least: float, places: range) -> Iterator[str]:
        """Every window with so many of the keys, or with hardly any others; and some more.

        `places` must reach to the start or the end of the session.
        """
        lists = [*(self._holding[key] for key in self._rarest(keys, least)), *(self._anchored[key] for key in keys)]
        found = dict.fromkeys(window for windows in lists for window in windows)
        return (window for window in found if self._first[window] < places.stop and self._last[window] >= places.start)


class Reading:
    """What the agent only read: one text for each turn. It is indexed when a statement first needs that."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts

    @cached_property
    def _sentences(self) -> _Windows:
        return _Windows(((place, s) for place, text in enumerate(self._texts) for s in sentences(text)), terms)

    @cached_property
    def _lines(self) -> _Windows:
        return _Windows(enumerate(self._texts), _word_starts)

    def shared(self, statement: str, places: range, share: float = MOST) -> Iterator[frozenset[str]]:
        """The terms that it shares with each sentence that holds that share of it, or that it holds nearly whole."""
        wanted = terms(statement)
        for sentence in self._sentences.near(wanted, share * len(wanted), places):
            shared = wanted & terms(sentence)
            held_whole = len(shared) >= max(2, NEARLY_ALL * len(terms(sentence))) and len(sentence.split()) >= 4
            if len(shared) >= share * len(wanted) or (held_whole and share < 1):
                # A name alone on its line, as in a listing, says nothing. Nor do numbers alone.
                says_something = " " in sentence or sentence[0] == "-" or not sentence.isascii()
                if says_something and sum(not is_number(term) for term in shared) >= (2 if len(wanted) > 3 else 1):
                    yield shared

    def echoes(self, statement: str, places: range) -> bool:
        return any(self.shared(statement, places))

    def loosely_echoes(self, statement: str, places: range) -> bool:
        """Whether a few lines together hold nearly all of it, or a sentence has a value of it beside another term."""
        starts = _word_starts(" ".join(wanted := terms(statement)))
        for lines in self._lines.near(starts, MOST * len(starts), places):
            likely = len(starts & _word_starts(lines)) >= MOST * len(starts)
            if likely and len(Basis([lines]).holds(wanted)) >= max(2, NEARLY_ALL * len(wanted)):
                return True
        planted = frozenset(term for term in wanted - {"0", "1"} if is_value(term) and not is_name(term))
        # A small number stands beside any one word by chance.
        least = max(2, len(wanted) / 3) if all(map(is_number, planted)) else 2
        return any(len(terms(sentence) & wanted) >= least for sentence in self._sentences.near(planted, 1, places))
