"""Finds the entries that are worded like a text, without comparing it with all of them."""

from collections import defaultdict
from collections.abc import Iterable

from pipeline.memory.entry import Entry
from pipeline.text.terms import is_number, negative, terms, values

# Of the entries that hold a term, only so many are looked at. A term that more hold tells little.
MOST_HOLDERS = 40


class Index:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: list[Entry] = []
        self._holding: defaultdict[str, list[int]] = defaultdict(list)
        for entry in entries:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        for term in terms(entry.text):
            self._holding[term].append(len(self._entries))
        self._entries.append(entry)

    def near(self, text: str, most: int = 12) -> list[Entry]:
        """Those that share the rarest terms with the text, nearest first."""
        scores: defaultdict[int, float] = defaultdict(float)
        for term in sorted(terms(text) & self._holding.keys()):
            for place in self._holding[term][-MOST_HOLDERS:]:
                scores[place] += len(self._holding[term]) ** -0.5
        return [self._entries[place] for place in sorted(scores, key=lambda place: (-scores[place], -place))[:most]]


def same_terms(one: str, other: str) -> bool:
    return bool(terms(one)) and terms(one) == terms(other) and negative(one) == negative(other)


def one_term_apart(one: str, other: str) -> bool:
    """Such as "Indent with tabs" and "Always indent with spaces"."""
    return len(terms(one) - terms(other)) == len(terms(other) - terms(one)) == 1


def changes_number(one: str, other: str) -> bool:
    """Such as "port 9000" and "port 8000". Prohibitions add up, so they never qualify."""
    numbers = all(map(is_number, terms(one) ^ terms(other)))
    return one_term_apart(one, other) and numbers and len(terms(one)) > 1 and not (negative(one) or negative(other))


def nearly_repeats(one: str, other: str) -> bool:
    """Whether two texts are on the same point, so that an agent given both might follow either."""
    shorter, longer = sorted((one, other), key=lambda text: len(terms(text)))
    words = terms(shorter) - values(shorter) or terms(shorter)
    shared = words & terms(longer)
    if len(terms(one) & terms(other)) > 1:
        return 2 * len(shared) >= len(words)
    forbidden = shared == words and negative(one) != negative(other)
    return bool(shared) and (forbidden or (2 * len(shared) >= len(words) and len(terms(longer)) <= 3))


def may_restate(new: str, old: str) -> bool:
    """False when the wording shows that `new` says something else or more, whatever a model says."""
    reversed_ = terms(new) == terms(old) and negative(new) != negative(old)
    related = 3 * len(terms(new) & terms(old)) >= len(terms(new))
    return related and values(new) <= terms(old) and not reversed_ and not one_term_apart(new, old)
