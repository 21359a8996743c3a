"""Cuts text in any script into sentences, words and stems. The hooks import this module.

So it tells scripts by the names of their letters: a pattern with a range of them takes a millisecond to compile.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby

from Stemmer import Stemmer

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
HAN, HIRAGANA, KATAKANA, HANGUL, LATIN = "CJK", "HIRAGANA", "KATAKANA", "HANGUL", "LATIN"
UNSPACED_ALPHABETS = frozenset({"THAI", "LAO", "KHMER", "MYANMAR"})
RUN_ON = UNSPACED_ALPHABETS | {HAN, HIRAGANA, KATAKANA, HANGUL}
"""The scripts whose words run into one another, or into a name in Latin letters."""

_IN_VALUES = "./\\~@$:+#%'*-"
_SENTENCE_END = r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+|(?<=[。！？।؟۔])|\n"
_STEMMERS = {LATIN: "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}


def sentences(text: str) -> list[str]:
    return [sentence for part in re.split(_SENTENCE_END, text) if (sentence := part.strip())]


@cache
def script(character: str) -> str:
    """Digits and punctuation count as Latin."""
    if character.isascii() or character.isdigit():
        return LATIN
    name = unicodedata.name(character, LATIN).replace("-", " ").split()[0]
    return HAN if name == "IDEOGRAPHIC" else name


@cache
def _as_spelled(character: str) -> str:
    """A letter, digit or vowel sign stays. What writers may leave out goes, and anything else parts two words."""
    if character.isascii():
        return character
    kind = unicodedata.category(character)
    optional = kind in ("Mn", "Lm") and script(character) in ("ARABIC", "HEBREW", "VARIATION")
    if optional or kind == "Cf" or character == "\u0307":
        return ""
    return character if kind[0] in "LMN" else "'" if character == "’" else " "


def _runs(word: str) -> Iterator[str]:
    return ("".join(run) for _, run in groupby(word, lambda c: script(c) in RUN_ON and script(c)))


@cache
def _word(joiners: str) -> re.Pattern[str]:
    return re.compile(rf"&&|\|\||[<>!=]=|(?:[\w{re.escape(joiners)}]+|[^\x00-\x7f]|(?<=\d),(?=\d{{3}}))+")


def tokens(text: str, joiners: str = _IN_VALUES) -> list[str]:
    """The words in order. Joiners keep a path, flag or number whole, and each run of a `RUN_ON` script is one word."""
    found = _word(joiners).findall(text if text.isascii() else "".join(map(_as_spelled, text)))
    runs = (run for word in found for run in ((word,) if word.isascii() else _runs(word)))
    return [run.rstrip(".:'*-").lstrip("':*") for run in runs if run.strip(joiners)]


def overlapping(run: str, length: int) -> list[str]:
    return [run[i : i + length] for i in range(len(run) - length + 1)]


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation."""
    from pipeline.text.clean import fold  # Not at the top, since the hooks would wait for its patterns.

    return " ".join(tokens(re.sub(r"(?<=[^\W\d_])-(?=[^\W\d_])", " ", fold(text)))) or fold(text)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """Of a word in lower case, by the rules of the commonest language in its script. A value stays as it is."""
    language = _STEMMERS.get(script(word[:1] or " "))
    if not language or any(c.isascii() and not c.isalpha() and c != "'" for c in word):
        return word
    # One stemmer may not be shared between threads, and a new one costs little.
    return str(Stemmer(language, 0).stemWord(word))
