"""Writes `common_words.txt`. Run `python -m pipeline.recall.common_words` after a change to the stemmer.

A tokenizer learns its commonest words first, so its table ranks the words of prose and code in many languages.
"""

import textwrap
from collections import defaultdict
from pathlib import Path

from pipeline.recall.terms import COMMON_WORDS, stem
from pipeline.text.tokens import _encoding

_TOKENS, _STEMS = 100_000, 6000
_HEADER = "# Stems, commonest first, ranked from tiktoken's o200k_base table (MIT) by common_words.py.\n"


def table() -> str:
    encoding = _encoding()
    assert encoding, "the tokenizer's table is missing"
    frequency: defaultdict[str, float] = defaultdict(float)
    for rank in range(1, _TOKENS):
        token = encoding.decode([rank])
        if token.startswith(" ") and len(word := token[1:]) > 1 and word.isalpha() and word.islower():
            frequency[stem(word)] += 1 / rank
    stems = sorted(frequency, key=frequency.__getitem__, reverse=True)[:_STEMS]
    return _HEADER + textwrap.fill(" ".join(stems), 120) + "\n"


if __name__ == "__main__":
    Path(COMMON_WORDS).write_text(table(), encoding="utf-8")
