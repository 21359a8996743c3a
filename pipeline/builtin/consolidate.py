"""Phase 2 without a model: files every raw memory, and marks those that plainly restate or correct an entry."""

from pipeline.builtin.corrections import plainly_corrects, restates
from pipeline.consolidate.briefing import EditRequest, StagedEdit
from pipeline.memory.entry import Entry
from pipeline.memory.likeness import Index
from pipeline.memory.markdown import Bullet


def _marks(raw: Entry, others: list[Entry]) -> tuple[tuple[str, str], ...]:
    if twin := next((o for o in others if o.scope == raw.scope and restates(raw.text, o.text)), None):
        return (("same", twin.id),)
    # Two values in one breath are two rules, and a sentence that fits several entries picks none.
    pairs = ((other, *sorted((other, raw), key=lambda entry: entry.last_said)) for other in others)
    corrected = [other for other, old, new in pairs if old.said != new.said and plainly_corrects(new.text, old.text)]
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
