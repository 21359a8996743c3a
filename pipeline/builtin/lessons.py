"""Lessons without a model: one error, and one change after which it worked. Each is a sighting until it recurs."""

from dataclasses import replace

from pipeline.extract.candidates import UnreadSession
from pipeline.extract.lessons.commands import is_shell
from pipeline.extract.lessons.grounding import raw_lesson
from pipeline.extract.lessons.remedies import Mentions, change_of, danger, dictated, way_round, worded
from pipeline.memory.entry import Entry, make_id

LONGEST_LESSON = 240


def lessons_in(unread: UnreadSession) -> list[Entry]:
    """A sighting of each trap that the session got round. They are grounded already."""
    lessons: dict[str, Entry] = {}
    mentions = Mentions(unread.session.turns)
    for failure in unread.failures:
        if not (is_shell(failure.turn) and failure.may_be_a_trap and (way := way_round(failure))):
            continue
        text = worded(failure, way)
        if (trap := failure.trap(text)) in lessons or not 0 < len(text) <= LONGEST_LESSON:
            continue
        if not danger(way.step.text, failure.step.text) and not dictated(way, failure, mentions, text):
            # It may have worked by chance, so another session must make this very change.
            change = change_of(failure, way)
            aliases = (trap, make_id(trap, *change)) if change else (trap,)
            raw = raw_lesson(text, unread, [(failure.turn, failure.step), way], failure)
            # A model may make a lesson of the same failure, and the two must not share an id.
            lessons[trap] = replace(raw, id=make_id(raw.id, "sighted"), state="sighted", aliases=aliases)
    return list(lessons.values())
