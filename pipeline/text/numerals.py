"""Finds a number that is spelled out in a language other than English."""

import re
from functools import cache
from typing import TYPE_CHECKING

from pipeline.text.clean import fold
from pipeline.text.words import UNSPACED

if TYPE_CHECKING:
    from unicode_rbnf import RbnfEngine

_LANGUAGES = "de", "es", "fr", "it", "pt", "nl", "pl", "ru", "uk", "tr", "vi", "zh", "ja", "ko", "th"
_MOST_DIGITS = 6


@cache
def _engines() -> list["RbnfEngine"]:
    from unicode_rbnf import RbnfEngine

    return [RbnfEngine.for_language(language) for language in _LANGUAGES]


def _spellings(number: int) -> frozenset[str]:
    spelled = (engine.format_number(number) for engine in _engines())
    return frozenset(fold(words) for result in spelled for words in result.text_by_ruleset.values())


def spells(text: str, number: str) -> bool:
    folded = fold(text)
    if number in folded or not (number.isascii() and number.isdigit() and len(number) <= _MOST_DIGITS):
        return False
    letter = rf"(?![{UNSPACED}])\w"
    return any(re.search(rf"(?<!{letter}){re.escape(word)}(?!{letter})", folded) for word in _spellings(int(number)))
