"""Reduces text in any script to search terms, and says how much each one tells. The hooks import this module."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from math import log

from pipeline.text.words import (
    HAN,
    HANGUL,
    HIRAGANA,
    KATAKANA,
    LATIN,
    UNSPACED_ALPHABETS,
    overlapping,
    script,
    stem,
    tokens,
)

COMMON_WORDS = os.path.join(os.path.dirname(__file__), "common_words.txt")

_PART = re.compile(r"[A-Z]{2,20}s(?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
# Most languages have no stemmer here, and in those the first letters of a word stand for all its forms.
_LATIN_LETTERS, _OTHER_LETTERS = 6, 5

# Words of grammar and of asking, which say nothing of the subject.
_EMPTY = """
    a about actually again agree agreed ahead all already also always am an and any anything are aren as at be because
    been being but by can continue convention conventions could decide decided decision did didn do does doesn doing
    don done each else ever every for from go had has have having he her here hey hi his how i if in into is isn it its
    just know let lets like ll may maybe me might must my need never no nope nor not now of oh ok okay on only or our
    please pls policy proceed re really remember remind rule rules said say says shall she should so some something
    still such sure tell than thank thanks that the their them then there these they thing this those to too us use
    used uses using ve very want was wasn we were what whats when where whether which while who why will with without
    won would yeah yep yes yet you your
"""
_NO_TERM = frozenset(_EMPTY.split())
# These end a word, so no pair of characters spans one.
_HAN_GRAMMAR = "我们|你们|关于|为什么|什么|怎么|这个|那个|一下|一个|不要|请(?!求)|[的了吗呢吧啊帮我你这那是把就也很]"
# Words that come up in nearly every coding session, more often than general text would suggest.
_TRADE = """
    add agent branch bug build change check code commit config create doc error fail feature file fix function
    git implement issue main merge pr project pull push repo review run test update work
    代码 文件 测试 修改 修复 添加 运行 提交 错误 功能 项目 检查
    コード ファイル テスト 修正 変更 追加 実行 コミット エラー 機能 確認
"""
_TRADE_WEIGHT = 0.2
# A word of these scripts gives several terms, each of which tells less.
_SHARES = {HAN: 0.65} | dict.fromkeys(UNSPACED_ALPHABETS, 0.35)
_NAME_WEIGHT = 1.5
_STEEPNESS = 1.5
_COMMONEST, _RARE = 30, 12_000


def _key(word: str) -> str:
    """`word` is in lower case."""
    letters = _LATIN_LETTERS if script(word[0]) == LATIN else _OTHER_LETTERS
    return word if word.isdigit() else stem(word)[:letters]


@lru_cache(maxsize=65536)
def _terms_of(word: str) -> tuple[str, ...]:
    written_in = script(word[0])
    if written_in == HAN:
        return tuple(pair for run in re.split(_HAN_GRAMMAR, word) for pair in overlapping(run, 2))
    if written_in in UNSPACED_ALPHABETS:
        return tuple(overlapping(word, 3))
    # Hiragana is mostly grammar, and so is what follows the first two syllables of a Korean word.
    if written_in == HIRAGANA or len(word) < 2:
        return ()
    if written_in in (HANGUL, KATAKANA):
        return (word[:2] if written_in == HANGUL else word.removesuffix("ー"),)
    # Turkish pairs I with a dotless small letter, and İ with i.
    parts = _PART.findall(word) if word.isascii() else [word.replace("ı", "i").replace("İ", "i")]
    parts = [part.casefold() for part in parts]
    # `plan_waves` and `planWaves` are one name, and `p95` is only a word.
    whole = [("_" if word.replace("_", "").isalpha() else "").join(parts)] if len(parts) > 1 else []
    return (*whole, *(_key(part) for part in parts if len(part) > 1 and part not in _NO_TERM))


def terms_in_order(text: str) -> list[str]:
    """A name in code counts both whole and by its parts."""
    return [term for word in tokens(unicodedata.normalize("NFKC", text), "") for term in _terms_of(word)]


def terms(text: str) -> set[str]:
    return set(terms_in_order(text))


def compound_parts(name: str) -> set[str]:
    """The words run together in names such as `httpretry`, where one half is a common word."""
    found: set[str] = set()
    common = _places(LATIN)
    for word in re.findall(r"[a-z]{6,30}", name.lower()):
        halves = [(word[:cut], word[cut:]) for cut in range(3, len(word) - 2)] if _key(word) not in common else []
        known = [(len(half), pair) for pair in halves for half in pair if len(half) > 3 and _key(half) in common]
        found.update(map(_key, max(known)[1] if known else ()))
    return found


def places_in(rankings: Iterable[str]) -> dict[str, int]:
    """Each term's best place in any of these lists, which have the commonest first."""
    ranked = ((place, term) for ranking in rankings for place, term in enumerate(ranking.split()))
    return {term: place for place, term in sorted(ranked, reverse=True)}


@cache
def _places(written_in: str) -> dict[str, int]:
    with open(COMMON_WORDS, "rb") as file:
        line = next((line for line in file if line.startswith(f"{written_in} ".encode())), b"")
    return {term: place for place, term in enumerate(line.decode().split()[1:])}


@cache
def _trade() -> frozenset[str]:
    return frozenset(terms(_TRADE))


def is_code_name(term: str) -> bool:
    return "_" in term


def weight(term: str, places: Mapping[str, int]) -> float:
    """From near 0 for an everyday word to 1 for a rare one, and more for a name in code.

    `places` ranks the terms of the memory's own languages.
    """
    if is_code_name(term):
        return _NAME_WEIGHT
    if term.isdigit():
        return min(len(term), 3) * 0.2
    written_in = script(term[0])
    place = max(min(_places(written_in).get(term, _RARE), places.get(term, _RARE)), _COMMONEST + 10)
    rarity: float = _SHARES.get(written_in, 1) * (log(place / _COMMONEST) / log(_RARE / _COMMONEST)) ** _STEEPNESS
    return min(rarity, _TRADE_WEIGHT) if term in _trade() else rarity
