"""Reduces text in any script to search terms, and says how much each one tells.

The hooks import this module. The Snowball stemmer takes longer to import than they may run, so it has a cruder one.
"""

import os
import re
import unicodedata
from functools import cache
from math import log

COMMON_WORDS = os.path.join(os.path.dirname(__file__), "common_words.txt")

_ASCII_WORD = re.compile(r"[A-Za-z0-9_]+")
_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_ENDINGS = ("ations", "ation", "ating", "ated", "ates", "ate", "ments", "ment", "ings", "ing", "ed", "ly", "s")
_STEM_LETTERS = 7

# Words of grammar and of asking, which say nothing of the subject.
_EMPTY = """
    a about actually again agree agreed all already also always am an and any anything are aren as at be because been
    being but by can could decide decided decision did didn do does doesn doing don done each else ever every for from
    had has have having he her here hey hi his how i if in into is isn it its just know let lets like ll may maybe me
    might must my need never no nope nor not now of oh ok okay on only or our please pls re really remember remind said
    say says shall she should so some something still such sure tell than thank thanks that the their them then there
    these they thing this those to too us use used uses using ve very want was wasn we were what whats when where
    whether which while who why will with without won would yeah yep yes yet you your
"""
_NO_TERM = frozenset(_EMPTY.split())
_HAN_GRAMMAR = r"我们|你们|关于|决定|什么|怎么|为什么|这个|那个|一下|一个|可以|需要|使用|谢谢|問題|问题"
_HAN_GRAMMAR += r"|[的了是在和把被吗呢吧啊请帮我你这那就都也很不要]"
# Words that come up in nearly every coding session, more often than general text would suggest.
_TRADE = """
    add agent branch bug build change check code commit config continue create doc error fail feature file fix function
    git implement issue main merge pr project pull push repo review run test update work
"""
_TRADE_WEIGHT = 0.3
_PAIR_WEIGHT = 0.65
_COMMONEST, _RARE = 30, 12_000


def stem(word: str) -> str:
    """`word` is in lower case."""
    if not word.isascii():
        return word[:5]
    if not word.isalpha():
        return word
    if word.endswith(("ies", "ied")) and len(word) > 4:
        word = word[:-3] + "y"
    elif not word.endswith(("ss", "us")):
        ending = next((e for e in _ENDINGS if word.endswith(e) and len(word) - len(e) >= min(len(e) + 2, 4)), "")
        ending = ending or next((e for e in ("ing", "ed", "s") if word.endswith(e) and len(word) - len(e) > 2), "")
        word = word.removesuffix(ending)
    if len(word) > 3 and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    return word[:_STEM_LETTERS]


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)]


def _other_scripts(text: str) -> list[str]:
    """Scripts without spaces are compared by pairs of characters. Hiragana is left out: it is mostly grammar."""
    found = re.findall("[\u30a1-\u30fa][\u30a1-\u30fa\u30fc]+", text)
    found = [word.rstrip("\u30fc") for word in found]
    for run in re.findall("[\u0e00-\u0e7f]+|[\u3400-\u9fff]+|[\uac00-\ud7af]+", re.sub(_HAN_GRAMMAR, " ", text)):
        found += _pairs(run)
    return found


def terms(text: str) -> set[str]:
    """A name in code counts both whole and by its parts."""
    found: set[str] = set()
    if text.isascii():
        words = _ASCII_WORD.findall(text)
    else:
        text = unicodedata.normalize("NFKC", text)
        words = re.findall(r"[^\W\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+", text)
        found.update(_other_scripts(text))
    for word in set(words):
        parts = _PART.findall(word) if word.isascii() and not (word.isalnum() and word.islower()) else [word]
        if len(parts) > 1:
            found.add(word.lower().strip("_"))
        found.update(stem(part) for part in map(str.casefold, parts) if len(part) > 1 and part not in _NO_TERM)
    return found


@cache
def _places() -> dict[str, int]:
    with open(COMMON_WORDS, encoding="utf-8") as file:
        file.readline()
        return {word: place for place, word in enumerate(file.read().split())}


@cache
def _trade() -> frozenset[str]:
    return frozenset(map(stem, _TRADE.split()))


def weight(term: str) -> float:
    """From near 0 for an everyday word to 1 for a rare one."""
    if term.isdigit():
        return min(len(term), 3) * 0.25
    if len(term) == 2 and term[0] >= "\u0e00" and unicodedata.category(term[0]) == "Lo":
        return _PAIR_WEIGHT
    place = max(_places().get(term, _RARE), _COMMONEST + 10)
    rarity = log(place / _COMMONEST) / log(_RARE / _COMMONEST)
    return min(rarity, _TRADE_WEIGHT) if term in _trade() else rarity
