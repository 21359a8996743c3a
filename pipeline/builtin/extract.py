"""Phase 1 without a model: keeps the person's own sentences when they plainly set a rule, or recur."""

import re
from collections import defaultdict
from collections.abc import Iterable

from pipeline.builtin import cues
from pipeline.extract.candidates import Candidate, Reach, UnreadSession
from pipeline.extract.idle import seen_key
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, Kind
from pipeline.memory.index import Index
from pipeline.memory.likeness import plainly_corrects, restates
from pipeline.memory.words import read
from pipeline.text.words import wording
from pipeline.transcripts import typed

# A longer message is a brief or a specification, where "always" describes the code and not the way of working.
LONGEST_MESSAGE, LONGEST_SENTENCE = 1200, 260


def _kind(sentence: str) -> Kind:
    return "preference" if re.search("prefer", sentence, re.I) or cues.is_personal(sentence) else "convention"


class Builtin:
    """Give it sessions oldest first, one at a time: a correction needs the rule that it corrects."""

    def __init__(self, stored: Iterable[Entry], seen: set[int]) -> None:
        self.seen = seen
        self.sighted: set[int] = set()
        """Sentences that will count as recurring when another session holds them too."""
        self.stored: defaultdict[str, Index[str]] = defaultdict(Index)
        for entry in stored:
            self.stored[entry.scope].add(entry.text, entry.text)

    def _follows_up(self, sentence: str, scope: str) -> bool:
        stored = self.stored[scope].near(sentence)
        return any(restates(sentence, text) or plainly_corrects(sentence, text) for text in stored)

    def _scope(self, sentence: str, in_brief: bool, project: str, sightings: set[int]) -> str | None:
        """Where the sentence belongs, or None when it is no memory."""
        if len(sentence) > LONGEST_SENTENCE or cues.is_one_off(sentence) or not read(sentence).terms:
            return None
        if cues.sets_rule(sentence, in_brief):
            return GLOBAL if cues.is_personal(sentence) else project
        if cues.asks_for_work(sentence):
            return None
        if scope := next((scope for scope in (project, GLOBAL) if self._follows_up(sentence, scope)), None):
            return scope
        if cues.directs(sentence) and read(sentence).specific:
            sightings.add(key := seen_key(f"{project} {wording(sentence)}"))
            return project if key in self.seen or key in self.sighted else None
        return None

    def __call__(self, unread: UnreadSession) -> list[Candidate]:
        found = []
        sightings: set[int] = set()
        for turn in unread.turns:
            sentences = [s.text for s in typed.split(turn.text) if s.typed] if turn.speaker == "user" else []
            if sum(map(len, sentences)) > LONGEST_MESSAGE:
                sentences = list(filter(cues.looks_ahead, sentences))
            in_brief = cues.is_brief(sentences)
            for sentence in sentences:
                if scope := self._scope(sentence, in_brief, unread.scope, sightings):
                    self.stored[scope].add(sentence, sentence)
                    reach: Reach = "global" if scope == GLOBAL else "project"
                    found.append(Candidate(text=sentence, quote=sentence, kind=_kind(sentence), scope=reach))
        self.sighted |= sightings
        return found
