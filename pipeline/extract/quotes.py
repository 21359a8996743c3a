"""Finds a quote in a session: who said it, and the whole sentences that it is cut from."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, islice

from pipeline.extract.candidates import Candidate
from pipeline.text.clean import fold, visible
from pipeline.text.redact import redact
from pipeline.text.terms import governs, terms
from pipeline.text.words import sentences
from pipeline.transcripts import typed
from pipeline.transcripts.session import Speaker, Turn
from pipeline.transcripts.typed import MessageSentence

_QUALIFIES = re.compile(r"(?:except|unless|but (?!first)|only|otherwise|not\b)", re.I)
_DECORATION = re.compile(r"```\w*\n|`|\*\*|^[ \t]*(?:[-*+•#]|\d+[.)])\s", re.M)
_DIGEST_LABEL = re.compile(r"^\[(?:user|assistant|tool|pasted)\] ")
_ELLIPSIS = re.compile(r"\[…\]|…|\.\.\.")


@dataclass(frozen=True, slots=True)
class Found:
    turn: Turn
    speaker: Speaker
    """`pasted` for words that the person only passed on."""
    words: str
    """Whole sentences, since a quote can be cut to change its sense."""


def squeezed(text: str) -> str:
    return fold(_DECORATION.sub("", text)).replace(" ", "")


@lru_cache(maxsize=1024)
def _parts(text: str, speaker: str) -> list[MessageSentence]:
    if speaker == "user":
        return typed.split(text)
    return [MessageSentence(sentence, False) for sentence in sentences(redact(visible(text)))]


@lru_cache(maxsize=1024)
def _searchable(text: str, speaker: str) -> tuple[str, list[int]]:
    """The turn as quotes are compared, and where in that each sentence ends."""
    pieces = [squeezed(part.text) for part in _parts(text, speaker)]
    return "".join(pieces), list(accumulate(map(len, pieces)))


def typed_sentences(turns: Iterable[Turn]) -> Iterator[str]:
    return (part.text for turn in turns if turn.speaker == "user" for part in _parts(turn.text, "user") if part.typed)


def only_read(turns: Iterable[Turn]) -> Iterator[str]:
    for turn in turns:
        if turn.speaker in ("tool", "pasted"):
            yield turn.text
        elif turn.speaker == "user":
            yield "\n".join(part.text for part in _parts(turn.text, "user") if not part.typed)


def in_full(parts: Sequence[MessageSentence], first: int, last: int) -> str:
    """Those sentences, with the line that they are listed under, what their colon announces, and their exception."""
    while last + 1 < len(parts) and parts[last].typed and parts[last + 1].typed:
        if not (parts[last].text.endswith((":", "：")) or _QUALIFIES.match(parts[last + 1].text)):
            break
        last += 1
    lead = [parts[first].lead] if governs(parts[first].lead) else []
    return " ".join([*lead, *(part.text for part in parts[first : last + 1])])


def _in_turn(quote: str, statement: str, turn: Turn) -> Iterator[Found]:
    parts, (whole, ends) = _parts(turn.text, turn.speaker), _searchable(turn.text, turn.speaker)
    for match in islice(re.finditer(re.escape(quote), whole), 5):
        span = range(bisect_right(ends, match.start()), bisect_right(ends, match.end() - 1) + 1)
        # A generous quote is narrowed to the sentences that the statement is about.
        about = [i for i in span if terms(parts[i].text) & terms(statement)] or list(span)
        passed_on = turn.speaker == "user" and not all(part.typed for part in parts[about[0] : about[-1] + 1])
        yield Found(turn, "pasted" if passed_on else turn.speaker, in_full(parts, about[0], about[-1]))


def occurrences(candidate: Candidate, turns: Sequence[Turn], speakers: Sequence[Speaker]) -> Iterator[Found]:
    """Where the quote is in those speakers' turns, latest first. Failing that, where its longest unbroken part is."""
    quote = _DIGEST_LABEL.sub("", redact(candidate.quote)).strip().strip('"“”')
    for wanted in dict.fromkeys(map(squeezed, (quote, max(_ELLIPSIS.split(quote), key=len)))):
        if len(wanted) > 1 or not wanted.isascii() or wanted.isalnum():
            for turn in reversed(turns):
                if turn.speaker in speakers:
                    yield from _in_turn(wanted, candidate.text, turn)
