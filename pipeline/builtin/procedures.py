"""Procedures without a model: steps that the person plainly gives for a recurring job, and a change to one step."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.builtin import cues
from pipeline.builtin.extract import LONGEST_MESSAGE
from pipeline.extract.candidates import Candidate, Extractor, Reach, UnreadSession
from pipeline.extract.procedures import typed_lists
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry
from pipeline.text.comparison import Comparison
from pipeline.text.procedures import has_steps, lists_in, meant_by, names_a_job, step_change
from pipeline.text.terms import terms
from pipeline.text.words import wording
from pipeline.transcripts.session import Turn

# "Always do it in that order" says nothing once it is parted from its list.
_ABOUT_THE_LIST = terms("always do follow run remember these steps exactly in that exact order every each time")


def _procedures(turn: Turn, unread: UnreadSession) -> Iterator[Candidate]:
    for found in typed_lists(turn, unread):
        before, text = turn.text.partition(found.title or "\n")[0], found.text
        if names_a_job(found.title, before[-60:]) and len(turn.text) - len(text) <= LONGEST_MESSAGE:
            reach: Reach = "global" if cues.is_personal(found.title) else "project"
            yield Candidate(text=text, quote=found.title, kind="procedure", scope=reach)


def _changes(unread: UnreadSession, known: Sequence[str]) -> Iterator[Candidate]:
    for turn in unread.turns if known else ():
        for sentence in unread.typed(turn):
            change = step_change(sentence)
            if not change or cues.is_one_off(sentence) or not meant_by(change, known):
                continue
            # After a plan in numbered steps, a bare "step 3" is one of those.
            earlier = unread.session.turns[: unread.session.turns.index(turn) + 1]
            listed = [found.text for other in earlier if other.speaker != "tool" for found in lists_in(other.text)]
            if change.job or not listed or any(Comparison(listed[-1], text).nearly_repeats for text in known):
                yield Candidate(text=sentence, quote=sentence, kind="procedure", scope="project")


class Procedures:
    """Give it sessions oldest first, one at a time: a change needs the procedure that it changes."""

    def __init__(self, stored: Iterable[Entry], rules: Extractor) -> None:
        self.known = [(entry.scope, entry.text) for entry in stored if has_steps(entry.text)]
        self.rules, self._taken = rules, ""

    def has(self, quote: str) -> bool:
        """Whether the words are part of what it found in the last session, and so no rule or habit of their own."""
        return wording(quote) in self._taken

    def __call__(self, unread: UnreadSession) -> list[Candidate]:
        """With the rules that are no step of one."""
        found = [procedure for turn in unread.turns for procedure in _procedures(turn, unread)]
        self.known += ((GLOBAL if new.scope == "global" else unread.scope, new.text) for new in found)
        found += _changes(unread, [text for scope, text in self.known if scope in (unread.scope, GLOBAL)])
        self._taken = "\n".join(wording(candidate.text) for candidate in found)
        rules = (rule for rule in self.rules(unread) if not self.has(rule.quote))
        return found + [rule for rule in rules if not (found and terms(rule.quote) <= _ABOUT_THE_LIST)]
