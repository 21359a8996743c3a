"""Fits summary lines into a cap by dropping whole lines, least useful first.

The session-start hook imports this module, so it has no tokenizer: each line brings its size with it.
"""

from collections.abc import Sequence

_OMITTED = "({} more in MEMORY.md, left out for space.)"
_OMITTED_TOKENS = 18


class Line:
    __slots__ = ("heading", "heading_tokens", "hides", "id", "text", "tier", "tokens", "used")

    def __init__(
        self, id: str, heading: str, text: str, tokens: int, heading_tokens: int, tier: int, used: int, hides: list[str]
    ) -> None:
        self.id, self.heading, self.text, self.hides = id, heading, text, hides
        self.tokens, self.heading_tokens = tokens, heading_tokens
        self.tier, self.used = tier, used


def choose(lines: Sequence[Line], tokens: float, size: float = float("inf")) -> list[Line]:
    """The lines that fit in so many tokens and bytes, in their given order."""
    headings: set[str] = set()
    chosen = set()
    for index in sorted(range(len(lines)), key=lambda i: (lines[i].tier, -lines[i].used, -i)):
        line = lines[index]
        opens = line.heading not in headings
        cost = line.tokens + opens * line.heading_tokens
        weight = len(line.text.encode()) + 1 + opens * (len(line.heading.encode()) + 2)
        if cost <= tokens and weight <= size:
            tokens, size = tokens - cost, size - weight
            headings.add(line.heading)
            chosen.add(index)
    return [lines[index] for index in sorted(chosen)]


def fit(lines: Sequence[Line], tokens: float, size: float = float("inf")) -> str:
    """The lines that fit, under their headings, with a count of the rest."""
    chosen = choose(lines, tokens, size)
    if len(chosen) < len(lines):
        chosen = choose(lines, tokens - _OMITTED_TOKENS, size - len(_OMITTED) - 8)
    sections: dict[str, list[str]] = {}
    for line in chosen:
        sections.setdefault(line.heading, [line.heading]).append(line.text)
    parts = ["\n".join(section) + "\n" for section in sections.values()]
    if len(chosen) < len(lines):
        parts.append(_OMITTED.format(len(lines) - len(chosen)) + "\n")
    return "\n".join(parts)
