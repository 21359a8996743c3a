"""Checks that a statement's values, and most of its other content, are in the words that it was made from."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from pipeline.text.clean import fold
from pipeline.text.terms import distinctive, is_english, is_number, is_value, numbers_in, pieces, terms, values
from pipeline.text.words import UNSPACED, stem

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

LONGEST = 1000
"""Characters in a statement."""

_CLAUSE = re.compile(r"[.:] |[,;](?!\d)|[()—。、]| (?:-|and) |\b(?=(?:unless|except|if)\b)")
EXCEPTION = re.compile(r"\b(?:unless|except)\b")

_LANGUAGES = "de", "es", "fr", "it", "pt", "nl", "pl", "ru", "uk", "tr", "vi", "zh", "ja", "ko", "th"
_MOST_DIGITS = 6


def _abbreviates(short: str, word: str) -> bool:
    """Whether it is the word's first three letters, or some of its consonants in order."""
    letters = iter(word)
    consonants = short[0] == word[0] and not set(short) & set("aeiou") and all(letter in letters for letter in short)
    return len(word) > 5 and (consonants or short == word[:3])


class Basis:
    """Words that a statement may draw on."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.text = fold("\n".join(texts))
        self._words = re.sub(r"[\W_]+", " ", self.text)
        self.terms = terms(self.text) | terms(self._words) | numbers_in(self.text)
        self._short = {term.removesuffix("s") if term[2:] else term for term in self.terms if 2 <= len(term) <= 3}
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

    def spelled_out(self, text: str) -> frozenset[str]:
        """The text's terms that are typed more lazily here: "db" for database, "PR", or "nextjs" for Next.js."""
        words = [piece for piece in pieces(text) if terms(piece)]
        found = [f"{a} {b}" for a, b in pairwise(words) if a.isalpha() and b.isalpha() and a[0] + b[0] in self._short]
        for word in words:
            if re.fullmatch(r"[^\W\d_]+[._][^\W\d_]+", word):
                found += [word] * bool(re.search(rf"\b{re.sub('[._]', ' ?', word)}\b", self._words))
            elif word.isalpha() and any(_abbreviates(short, word) for short in self._short):
                found.append(word)
        return terms(" ".join(found))


def as_written(found: Iterable[str], text: str) -> str:
    """Terms as the text spells them, for a message."""
    wanted = set(found)
    spelled = {stem(piece): piece for piece in pieces(text) if stem(piece) in wanted}
    return ", ".join(f'"{word}"' for word in [*spelled.values(), *sorted(wanted - spelled.keys())][:6])


def clauses(text: str) -> list[str]:
    return [clause.strip(" .") for clause in _CLAUSE.split(fold(text)) if terms(clause)]


def _size(found: Iterable[str]) -> float:
    """In words, of which a character in a script without spaces is only a part."""
    return sum(1 if term.isascii() or len(term) > 2 else 0.34 for term in found)


def missing_clause(text: str, missing: frozenset[str], least: int = 4) -> str:
    """A clause of that size, or an exception, with none but missing terms. The rest must not make up for it."""
    for clause in clauses(text):
        size = 1 if EXCEPTION.match(clause) else least - clause.startswith("if ")
        if terms(clause) <= missing and _size(terms(clause)) >= size:
            return f'"{clause}"'
    return ""


def unsupported(statement: str, source: Basis, least_clause: int = 4) -> str:
    """What the statement has that the source lacks, or "" when the source bears it out."""
    exact, spelled_out = values(statement), source.spelled_out(statement)
    if missing := exact - source.holds(exact) - set(filter(is_value, spelled_out)):
        return as_written(missing, statement)
    held = source.holds(terms(statement)) | spelled_out
    missing = distinctive(statement) - held
    # Only English grammar is known. In another language it is about half of the words, and the shortest.
    new = _size(missing) if is_english(statement) else _size(t for t in missing if t[2:] or not t.isascii()) / 2
    if new > _size(held) or not held:
        return as_written(terms(statement) - held, statement)
    return missing_clause(statement, missing, least_clause)


@cache
def _engines() -> list["RbnfEngine"]:
    from unicode_rbnf import RbnfEngine

    return [RbnfEngine.for_language(language) for language in _LANGUAGES]


def _spellings(number: int) -> frozenset[str]:
    spelled = (engine.format_number(number) for engine in _engines())
    return frozenset(fold(words) for result in spelled for words in result.text_by_ruleset.values())


def spells(text: str, number: str) -> bool:
    """Whether the text has the number spelled out in a language other than English."""
    folded = fold(text)
    if number in folded or not (number.isascii() and number.isdigit() and len(number) <= _MOST_DIGITS):
        return False
    letter = rf"(?![{UNSPACED}])\w"
    return any(re.search(rf"(?<!{letter}){re.escape(word)}(?!{letter})", folded) for word in _spellings(int(number)))
