"""Finds the entries that are worded like a text, without comparing it with all of them."""

from collections import defaultdict
from collections.abc import Iterable

from pipeline.memory.entry import Entry
from pipeline.text.terms import distinctive, is_number, is_value, negative, pieces, terms

# Of the entries that hold a term, only so many are looked at. A term that more hold tells little.
MOST_HOLDERS = 40


def _keys(text: str) -> frozenset[str]:
    """A rule of one term, such as "Use pnpm", can be found by its first word too."""
    return terms(text).union(pieces(text)[:1]) if len(terms(text)) == 1 else terms(text)


class Index:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: list[Entry] = []
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        for term in _keys(entry.text):
            self._holding[term].append(len(self._entries))
        self._entries.append(entry)

    def near(self, text: str, most: int = 12) -> list[Entry]:
        """Those that share the rarest terms with the text, nearest first."""
        scores: defaultdict[int, float] = defaultdict(float)
        for term in sorted(_keys(text)):
            for place in self._holding.get(term, [])[-MOST_HOLDERS:]:
                scores[place] += len(self._holding[term]) ** -0.5
        return [self._entries[place] for place in sorted(scores, key=lambda place: (-scores[place], -place))[:most]]


def same_terms(one: str, other: str) -> bool:
    return bool(terms(one)) and terms(one) == terms(other) and negative(one) == negative(other)


def changes_number(one: str, other: str) -> bool:
    """Such as "port 9000" and "port 8000". Prohibitions add up, so they never qualify."""
    gained, lost = terms(one) - terms(other), terms(other) - terms(one)
    swapped = len(gained) == len(lost) == 1 and all(map(is_number, gained | lost))
    return swapped and len(terms(one)) > 1 and not (negative(one) or negative(other))


def nearly_repeats(one: str, other: str) -> bool:
    """Whether two texts are on the same point, so that an agent given both might follow either."""
    fewer, more = sorted((distinctive(one), distinctive(other)), key=len)
    shared = fewer & more
    if len(shared) > 1:
        words = {term for term in fewer if not is_value(term)}
        return 2 * len(shared) >= len(fewer) or 2 * len(shared & words) >= len(words)
    if shared and shared == fewer:
        return fewer == more or negative(one) != negative(other)
    # Short rules that differ in one choice: "Indent with tabs" and "Indent with spaces", or "Use npm" and "Use pnpm".
    numbered = any(map(is_number, fewer)) and any(map(is_number, more))
    if shared:
        return len(fewer) == 2 and (len(more) == 2 or numbered)
    return len(fewer) == len(more) == 1 and pieces(one)[:1] == pieces(other)[:1]
