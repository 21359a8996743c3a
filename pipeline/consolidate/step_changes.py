"""Applies "Step 3 is now X" to the procedure that it means. Code does that, so no editor can touch the other steps."""

from collections.abc import Iterable
from dataclasses import replace

from pipeline.consolidate.briefing import EditRequest, StagedEdit
from pipeline.memory.entry import Entry, entry_text
from pipeline.memory.markdown import Bullet
from pipeline.text.procedures import StepChange, amended, has_steps, meant_by, step_change


def change_in(raw: Entry) -> StepChange | None:
    """Phase 1 may have put the person's sentence in other words."""
    wordings = (raw.text, *(item.quote for item in raw.evidence[:1])) if raw.authority == "stated" else ()
    return None if has_steps(raw.text) else next(filter(None, map(step_change, wordings)), None)


def procedure_meant(raw: Entry, entries: Iterable[Entry]) -> Entry | None:
    """The one protected procedure that the raw memory changes a step of."""
    if not (change := change_in(raw)):
        return None
    procedures = {entry.text: entry for entry in entries if entry.protected and has_steps(entry.text)}
    return procedures[meant[0]] if len(meant := meant_by(change, procedures)) == 1 else None


def without_an_editor(task: EditRequest) -> tuple[EditRequest, StagedEdit | None]:
    """The request, and the edit for it if code can make that. A change waits until all else is filed."""
    others = [raw for raw in task.raws if task.tidying or not change_in(raw)]
    for raw in () if others else task.raws:
        if (old := procedure_meant(raw, task.standing())) and (change := change_in(raw)):
            own = {name: getattr(raw, name) for name in ("id", "scope", "said", "evidence", "aliases", "made_from")}
            new = replace(old.moved("active", raw.said), text=entry_text(amended(old.text, change)), **own)
            new = replace(new, authority="stated", pinned=False, rivals=(), displaced_at=None)
            bullets = [Bullet(entry.text, entry.id, entry.topic) for entry in task.memory.active()]
            mark = "same" if new.text == old.text else "replaces", old.id
            return task, StagedEdit([new], [*bullets, Bullet(new.text, new.id, new.topic, (mark,))], task.summary)
    return replace(task, raws=others or task.raws), None
