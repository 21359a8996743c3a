"""Tells Phase 1, within a budget, what in a session has come up in others. A hint shows only this session's words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pipeline.extract.candidates import Again, UnreadSession
from pipeline.extract.digest import Chunk, calls_round, focus, shorten, shown_call, turn_line
from pipeline.extract.lessons.failures import Failure
from pipeline.text.clean import plural, visible
from pipeline.text.redact import redact
from pipeline.text.tokens import count_tokens

# For each part of a session that is read.
MOST_CLAUSES, MOST_ERRORS = 6, 4
ERROR, REMARK, CLAUSE = 240, 200, 120

Hint = tuple[int, int, str]
"""The numbers of a chunk and of its line, and what follows that line."""


def _count(again: Again) -> str:
    return f"[recurs] in {plural(again.sessions, 'other session')}"


def _find(chunks: Sequence[Chunk], opening: str, words: str = "") -> tuple[int, int] | None:
    lines = ((c, n, line) for c, chunk in enumerate(chunks) for n, line in enumerate(chunk.lines))
    return next(((c, n) for c, n, line in lines if line.startswith(opening) and words in line), None)


def _said(unread: UnreadSession, chunks: Sequence[Chunk]) -> Iterator[Hint]:
    for again in unread.said_again:
        # A clause that held a secret is in no line.
        if place := _find(chunks, "[user] ", again.words):
            yield *place, f"{_count(again)}: {shorten(' '.join(again.words.split()), CLAUSE)}"


def _story(failure: Failure, again: Again, unread: UnreadSession) -> Iterator[str]:
    """A failure that the digest left out, what the agent made of it, and what it did."""
    call = shown_call(failure.turn, focus(failure.turn, failure.step), shorten(again.words, ERROR), failed=True)
    yield from (turn_line("tool", call), _count(again))
    turns = unread.session.turns
    after = turns[turns.index(failure.turn) : turns.index(failure.retry.turn) if failure.retry else None][:8]
    for remark in [turn for turn in after if turn.speaker == "assistant"][-1:]:
        yield turn_line("assistant", shorten(redact(visible(remark.text)).strip(), REMARK))
    yield from (turn_line("tool", shown_call(*call)) for call in calls_round(failure))


def _met(unread: UnreadSession, chunks: Sequence[Chunk]) -> Iterator[Hint]:
    failures = {failure.turn.key: failure for failure in unread.failures}
    for again in unread.met_again:
        failure = failures[again.turn]
        call = turn_line("tool", shown_call(failure.turn, focus(failure.turn, failure.step), failed=True))
        if failure.may_be_a_trap and (place := _find(chunks, f"{call}\n")):
            deep = not again.words.startswith(failure.error[:20])
            yield *place, _count(again) + f", with: {shorten(again.words, ERROR)}" * deep
        else:
            yield len(chunks) - 1, -1, "\n".join(_story(failure, again, unread))


def with_hints(unread: UnreadSession, chunks: Sequence[Chunk], room: int) -> list[Chunk]:
    """The same chunks, with the hints that fit in `room` tokens beside them."""
    if not (chunks and (unread.said_again or unread.met_again)):
        return list(chunks)
    hinted, left = list(chunks), [room - count_tokens(chunk.text) for chunk in chunks]
    for number, line, hint in (
        *islice(_said(unread, chunks), MOST_CLAUSES),
        *islice(_met(unread, chunks), MOST_ERRORS),
    ):
        if (size := count_tokens(hint) + 1) <= left[number]:
            hinted[number] = replace(hinted[number], hints=(*hinted[number].hints, (line, hint)))
            left[number] -= size
    return hinted
