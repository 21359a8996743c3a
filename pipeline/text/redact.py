"""Replaces secrets with `[redacted]` and leaves everything else as it is."""

from collections.abc import Iterator

from pipeline.text.secrets import REDACTED, Span, assigned, commands, nearby, shapes
from pipeline.text.secrets.labels import labels
from pipeline.text.secrets.tables import in_columns

__all__ = ["REDACTED", "ends_are_clean", "redact"]

_PASSES = 8
# Apart from private keys and tables, no secret lies further than this from the word that gives it away.
_CONTEXT = 600
_NEED_NO_LABEL = (
    shapes.tokens,
    shapes.passwords,
    shapes.private_keys,
    shapes.in_addresses,
    commands.arguments,
    commands.cookies,
)


def redact(text: str) -> str:
    # One replacement can bring a neighbour within a label's reach. The bound keeps the time linear.
    for _ in range(_PASSES):
        before, text = text, _without(text, sorted(_secrets(text)))
        if text == before:
            return text
    return REDACTED


def ends_are_clean(text: str, reach: int) -> bool:
    """True only if `redact` would change nothing within `reach` characters of either end. It skims the middle."""
    head_end = text.find("\n", reach + _CONTEXT)
    tail_start = text.rfind("\n", 0, max(0, len(text) - reach - _CONTEXT))
    if not 0 <= head_end < tail_start or "PRIVATE KEY" in text:
        return False
    ends = text[:head_end] + text[tail_start:]
    return not any(_secrets(ends)) and not any(in_columns(text, labels(text)))


def _secrets(text: str) -> Iterator[Span]:
    for find in _NEED_NO_LABEL:
        yield from find(text)
    found, taken = list(labels(text)), 0
    for label in found:
        if label.start < taken:
            continue
        if span := assigned.value_of(text, label):
            yield span
            taken = span[1]
        else:
            yield from nearby.around(text, label)
    yield from in_columns(text, found)


def _without(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        if start >= done:
            pieces += text[done:start], REDACTED
        done = max(done, end)
    return "".join([*pieces, text[done:]])
