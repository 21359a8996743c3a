"""A note from one of an agent's memory files, and what the formats of those files share."""

import re
from dataclasses import dataclass

from pipeline.memory.entry import Kind

OURS = re.compile(r"\[m:[0-9a-z]{6}|\bnightcap-[\w-]{1,80}\.md\b|\(nightcap [0-9a-f]{4}\)")
"""Marks text that Nightcap put there."""
WHY, HOW = re.compile(r"(?i)why: *"), re.compile(r"(?i)how to apply: *")
_REFERS_BACK = re.compile(r"(?:It|They|These|Those|That|This (?:is|means|way|ensures|avoids)|Otherwise|However)\b")


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    quote: str
    kind: Kind = "fact"
    title: str = ""
    """The name or heading that it stood under."""
    cwd: str | None = None
    everywhere: bool = False


def without_our_lines(content: str) -> str:
    return "\n".join(line for line in content.split("\n") if not OURS.search(line))


def goes_on(text: str) -> bool:
    """Whether a block makes sense only after the one before it."""
    return any(start.match(text) for start in (WHY, HOW, _REFERS_BACK))
