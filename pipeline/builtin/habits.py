"""What counts without a model once the person repeats its words: a routine step after some work, or a directive."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pipeline.builtin import cues, extract
from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.grounding import ground
from pipeline.extract.recurrence import Recurrences
from pipeline.memory.entry import REPEAT, Entry, Evidence, make_id
from pipeline.memory.settings import HabitsConfig
from pipeline.text.terms import is_number, negative, terms
from pipeline.text.words import sentences

# A longer message, or a longer request, describes a task.
LONGEST_MESSAGE, LONGEST_REQUEST = 300, 80

_CLAUSE_END = re.compile(r"[,;] |\.\.+ ?| (?:and )?then ")
_REQUEST = re.compile(
    r"(?:(?:ok|okay|now|and|also|then|please|next|finally|can you|could you) )*"
    r"((?:add|address|answer|ask|attach|bump|check|document|format|lint|post|reply|review|run|update|write) .+?)"
    r"(?: (?:for (?:this|that|it)|if any|too|as well|again|now|please))*[.!]*",
    re.I,
)
_POINTS_BACK = re.compile(r"\b(?:it|this|that|them|these|those)\b|[?/]", re.I)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:].rstrip('.! ')}."


def _requests(unread: UnreadSession) -> Iterator[Candidate]:
    # An opening prompt that comes twice is as often one task, begun again.
    worked = bool(unread.earlier)
    for turn in unread.turns:
        worked = worked or turn.speaker == "assistant"
        if not worked or turn.speaker != "user" or len(turn.text) > LONGEST_MESSAGE:
            continue
        for sentence in sentences(turn.text):
            for clause in map(str.strip, _CLAUSE_END.split(sentence)):
                request = _REQUEST.fullmatch(clause) if len(clause) <= LONGEST_REQUEST else None
                if not request or _POINTS_BACK.search(step := request[1]) or negative(sentence):
                    continue
                routine = terms(step.partition(" ")[2]) and not any(map(is_number, terms(step)))
                if routine and not cues.sets_rule(sentence, False):
                    yield Candidate(text=_sentence(step), quote=clause, kind="habit", scope="project")


def _directives(unread: UnreadSession) -> Iterator[Candidate]:
    """Such as "don't use sudo", which may be meant for one task only."""
    short = (turn for turn in unread.turns if len(turn.text) <= extract.LONGEST_MESSAGE)
    for sentence in (sentence for turn in short for sentence in unread.typed(turn)):
        directs = len(sentence) <= extract.LONGEST_SENTENCE and cues.directs(sentence)
        if directs and not (cues.is_one_off(sentence) or cues.sets_rule(sentence, True)):
            yield Candidate(text=_sentence(sentence), quote=sentence, kind="convention", scope="project")


def _words_id(text: str) -> str:
    return make_id("habit", *sorted(terms(text)), *["not"] * negative(text))


def habits_in(unread: UnreadSession) -> list[Entry]:
    """A sighting of each such request. Its alias stands for its words, which another session must repeat."""
    found = ground([*_requests(unread), *_directives(unread)], unread).raws
    return [
        replace(raw, id=make_id(raw.id, "habit"), state="sighted", aliases=(_words_id(raw.text),))
        for raw in found
        if raw.authority == "stated"
    ]


class Habits:
    """Most requests are made once, so the first time leaves only a hash. Give it sessions one at a time."""

    def __init__(self, stored: Iterable[Entry], recurrences: Recurrences, config: HabitsConfig) -> None:
        self._known = {alias for entry in stored for alias in entry.aliases}
        self._recurrences, self._keeps_all = recurrences, config.sessions == 1

    def __call__(self, unread: UnreadSession) -> list[Entry]:
        found = []
        for raw in habits_in(unread):
            others = self._recurrences.others(unread, words := raw.aliases[0])
            if words in self._known or self._keeps_all:
                found.append(raw)
            elif others:
                earlier = (Evidence("", REPEAT, trace.at, trace.source) for trace in others)
                found.append(replace(raw, evidence=(*raw.evidence, *earlier)))
                self._known.add(words)
        return found
