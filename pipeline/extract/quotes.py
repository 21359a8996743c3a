"""Finds a quote in a session: who said it, the whole sentences that it is cut from, and what came before it."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate, count, groupby, islice
from typing import NamedTuple

from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.lessons.grounding import Calls
from pipeline.extract.passages import Reading
from pipeline.home.project import branch_at
from pipeline.text.clean import fold, visible
from pipeline.text.redact import redact
from pipeline.text.terms import governs, terms
from pipeline.text.words import sentences
from pipeline.transcripts.session import Speaker, Turn
from pipeline.transcripts.typed import MessageSentence

MOST_IN_A_TURN = 5
# A sentence this long that the agent had already read was copied, not typed.
COPIED = 100
# A statement may draw on so many of the last characters typed with other endings or typos, and on older ones exactly.
RECENTLY_TYPED = 4000

_QUALIFIES = re.compile(r"(?:except|unless|but (?!first)|only|otherwise|not\b)", re.I)
_DECORATION = re.compile(r"```\w*\n|`|\*\*|^[ \t]*(?:[-*+•#]|\d+[.)])\s", re.M)
_DIGEST_LABEL = re.compile(r"^\[(?:user|assistant|tool|pasted)\] ")
_ELLIPSIS = re.compile(r"\[…\]|…|\.\.\.")


@dataclass(frozen=True, slots=True)
class Found:
    turn: Turn
    place: int
    """The turn's, in the whole session."""
    speaker: Speaker
    """`pasted` for words that the person only passed on."""
    words: str
    """Whole sentences, since a quote can be cut to change its sense."""


class _Sentence(NamedTuple):
    place: int
    parts: Sequence[MessageSentence]
    """All the sentences of its turn."""
    number: int


def squeezed(text: str) -> str:
    return fold(_DECORATION.sub("", text)).replace(" ", "")


def in_full(parts: Sequence[MessageSentence], first: int, last: int) -> str:
    """Those sentences, with the line that they are listed under, what their colon announces, and their exception."""
    while last + 1 < len(parts) and parts[last].typed and parts[last + 1].typed:
        if not (parts[last].text.endswith((":", "：")) or _QUALIFIES.match(parts[last + 1].text)):
            break
        last += 1
    lead = [parts[first].lead] if governs(parts[first].lead) else []
    return " ".join([*lead, *(part.text for part in parts[first : last + 1])])


