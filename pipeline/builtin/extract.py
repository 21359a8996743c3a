"""Phase 1 without a model: keeps the person's own sentences when they plainly set a rule."""

import re
from collections import defaultdict
from collections.abc import Iterable

from pipeline.builtin import cues
from pipeline.builtin.cues import plainly_corrects
from pipeline.extract.candidates import Candidate, Reach, UnreadSession
from pipeline.extract.quotes import in_full
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, Kind
from pipeline.memory.index import Index
from pipeline.text.comparison import Comparison
from pipeline.text.terms import distinctive, terms

# A longer message is a brief or a specification, where "always" describes the code and not the way of working.
LONGEST_MESSAGE, LONGEST_SENTENCE = 1200, 260
# Some agents take a whole message that starts with `#` as one to remember.
_COMMENT = re.compile(r"(?:^[ \t]*|[;{)] +)(?:/\*(?s:.{0,1200}?)\*/|(?://|# |-- |<!--).*)", re.M)


def _kind(sentence: str) -> Kind:
    return "preference" if re.search("prefer", sentence, re.I) or cues.is_personal(sentence) else "convention"


class Builtin:
    """Give it sessions oldest first, one at a time: a correction needs the rule that it corrects."""

    def __init__(self, stored: Iterable[Entry]) -> None:
        self.stored: defaultdict[str, Index] = defaultdict(Index)
        for entry in stored:
            self.stored[entry.scope].add(entry)

    def _follows_up(self, sentence: str, scope: str) -> bool:
        stored, own = [entry.text for entry in self.stored[scope].near(sentence)], distinctive(sentence)
        # Most sentences share one word with some rule by chance, and comparing their clauses is slow.
        if any(Comparison(sentence, text).repeats for text in stored if 3 * len(own & terms(text)) >= len(own)):
            return True
        return bool(stored) and cues.changes_rule(sentence) and any(plainly_corrects(sentence, old) for old in stored)

    def _scope(self, sentence: str, in_brief: bool, project: str) -> str | None:
        """Where the sentence belongs, or None when it is no memory."""
        if len(sentence) > LONGEST_SENTENCE or cues.is_one_off(sentence) or not terms(sentence):
            return None
        if cues.sets_rule(sentence, in_brief):
            return GLOBAL if cues.is_personal(sentence) else project
        if cues.asks_for_work(sentence):
            return None
        return next((scope for scope in (project, GLOBAL) if self._follows_up(sentence, scope)), None)

    def __call__(self, unread: UnreadSession) -> list[Candidate]:
        found = []
        for turn in unread.turns:
            parts = unread.split(turn.text) if turn.speaker == "user" else []
            sentences = {place: part.text for place, part in enumerate(parts) if part.typed}
            if "\n" in turn.text.strip() or turn.text.startswith(("//", "/*")):
                comments = "\n".join(_COMMENT.findall(turn.text))
                sentences = {place: text for place, text in sentences.items() if text not in comments}
            if sum(map(len, sentences.values())) > LONGEST_MESSAGE:
                sentences = {place: text for place, text in sentences.items() if cues.looks_ahead(text)}
            in_brief = cues.is_brief(list(sentences.values()))
            for place, sentence in sentences.items():
                if scope := self._scope(sentence, in_brief, unread.scope):
                    self.stored[scope].add(Entry("", scope, sentence, "stated", turn.at))
                    reach: Reach = "global" if scope == GLOBAL else "project"
                    text = in_full(parts, place, place)
                    found.append(Candidate(text=text, quote=sentence, kind=_kind(sentence), scope=reach))
        return found
