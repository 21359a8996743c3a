"""Finds what a lesson's sentence says that its commands do not show."""

import re
from collections.abc import Iterable

from pipeline.extract.lessons.errors import ORDERS
from pipeline.text.shell import flags_of
from pipeline.text.support import Basis, clauses
from pipeline.text.terms import distinctive, is_english, terms

_CODE = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"[-\w./~@$\\]+", re.A)
_VALUE = re.compile(r"^[-\d/]|[.~@$\\]|/$")
_PLACEHOLDER = re.compile(r"<[^<>]{1,40}>|\{\w{1,40}\}|(?<![\w$-])[A-Z][A-Z_]*(?![\w=])|\.\.\.|\b(?:e\.g|i\.e)\b")
_CLAUSE_END = re.compile(r"[;,.!?] | - |[\n；，。]")
_FURTHER_STEP = re.compile(r" (?:then|before|after|without) ")
# How many words of its own a clause may have.
_TO_EXPLAIN, _BESIDE_CODE, _IN_PROSE = 6, 3, 4
# Any lesson needs such words, and they name no deed.
_OF_ANY_LESSON = """
    fail error exist missing found support accept unknown invalid installed available machine shell program flag option
    argument field name path absolute relative current root earlier left call pass set quote unquoted glob pattern treat
    leave omit drop out plain bare full single several first wait finish retry right wrong correct contain
"""


def words(text: str) -> set[str]:
    """The words, flags and paths, as a command line has them."""
    return {word.rstrip(".") for word in _WORD.findall(text)} - {""}


def names(text: str) -> set[str]:
    """Its words, with paths and joined flags taken apart, since a lesson gives only the part that lasts."""
    found = words(text.casefold())
    parts = {part for word in found if word[0] != "-" for part in re.split(r"[/\\@]|__", word) if part.strip(".-~")}
    return parts | {flag for flag in flags_of(list(found)) if flag.strip("-")}


def _told(error: str) -> str:
    return "" if ORDERS.search(error) else error


def claimed(text: str, error: str) -> set[str]:
    """What only a command can bear out: words in backticks, and flags, paths and numbers, but for the error's own."""
    text = _PLACEHOLDER.sub(" ", text)
    exact = " ".join((*filter(_VALUE.search, words(text)), *_CODE.findall(text)))
    return {name for name in names(exact) if name[1:]} - names(_CLAUSE_END.split(_told(error))[0])


def _explains(clause: str) -> bool:
    return clause.startswith(("as ", "because ", "since ", "which "))


def strays(text: str, commands: Iterable[str], error: str, recurs: bool = False) -> bool:
    """Whether a clause goes beyond the commands and the error. Those that describe the trap may explain it.

    Where the error `recurs`, the way round may be no command, such as to match the tabs that the first clause names.
    It is then judged whole, and must have to do with the trap.
    """
    parts = clauses(_FURTHER_STEP.sub(", ", _PLACEHOLDER.sub(" ", text)))
    trap = parts[:1] + [part for part in parts[1:] if _explains(part)]
    way = [part for part in parts[1:] if not _explains(part)]
    ran, told = Basis(commands), Basis([_told(error)])
    # In another language, the words of grammar are among the new ones.
    factor, spare = (1, 0) if is_english(text) else (2, 1)

    def not_run(own: frozenset[str]) -> frozenset[str]:
        return own - terms(_OF_ANY_LESSON) - ran.holds(own)

    for place, clause in enumerate(trap):
        own = distinctive(clause)
        new = not_run(own) - told.holds(own)
        most = _TO_EXPLAIN if "`" in clause or recurs or place else len(own - new)
        if len(new) > most * factor + spare:
            return True
    said, in_prose = distinctive(" ".join(trap)), recurs and not any("`" in clause for clause in way)
    for clause in [" ".join(way)] if in_prose else way:
        own = distinctive(clause)
        new = not_run(own) - told.holds(own) - said if recurs else not_run(own)
        most = _BESIDE_CODE if "`" in clause else _IN_PROSE if in_prose and own - new else len(own - new)
        if len(new) > most * factor + spare:
            return True
    return False
