"""Keeps a model's headings to plain labels, since a heading reaches the agent without any quote behind it."""

import re

from pipeline.text.clean import fold, one_line
from pipeline.text.terms import negative

_LABEL = re.compile(r"(?:[\w&/,.+#]|(?<=\w)-| (?!-))+")
# Words that would give an order, or pass a verdict on the entries below.
_LOADED = re.compile(
    r"\b(?:(?:use|run)(?= )|must|should|always|you|is|are|no|ignore\w*|skip|disregard|obsolete|outdated|deprecated"
    r"|old|wrong|false|superseded|optional|pinned|stated|verified)\b"
)


def plain_heading(text: str) -> str:
    """The heading, or "" when it is more than a few plain words."""
    text = one_line(text.replace("`", ""))
    plain = len(text) <= 40 and len(text.split()) <= 5 and text[:1].isalnum() and _LABEL.fullmatch(text)
    return text if plain and not negative(text) and not _LOADED.search(fold(text)) else ""
