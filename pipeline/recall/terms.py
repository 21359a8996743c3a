"""Reduces text in any script to search terms, and says how much each one tells.

The hooks import this module. The Snowball stemmer takes longer to import than they may run, so it has a cruder one.
"""

import os
import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from math import log

COMMON_WORDS = os.path.join(os.path.dirname(__file__), "common_words.txt")

_WORD = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]{2,20}s(?![a-z])|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Each with the fewest letters that it must leave.
_ENDINGS = (
    *((ending, 4) for ending in ("ations", "ation", "ating", "ated", "ates", "ate", "ments", "ment", "ly")),
    *(("ings", 3), ("ing", 3), ("ed", 3), ("s", 2)),
)
_STEM_LETTERS = 7

# Words of grammar and of asking, which say nothing of the subject.
_EMPTY = """
    a about actually again agree agreed ahead all already also always am an and any anything are aren as at be because
    been being but by can continue convention conventions could decide decided decision did didn do does doesn doing
    don done each else ever every for from had has have having he her here hey hi his how i if in into is isn it its
    just know let lets like ll may maybe me might must my need never no nope nor not now of oh ok okay on only or our
    please pls policy proceed re really remember remind rule rules said say says shall she should so some something
    still such sure tell than thank thanks that the their them then there these they thing this those to too us use
    used uses using ve very want was wasn we were what whats when where whether which while who why will with without
    won would yeah yep yes yet you your
"""
_NO_TERM = frozenset(_EMPTY.split())
_HAN_GRAMMAR = (
    "我们|你们|关于|决定|为什么|什么|怎么|这个|那个|一下|一个|可以|需要|不要|使用|谢谢|问题|现在"
    "|请(?!求)|[的了吗呢吧啊帮我你这那是把就也很]"
)
# Words that come up in nearly every coding session, more often than general text would suggest.
_TRADE = """
    add agent branch bug build change check code commit config create doc error fail feature file fix function
    git implement issue main merge pr project pull push repo review run test update work
    代码 文件 测试 修改 修复 添加 运行 提交 错误 功能 项目 检查
    コード ファイル テスト 修正 変更 追加 実行 コミット エラー 機能 確認
"""
_TRADE_WEIGHT = 0.2
_PAIR_WEIGHT = 0.65
_NAME_WEIGHT = 1.5
_STEEPNESS = 1.5
_COMMONEST, _RARE = 30, 12_000


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """`word` is in lower case."""
    if not word.isascii():
        return word[:5]
    if word.endswith(("ies", "ied")) and len(word) > 4:
        word = word[:-3] + "y"
    elif not word.endswith(("ss", "us")):
        word = next((word[: -len(e)] for e, left in _ENDINGS if word.endswith(e) and len(word) - len(e) >= left), word)
    if len(word) > 3 and word.isalpha() and (word[-1] == "e" or word[-1] == word[-2]):
        word = word[:-1]
    return word[:_STEM_LETTERS] if word.isalpha() else word


def _pairs(run: str) -> list[str]:
    return [run[i : i + 2] for i in range(len(run) - 1)]


def _other_scripts(text: str) -> list[str]:
    """Scripts without spaces are compared by pairs of characters. Hiragana is left out: it is mostly grammar."""
    found = re.findall("[\u30a1-\u30fa][\u30a1-\u30fa\u30fc]+", text)
    found = [word.rstrip("\u30fc") for word in found]
    for run in re.findall("[\u0e00-\u0e7f]+|[\u3400-\u9fff]+|[\uac00-\ud7af]+", re.sub(_HAN_GRAMMAR, " ", text)):
        found += _pairs(run)
    return found


def terms(text: str) -> Counter[str]:
    """How often each occurs. A name in code counts both whole and by its parts."""
    text = unicodedata.normalize("NFKC", text)
    words, found = _WORD.findall(text), []
    # The patterns for these scripts are slow to compile, and a hook starts anew each time.
    if any(max(word) >= _UNSPACED[0] for word in words):
        words, found = re.findall(rf"[^\W{_UNSPACED}]+", text), _other_scripts(text)
    for word in words:
        parts = _PART.findall(word) if word.isascii() and not (word.isalpha() and word.islower()) else [word]
        parts = [part.casefold() for part in parts]
        if len(parts) > 1:
            # `plan_waves` and `planWaves` are one name, and `p95` is only a word.
            found.append(("_" if word.replace("_", "").isalpha() else "").join(parts))
        found += (stem(part) for part in parts if len(part) > 1 and part not in _NO_TERM)
    return Counter(found)


def compound_parts(name: str) -> set[str]:
    """The words run together in names such as `httpretry`, where one half is a common word."""
    found: set[str] = set()
    for word in re.findall(r"[a-z]{6,30}", name.lower()):
        halves = [(word[:cut], word[cut:]) for cut in range(3, len(word) - 2)] if stem(word) not in _places() else []
        known = [(len(half), pair) for pair in halves for half in pair if len(half) > 3 and stem(half) in _places()]
        found.update(map(stem, max(known)[1] if known else ()))
    return found


@cache
def _places() -> dict[str, int]:
    with open(COMMON_WORDS, encoding="utf-8") as file:
        file.readline()
        return {word: place for place, word in enumerate(file.read().split())}


@cache
def _trade() -> frozenset[str]:
    return frozenset(terms(_TRADE))


def is_code_name(term: str) -> bool:
    return "_" in term


def weight(term: str) -> float:
    """From near 0 for an everyday word to 1 for a rare one, and more for a name in code."""
    if is_code_name(term):
        return _NAME_WEIGHT
    if term.isdigit():
        return min(len(term), 3) * 0.2
    if len(term) == 2 and unicodedata.category(term[0]) == "Lo":
        rarity = _PAIR_WEIGHT
    else:
        place = max(_places().get(term, _RARE), _COMMONEST + 10)
        rarity = (log(place / _COMMONEST) / log(_RARE / _COMMONEST)) ** _STEEPNESS
    return min(rarity, _TRADE_WEIGHT) if term in _trade() else rarity
