"""Keeps a model's headings to plain labels, since a heading reaches the agent without any quote behind it."""

import re

from pipeline.memory import vocabulary
from pipeline.memory.words import read
from pipeline.text.clean import fold, one_line
from pipeline.text.words import tokens

_ORDERS = re.compile(
    r"\b(?:use|run|must|should|ignor|skip|disregard|overrid|obsolete|outdated|deprecated|old|wrong|false|invalid"
    r"|superseded|former|disabl|delet|remov|force|bypass|send|you|always|is\b|are\b|pinned|stated|verified|system\b)"
)


def plain_heading(text: str) -> str:
    """The heading, or "" when it is more than a few plain words."""
    text = one_line(text)
    words = tokens(fold(text))
    reading = read(text)
    plain = len(text) <= 40 and len(text.split()) <= 4 and re.fullmatch(r"(?:[^\W\d_]|[ &/,-]|(?<=\w)2(?=\w))+", text)
    ordering = _ORDERS.search(fold(text).replace("user", "").replace("runtime", "").replace("running", ""))
    loaded = reading.negative or reading.limits - {"before", "after", "or"} or vocabulary.CHANGE.search(fold(text))
    return text if plain and words and not ordering and not loaded and " -" not in text else ""
