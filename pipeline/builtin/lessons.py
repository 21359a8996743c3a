"""Lessons without a model. Code cannot tell a trap from a slip, so each is a sighting until it is met again."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from pipeline.builtin.ways_round import OF_ONE_SESSION, Way, way_round
from pipeline.extract.candidates import UnreadSession
from pipeline.extract.lessons.claims import words
from pipeline.extract.lessons.commands import is_shell, steps_of
from pipeline.extract.lessons.failures import Failure, failures
from pipeline.extract.lessons.grounding import raw_lesson
from pipeline.extract.lessons.remedies import danger, dictated
from pipeline.memory.entry import Entry, make_id
from pipeline.transcripts.session import Turn

LONGEST_LESSON = 200


def _top_folders(working: Iterable[Turn]) -> set[str] | None:
    """The names that begin the paths in these commands; None if the shell left the top of the project."""
    steps = [step for turn in working if is_shell(turn) for step in steps_of(turn)]
    if any(step.program == "cd" for step in steps):
        return None
    return {word.partition("/")[0] for step in steps for word in step.words}


def _may_be_told(way: Way, failure: Failure, turns: Sequence[Turn]) -> bool:
    if len(way.sentence) > LONGEST_LESSON or OF_ONE_SESSION.search(way.sentence):
        return False
    if way.worked is None:
        return True
    turn, step = way.worked
    if danger(step.text, failure.step.text):
        return False
    return not dictated(step, failure, takewhile(turn.__ne__, turns), words(way.sentence))


def lessons_in(unread: UnreadSession) -> list[Entry]:
    """A sighting of each trap that the session got round. They are grounded already."""
    found = [failure for failure in failures(unread.turns) if is_shell(failure.turn) and failure.may_be_a_trap]
    failed = {failure.turn.key for failure in found}
    folders = _top_folders(turn for turn in unread.turns if turn.key not in failed) if found else None
    lessons: dict[str, Entry] = {}
    for failure in found:
        way = way_round(failure, folders)
        if not way or (trap := failure.trap(way.sentence)) in lessons:
            continue
        if _may_be_told(way, failure, unread.session.turns):
            shown = [(failure.turn, failure.step), *filter(None, [way.worked])]
            aliases = (trap, make_id(trap, way.sentence)) if way.guess else (trap,)
            raw = raw_lesson(way.sentence, unread, shown, failure)
            # A model may make a lesson of the same failure, and the two must not share an id.
            lessons[trap] = replace(raw, id=make_id(raw.id, "sighted"), state="sighted", aliases=aliases)
    return list(lessons.values())
