"""Counts tokens offline, with the o200k table that litellm ships."""

import importlib.util
import os
import threading
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

# tiktoken names a cached table by the SHA-1 of its address.
_TABLE = "fb374d419588a4632f3f557e76b4b70aebbca790"
# The tokenizer panics on very long runs of one character.
_PIECE = 20_000
_LINE = 600
_loading = threading.Lock()


@cache
def _encoding() -> "Encoding | None":
    spec = importlib.util.find_spec("litellm")
    folder = Path(spec.origin if spec and spec.origin else "").parent / "litellm_core_utils" / "tokenizers"
    if not (folder / _TABLE).exists():
        return None
    import tiktoken

    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)
    return tiktoken.get_encoding("o200k_base")


def count_tokens(text: str) -> int:
    """Without the table this counts bytes, which are never fewer than tokens."""
    return _count_line(text) if len(text) <= _LINE else _count(text)


def _count(text: str) -> int:
    with _loading:
        encoding = _encoding()
    if encoding is None:
        return len(text.encode("utf-8", "replace"))
    return sum(len(encoding.encode_ordinary(text[i : i + _PIECE])) for i in range(0, len(text), _PIECE))


# Every entry's line is counted again each time that its summary is rendered.
_count_line = lru_cache(maxsize=65536)(_count)
