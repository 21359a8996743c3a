"""Tells whether a command's output holds the error that a lesson is about. The hooks import this module."""

import re

from pipeline.text.words import tokens

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_IN_PATHS = "./\\-"
# What differs between two occurrences of one error: counts, times, versions, addresses and hashes.
_PASSING = re.compile(r"v?[\d.,-]*[a-z]{0,2}|(?:0x)?[\da-f-]{7,}")


def error_words(text: str) -> set[str]:
    """Its words, less what would differ next time. A path counts by its last name."""
    words = tokens(_COLOUR.sub("", text).casefold(), _IN_PATHS)
    names = (re.split(r"[/\\]", word.strip(_IN_PATHS))[-1] for word in words)
    return {name for name in names if name and (name.isalpha() or not _PASSING.fullmatch(name))}


def passages(output: str) -> list[set[str]]:
    """The words of each two neighbouring lines, since a terminal may wrap an error."""
    lines = [words for line in output.splitlines() if (words := error_words(line))]
    return [first | second for first, second in zip(lines, [*lines[1:], set()], strict=False)]


def occurs(trigger: set[str], output: list[set[str]]) -> bool:
    """Every word must be there, since one name is often all that parts two errors. Only a file's name may differ."""
    needed = {word for word in trigger if "." not in word}
    if len(needed) < 6:
        needed = trigger
    return any(needed <= passage for passage in output)
