"""Finds the entries that are worded like a text, without comparing it with all of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise, zip_longest

from pipeline.memory.entry import Entry
from pipeline.text.terms import pieces, terms

# In the search by rare terms, only so many of the entries that hold one are looked at.
MOST_HOLDERS = 40


def _keys(text: str) -> frozenset[str]:
    """A rule of one term, such as "Use pnpm", can be found by its first word too."""
    return terms(text).union(pieces(text)[:1]) if len(terms(text)) == 1 else terms(text)


class Index:
    def __init__(self, entries: Iterable[Entry] = (), keys: Callable[[str], frozenset[str]] = _keys) -> None:
        self._keys = keys
        self._entries: list[Entry] = []
        self._worded: dict[str, int] = {}
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        # Sets of entries as one bit each, so that a term which thousands hold costs no more than a rare one.
        self._with_term: defaultdict[str, int] = defaultdict(int)
        self._of_size: defaultdict[int, int] = defaultdict(int)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        place, keys = len(self._entries), self._keys(entry.text)
        self._entries.append(entry)
        self._worded[entry.text] = place
        self._of_size[len(keys)] |= 1 << place
        for term in keys:
            self._holding[term].append(place)
            self._with_term[term] |= 1 << place

    def _alike(self, keys: frozenset[str]) -> Iterator[int]:
        """All that share a term, by the share of terms in common, and of equals the newest first."""
        # `at_least[n]` holds the entries with n of the terms or more.
        at_least = [-1, 0]
        for holders in filter(None, map(self._with_term.get, keys)):
            at_least = [-1, *(more | (fewer & holders) for fewer, more in pairwise(at_least))]
            at_least += [0] * bool(at_least[-1])
        pairs = ((shared, size) for shared in range(1, len(at_least) - 1) for size in self._of_size if shared <= size)
        for shared, size in sorted(pairs, key=lambda pair: (-pair[0] / (pair[1] + len(keys)), pair)):
            found = at_least[shared] & ~at_least[shared + 1] & self._of_size[size]
            while found:
                yield (place := found.bit_length() - 1)
                found ^= 1 << place

    def _sharing_rare_terms(self, keys: frozenset[str]) -> list[int]:
        scores: defaultdict[int, float] = defaultdict(float)
        for term in sorted(keys):
            holders = self._holding.get(term, [])
            for place in holders[-MOST_HOLDERS:]:
                scores[place] += len(holders) ** -0.5
        return sorted(scores, key=lambda place: (-scores[place], -place))

    def near(self, text: str, most: int = 12) -> list[Entry]:
        """The text's own entry; then by turns the `most` that are most like it, and that share its rarest terms."""
        keys, own = self._keys(text), [self._worded[text]] if text in self._worded else []
        pairs = islice(zip_longest(self._alike(keys), self._sharing_rare_terms(keys)), most)
        return [self._entries[place] for place in dict.fromkeys(chain(own, *pairs)) if place is not None]
