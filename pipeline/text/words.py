"""Cuts text in any script into sentences, words and stems."""

import re
from functools import lru_cache

from pipeline.text.clean import fold

UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{UNSPACED}]+|&&|\|\||(?:(?![{UNSPACED}])[\w'./\\~@$=:+#%*-])+")
_SENTENCE_END = re.compile(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?])\s+|(?<=[。！？])|\n")


def sentences(text: str) -> list[str]:
    return [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]


def tokens(folded: str) -> list[str]:
    found: list[str] = []
    for token in _TOKEN.findall(folded):
        if re.match(f"[{UNSPACED}]", token):
            # Scripts without spaces are compared by pairs of characters.
            found += [token[i : i + 2] for i in range(max(1, len(token) - 1))]
        elif re.search(r"[\w&|]", token := token.rstrip(".:'*").lstrip("'*:")):
            found += token.split("-") if re.fullmatch(r"[^\W\d_]+(?:-[^\W\d_]+)+", token) else [token]
    return found


def wording(text: str) -> str:
    """Equal for texts that differ only in case, spacing and punctuation."""
    return " ".join(tokens(fold(text))) or fold(text)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    from snowballstemmer import stemmer

    return str(stemmer("english").stemWord(word)) if word.replace("'", "").isalpha() else word


def stems(text: str) -> list[str]:
    return [stem(word) for word in tokens(fold(text))]
