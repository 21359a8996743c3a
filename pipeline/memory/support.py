"""Checks that a statement's values, and most of its other content, are in the words that it was made from."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from pipeline.text.clean import fold
from pipeline.text.terms import KINDS, is_number, is_value, numbers_in, pieces, terms, values
from pipeline.text.words import stem

LONGEST = 1000
"""Characters in a statement."""

_CLAUSE = re.compile(r"[,;:] |[()—，；]| - |\b(?=unless\b|except\b)")
_EXCEPTION = re.compile(r"(?:unless|except)\b")


class Source:
    """Words that a statement may draw on."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.text = fold("\n".join(texts))
        parts = re.sub(r"[\W_]+", " ", self.text)
        self.terms = terms(self.text) | terms(parts) | numbers_in(self.text)
        self._by_initial: defaultdict[str, list[str]] = defaultdict(list)
        for term in self.terms:
            if 4 <= len(term) <= 30:
                self._by_initial[term[0]].append(term)

    def __contains__(self, term: str) -> bool:
        """A value must be there as it is written. A word may have another ending, or a typo."""
        if term in self.terms or (term.isalpha() and self.terms & {term + "s", term.removesuffix("s")}):
            return True
        if is_value(term):
            name = re.escape(term.removeprefix("./").rstrip("/"))
            return not is_number(term) and bool(re.search(rf"(?<![a-z0-9_-]){name}(?![a-z0-9_-])", self.text))
        others = self._by_initial.get(term[0], []) if 4 <= len(term) <= 30 else []
        inflected = any(other.startswith(term[: max(4, min(len(term), len(other)) - 2)]) for other in others)
        return inflected or bool(get_close_matches(term, others, 1, 0.8))

    def holds(self, wanted: Iterable[str]) -> frozenset[str]:
        return frozenset(term for term in wanted if term in self)


def as_written(found: Iterable[str], text: str) -> str:
    """Terms as the text spells them, for a message."""
    wanted = set(found)
    spelled = {stem(piece): piece for piece in pieces(text) if stem(piece) in wanted}
    return ", ".join([*spelled.values(), *sorted(wanted - spelled.keys())][:6])


def missing_clause(text: str, missing: frozenset[str]) -> str:
    """A long clause, or an exception, with none but missing terms. The rest of a text must not make up for it."""
    for clause in _CLAUSE.split(fold(text)):
        if terms(clause) <= missing and len(terms(clause)) >= (2 if _EXCEPTION.match(clause) else 4):
            return f'"{clause.strip(" .")}"'
    return ""


def unsupported(statement: str, source: Source) -> str:
    """What the statement has that the source lacks, or "" when the source bears it out."""
    exact = values(statement)
    if missing := exact - source.holds(exact):
        return as_written(missing, statement)
    held = source.holds(terms(statement))
    missing = terms(statement) - held - KINDS
    if len(missing) > len(held) or not held:
        return as_written(terms(statement) - held, statement)
    return missing_clause(statement, missing)