class _Joined:
    """Texts as one string, which is far quicker to search than each in turn."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._whole, self._starts = "".join(texts), [0, *accumulate(map(len, texts))]

    def holds(self, wanted: str, before: int) -> bool:
        return self._whole.rfind(wanted, 0, self._starts[before]) >= 0

    def spans(self, wanted: str) -> Iterator[range]:
        """The texts that each occurrence lies in."""
        end = 0
        while (start := self._whole.find(wanted, end)) >= 0:
            end = start + len(wanted)
            yield range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, end - 1))


class SessionText:
    """A session as its statements are checked against it. Each view of it is made once, when it is first needed."""

    def __init__(self, unread: UnreadSession) -> None:
        self.unread, self.turns, self.calls = unread, unread.session.turns, Calls(unread)
        self._searchable: dict[tuple[Speaker, ...], tuple[_Joined, list[_Sentence]]] = {}

    @cached_property
    def _places(self) -> dict[int, int]:
        return {id(turn): place for place, turn in enumerate(self.turns)}

    @cached_property
    def said_at(self) -> list[datetime]:
        """Turns without times of their own share one, and still have an order."""
        earlier: defaultdict[datetime, Iterator[int]] = defaultdict(count)
        return [turn.at + timedelta(microseconds=next(earlier[turn.at])) for turn in self.turns]

    @cached_property
    def branch(self) -> str:
        session = self.unread.session
        return session.branch or (branch_at(session.cwd) if session.cwd else None) or ""

    def _only_read(self, turn: Turn) -> str:
        if turn.speaker == "user":
            return "\n".join(part.text for part in self.unread.split(turn.text) if not part.typed)
        return "" if turn.speaker == "assistant" else turn.text

    @cached_property
    def read(self) -> Reading:
        return Reading([self._only_read(turn) for turn in self.turns])

    @cached_property
    def read_verbatim(self) -> _Joined:
        return _Joined([f"{self._only_read(turn)}\0" for turn in self.turns])

    @cached_property
    def loaded(self) -> Reading:
        return Reading(["\n".join(self.unread.session.loaded)])

    @cached_property
    def work(self) -> _Joined:
        """What the agent said and ran, without case."""
        texts = (turn.text if turn.speaker == "assistant" else turn.command or "" for turn in self.turns)
        return _Joined([f"{text.casefold()}\n" for text in texts])

    @cached_property
    def _typed(self) -> list[tuple[int, str]]:
        return [(place, sentence) for place, turn in enumerate(self.turns) for sentence in self.unread.typed(turn)]

    @cached_property
    def _first_typed(self) -> dict[str, tuple[int, str]]:
        # "CHANGELOG.md" also says "changelog".
        worded = ((first, first[1] + re.sub(r"^|[\W_]+", " ", first[1])) for first in reversed(self._typed))
        return {term: first for first, words in worded for term in terms(words)}

    def typed_before(self, stop: int, statement: str) -> list[str]:
        """The person's latest sentences before that turn, and of older ones the first with each of the terms."""
        found, room, index = [], RECENTLY_TYPED, bisect_left(self._typed, (stop, ""))
        while index and room > 0:
            index -= 1
            found.append(self._typed[index][1])
            room -= len(found[-1])
        older = (self._first_typed.get(term) for term in sorted(terms(statement))) if index else ()
        return [*(first[1] for first in older if first and first[0] < stop), *reversed(found)]

    def _sentences(self, speakers: tuple[Speaker, ...]) -> tuple[_Joined, list[_Sentence]]:
        """The unread turns of those speakers as quotes are compared, latest first."""
        if speakers not in self._searchable:
            found: list[_Sentence] = []
            for turn in (turn for turn in reversed(self.unread.turns) if turn.speaker in speakers):
                if turn.speaker == "user":
                    parts = self.unread.split(turn.text)
                else:
                    parts = [MessageSentence(sentence, False) for sentence in sentences(redact(visible(turn.text)))]
                found += (_Sentence(self._places[id(turn)], parts, number) for number in range(len(parts)))
            # No quote runs from one turn into the next.
            texts = ["\0" * (not number) + squeezed(parts[number].text) for _, parts, number in found]
            self._searchable[speakers] = _Joined(texts), found
        return self._searchable[speakers]

    def _occurrences(self, quote: str, statement: str, speakers: tuple[Speaker, ...]) -> Iterator[Found]:
        joined, found = self._sentences(speakers)
        for place, spans in groupby(joined.spans(quote), lambda span: found[span[0]].place):
            for span in islice(spans, MOST_IN_A_TURN):
                turn, parts, numbers = self.turns[place], found[span[0]].parts, [found[i].number for i in span]
                # A generous quote is narrowed to the sentences that the statement is about.
                about = [i for i in numbers if terms(parts[i].text) & terms(statement)] or numbers
                passed_on = turn.speaker == "user" and not all(part.typed for part in parts[about[0] : about[-1] + 1])
                yield Found(turn, place, "pasted" if passed_on else turn.speaker, in_full(parts, about[0], about[-1]))

    def occurrences(self, candidate: Candidate, *speakers: Speaker) -> Iterator[Found]:
        """Where the quote is in those speakers' turns, latest first. Failing that, its longest unbroken part."""
        quote = _DIGEST_LABEL.sub("", redact(candidate.quote)).strip().strip('"“”')
        for wanted in dict.fromkeys(map(squeezed, (quote, max(_ELLIPSIS.split(quote), key=len)))):
            if len(wanted) > 1 or not wanted.isascii() or wanted.isalnum():
                yield from self._occurrences(wanted, candidate.text, speakers)
