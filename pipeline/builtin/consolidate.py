"""Phase 2 without a model: files every raw memory, and marks those that plainly restate or correct an entry."""

from pipeline.builtin.cues import changes_rule, extends, plainly_corrects, restates
from pipeline.consolidate.briefing import EditRequest, StagedEdit
from pipeline.memory.entry import Entry
from pipeline.memory.index import Index
from pipeline.memory.markdown import Bullet
from pipeline.text.comparison import Comparison


def _corrects(new: Entry, old: Entry) -> bool:
    """Two values in one breath are two rules."""
    may_change = old.said != new.said and (not old.protected or changes_rule(new.text))
    return may_change and any(test(new.text, old.text) for test in (plainly_corrects, extends, restates))


def _is_again(raw: Entry, other: Entry) -> bool:
    """In other words, a typed statement would take the older one's place."""
    texts, both_typed = Comparison(raw.text, other.text), raw.protected and other.protected and raw.kind != "habit"
    may_reword = not both_typed or (changes_rule(raw.text) and texts.rewords)
    return texts.repeats or (may_reword and restates(*texts))


def _marks(raw: Entry, others: list[Entry]) -> tuple[tuple[str, str], ...]:
    if twin := next((other for other in others if other.scope == raw.scope and _is_again(raw, other)), None):
        return (("same", twin.id),)
    # A sentence that fits several entries picks none.
    pairs = ((other, *sorted((other, raw), key=lambda entry: entry.last_said)) for other in others)
    corrected = [other for other, old, new in pairs if _corrects(new, old)]
    return (("replaces", corrected[0].id),) if len(corrected) == 1 else ()


def edit_by_rule(task: EditRequest) -> StagedEdit:
    bullets = [Bullet(entry.text, entry.id, entry.topic) for entry in task.memory.active()]
    others = {entry.id: entry for entry in task.standing()}
    index = Index(others.values())
    for raw in task.raws:
        marks = _marks(raw, [other for other in index.near(raw.text) if other.id in others])
        index.add(raw)
        bullets.append(Bullet(raw.text, raw.id, marks=marks))
        if not marks:
            others[raw.id] = raw
        elif marks[0][0] == "replaces" and raw.authority == "stated" and others[marks[0][1]].said < raw.said:
            del others[marks[0][1]]
            others[raw.id] = raw
    return StagedEdit(task.raws, bullets, task.summary)
