"""Finds what a rewrite gives up of an entry, and whether the person's later words account for it."""

import re
from collections.abc import Iterable, Sequence

from pipeline.memory.entry import Entry
from pipeline.memory.support import EXCEPTION, Basis, as_written, clauses, missing_clause
from pipeline.text.clean import fold
from pipeline.text.terms import negative, pieces, terms, values
from pipeline.text.words import stem

_PART_END = re.compile(r"[.;] |。| and ")
_REASON = re.compile(r"(?:, (?:so|since|as|to)|,? because) (?:(?![.;] ).)*")
# Common words, which are no terms, that a rule can turn on.
_DECISIVE = frozenset(map(stem, ("before", "after", "always")))


def may_deny(text: str) -> bool:
    """A bare "no" can be a negation, or only open a correction."""
    return negative(text) or "no" in pieces(text)


def _parts(text: str) -> list[str]:
    """The rules that it joins, without their reasons."""
    return [part.strip(" .") for part in _PART_END.split(_REASON.sub("", fold(text))) if terms(part)]


def _missing(text: str, kept: Basis) -> frozenset[str]:
    return terms(text) - kept.holds(terms(text))


def _turned(text: str, kept: Basis) -> bool:
    """Whether one of its clauses comes back only with a negation more, or less."""
    for old in clauses(text):
        again = [new for new in clauses(kept.text) if terms(new) == terms(old)]
        if again and all(negative(old) != negative(new) and may_deny(old) != may_deny(new) for new in again):
            return True
    return False


def _miscopied(text: str, kept: Basis) -> bool:
    """Whether it comes back word for word, but with one word swapped or two changing places. No rewording does that."""
    old, new = ([stem(piece) for piece in pieces(words)] for words in (text, kept.text))
    copies = [[(a, b) for a, b in zip(old, new[i:], strict=False) if a != b] for i in range(len(new) - len(old) + 1)]
    decisive = {term for term in _missing(text, kept) if not negative(term)} | _DECISIVE
    swapped = any(len(copy) == 1 and copy[0][0] in decisive for copy in copies)
    crossed = any(len(copy) == 2 and copy[0] == copy[1][::-1] for copy in copies)
    return len(old) > 2 and all(copies) and (swapped or crossed)


def _is_changed(part: str, kept: Basis) -> bool:
    return _missing(part, kept) == terms(part) or _turned(part, kept) or _miscopied(part, kept)


def lost(entry: Entry, texts: Iterable[str]) -> str:
    """What the texts give up of the entry: a value, a part, its sense or most words; of a pinned one, any word."""
    kept = Basis(text.rstrip(".") + ". " for text in texts)
    missing = _missing(entry.text, kept)
    if missing & values(entry.text):
        return as_written(missing & values(entry.text), entry.text)
    if len(missing) > (0 if entry.pinned else 2 / 3 * len(terms(entry.text))):
        return as_written(missing, entry.text)
    if negative(entry.text) and not may_deny(kept.text):
        return "its negation"
    changed = (f'"{part}"' for part in (*_parts(entry.text), entry.text) if _is_changed(part, kept))
    return missing_clause(entry.text, missing) or next(changed, "")


def withdrawn(entry: Entry, sources: Iterable[Entry]) -> list[str]:
    """Earlier sources' values that it repeats beside a value of its own, as in "30 seconds, not 60"."""
    earlier = {term for source in sources if source.last_said < entry.last_said for term in terms(source.text)}
    return sorted(values(entry.text) & earlier) if values(entry.text) - earlier else []


def accounts_for(changes: Sequence[str], old: str, texts: Sequence[str]) -> bool:
    """Each thing that the person said may change one part. To turn a part round, it must be about most of that part."""
    kept, said = Basis(text.rstrip(".") + ". " for text in texts), Basis(changes)
    touched = 0
    for part in _parts(old):
        missing = _missing(part, kept)
        exception = EXCEPTION.search(part) and missing_clause(part, missing) and not said.holds(missing)
        if (exception or _turned(part, kept)) and 2 * len(said.holds(terms(part))) <= len(terms(part)):
            return False
        touched += bool(missing & values(part)) or 2 * len(missing) >= len(terms(part)) or _is_changed(part, kept)
    shortened = len(_parts(kept.text)) < len(_parts(old))
    return not shortened or touched <= sum(len(_parts(change)) for change in changes)
