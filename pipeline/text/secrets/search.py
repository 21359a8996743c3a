"""Runs every finder of secrets over a text."""

from collections.abc import Iterator

from pipeline.text.secrets import REDACTED, Span, assigned, commands, nearby, shapes
from pipeline.text.secrets.labels import labels
from pipeline.text.secrets.tables import in_columns

_NEED_NO_LABEL = (
    shapes.tokens,
    shapes.passwords,
    shapes.self_named,
    shapes.after_addresses,
    shapes.private_keys,
    shapes.in_addresses,
    commands.arguments,
    commands.cookies,
)


def secrets(text: str, again: bool = False) -> Iterator[Span]:
    """`again` says that the last search's finds were just replaced, so that only labels near those can give more."""
    for find in _NEED_NO_LABEL:
        yield from find(text)
    found, unassigned, taken = list(labels(text)), [], 0
    for label in found:
        if label.start < taken:
            continue
        if again and text.find(REDACTED, max(0, label.start - nearby.FURTHEST), label.end + nearby.FURTHEST) < 0:
            continue
        if span := assigned.value_of(text, label):
            yield span
            taken = span[1]
        else:
            unassigned.append(label)
    yield from nearby.around(text, unassigned)
    yield from in_columns(text, found)


def has_secret_column(text: str) -> bool:
    return any(in_columns(text, labels(text)))
