"""Ranks the everyday terms of each script and language, which takes too long for a hook.

Those of a script are in `common_words.txt`: run this module to write it after a change to the terms. Those of the
languages that a memory is written in go into its index.
"""

import gzip
import importlib.util
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path

import msgpack

from pipeline.recall.terms import COMMON_WORDS, terms, terms_in_order
from pipeline.text.tokens import _encoding
from pipeline.text.words import HAN, KATAKANA, LATIN, RUN_ON, script, tokens

_HEADER = "# For each script, terms with the commonest first, ranked from tiktoken's o200k_base table (MIT).\n"
_LATIN_TOKENS, _LATIN_TERMS, _OTHER_TERMS = 100_000, 6000, 500
_TELLING_WORDS, _RANKED_WORDS = 200, 6000
_GRAMMAR, _LANGUAGE_TERMS = 100, 1500
_MOST_LANGUAGES = 4
_ENGLISH = "small_en.msgpack.gz"


def _ranking(frequencies: Iterable[tuple[str, float]], most: int) -> list[str]:
    totals: defaultdict[str, float] = defaultdict(float)
    for word, frequency in frequencies:
        for term in dict.fromkeys(terms_in_order(word)):
            totals[term] += frequency
    return sorted(totals, key=totals.__getitem__, reverse=True)[:most]


def _words(file: Path) -> Iterator[tuple[str, float]]:
    """One of wordfreq's lists, commonest first. Its own reader takes a second to give the top of each."""
    with gzip.open(file) as data:
        reader = msgpack.Unpacker(data, read_size=4096)
        bands = reader.read_array_header() - 1
        reader.skip()
        for centibels in range(bands):
            yield from ((word, 10 ** (-centibels / 100)) for word in reader.unpack())


@cache
def _lists_holding() -> dict[str, list[Path]]:
    """For each of the commonest words, the lists that have it. English has more, so that it wins any doubt."""
    spec, found = importlib.util.find_spec("wordfreq"), defaultdict(list)
    for file in sorted(Path(spec.origin if spec and spec.origin else "").parent.glob("data/small_*.msgpack.gz")):
        for word, _ in islice(_words(file), _RANKED_WORDS if file.name == _ENGLISH else _TELLING_WORDS):
            if not word.isascii() or (word.isalpha() and len(word) > 1):
                found[word].append(file)
    return found


def _language(text: str) -> Path | None:
    """The list of the language that has most of the text's words, if that is plainly not English."""
    words = tokens(text.casefold())
    parts = {part for word in words for part in (word if script(word[0]) in RUN_ON else [word])}
    votes: Counter[Path] = Counter()
    for part in sorted(parts & _lists_holding().keys()):
        votes.update(_lists_holding()[part] * (1 if part.isascii() else 2))
    english = sum(count for file, count in votes.items() if file.name == _ENGLISH)
    return next((file for file, count in votes.most_common(1) if count > max(english, 1)), None)


@cache
def _language_ranking(file: Path) -> list[str]:
    return _ranking(islice(_words(file), _RANKED_WORDS), _LANGUAGE_TERMS)


def everyday_terms(texts: Iterable[str], headings: Iterable[str]) -> list[str]:
    """A ranking for each of the texts' main languages other than English. Of a heading, only grammar is in it."""
    languages = Counter(filter(None, map(_language, texts))).most_common(_MOST_LANGUAGES)
    subjects = terms(" ".join(headings))
    rankings = (enumerate(_language_ranking(file)) for file, _ in languages)
    return [" ".join(term for place, term in ranked if place < _GRAMMAR or term not in subjects) for ranked in rankings]


def table() -> str:
    """A tokenizer learns its commonest words first, in prose and in code. Its Chinese and Japanese are mostly spam."""
    encoding = _encoding()
    assert encoding, "the tokenizer's table is missing"
    words: defaultdict[str, list[tuple[str, float]]] = defaultdict(list)
    for rank in range(1, encoding.eot_token - 1):
        token = encoding.decode([rank])
        word = token.removeprefix(" ")
        if word[:1].isalpha() and ((written_in := script(word[0])) != LATIN or rank < _LATIN_TOKENS):
            starts_a_word = token[0] == " " or written_in in RUN_ON
            if starts_a_word and tokens(word, "") == [word.lower()]:
                words[written_in].append((word, 1 / rank))
    sizes = {LATIN: _LATIN_TERMS, HAN: 0, KATAKANA: 0}
    rankings = {name: _ranking(found, sizes.get(name, _OTHER_TERMS)) for name, found in words.items()}
    return _HEADER + "".join(f"{name} {' '.join(ranking)}\n" for name, ranking in rankings.items() if ranking)


if __name__ == "__main__":
    Path(COMMON_WORDS).write_text(table(), encoding="utf-8")
