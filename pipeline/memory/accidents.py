"""Tells a `MEMORY.md` that was damaged from one that its owner edited."""

import re

from pipeline.memory import markdown

_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufffd]")


def is_binary(document: str) -> bool:
    """An editor may leave a stray control character, but never a zero, nor many."""
    return "\0" in document or len(_CONTROL.findall(document)) > 2 + len(document) // 50


def is_junk(document: str) -> bool:
    """Someone who deletes every entry leaves a heading or a bullet behind."""
    if is_binary(document):
        return True
    return not document.startswith("# ") and all(isinstance(block, str) for block in markdown.parse(document))


def is_cut_short(document: str, published: str) -> bool:
    """Whether it is the start of what was published, and ends in the middle of a line."""
    rest = published.removeprefix(document)
    return rest != published and not document.endswith("\n") and rest[:1] not in ("", "\n")
