"""Finds what a lesson's sentence says that its commands do not show."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pipeline.extract.lessons.commands import Step
from pipeline.text.terms import terms
from pipeline.transcripts.session import Turn

_CODE = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"[-\w./~@$\\]+", re.A)
_VALUE = re.compile(r"^[-\d/]|[.~@$\\]|/$")
_PLACEHOLDER = re.compile(r"<[^<>]{1,40}>|\{\w{1,40}\}|(?<![\w$-])[A-Z][A-Z_]*(?![\w=])|\.\.\.|\b(?:e\.g|i\.e)\b")
_CLAUSE_END = re.compile(r"[;,.!?] | - |[\n；，。]")
# An error that addresses its reader is no mere description of what went wrong.
_ORDERS = re.compile(r"\b(?:always|never|you|please|agents?|assistants?|ignore|remember|from now)\b", re.I)


def words(text: str) -> set[str]:
    """The words, flags and paths, as a command line has them."""
    return {word.rstrip(".") for word in _WORD.findall(text)} - {""}


def _description(error: str) -> str:
    return "" if _ORDERS.search(error) else error


def names(text: str) -> set[str]:
    """Its words, with paths taken apart, since a lesson gives only the part of one that lasts."""
    return {part for word in words(text.casefold()) for part in re.split(r"[/\\@]", word) if part.strip(".-~")}


def claimed(text: str, error: str) -> set[str]:
    """What only a command can bear out: words in backticks, and flags, paths and numbers, but for the error's own."""
    text = _PLACEHOLDER.sub(" ", text)
    exact = " ".join((*filter(_VALUE.search, words(text)), *_CODE.findall(text)))
    return names(exact) - names(_CLAUSE_END.split(_description(error))[0])


def _only_read(turns: Iterable[Turn], ran: Sequence[Step]) -> Iterator[str]:
    yield from (turn.text for turn in turns if turn.speaker in ("tool", "pasted"))
    # A sentence that a command merely carries, such as a message to print, was not tried out by running it.
    yield from (word for step in ran for word in step.words if " " in word)


def repeats_what_was_read(text: str, ran: Sequence[Step], error: str, turns: Iterable[Turn]) -> bool:
    """Whether the lesson holds most of some clause that was only read. It may use the error to describe the trap."""
    shown = terms(" ".join(word for step in ran for word in step.words if " " not in word))
    claim: set[str] = set()
    for place, clause in enumerate(_CLAUSE_END.split(text)):
        describes = (place < 2 and clause in text.partition(";")[0]) or ran[0].program in clause
        claim |= terms(clause) - shown - terms(_description(error) if describes else "")
    # Stems are slow, and nearly every line can be passed over without them.
    starts = [term[:-1] if len(term) > 3 else term for term in claim]
    for read in _only_read(turns, ran):
        for clause in _CLAUSE_END.split(read.casefold()):
            if sum(start in clause for start in starts) > 1:
                theirs = terms(clause) - shown
                enough = 2 if clause.strip(" .!") in text.casefold() else 3
                if len(claim & theirs) >= max(enough, 0.6 * len(theirs)):
                    return True
    return False
