"""Judges the lines of known entries and raw memories: copied, moved, changed or deleted."""

from collections.abc import Mapping

from pipeline.memory.changes import change
from pipeline.memory.entry import Entry, entry_text
from pipeline.memory.gate.draft import Draft
from pipeline.memory.markdown import Bullet
from pipeline.text.comparison import Comparison

# An editor that deletes more unprotected entries than this at once has lost its way.
MOST_DELETED = 5


def _rewords(bullet: Bullet, entry: Entry) -> bool:
    """An editor need not copy a procedure's steps in order to file it."""
    return bullet.text not in ("", entry.text, entry.text.partition("\n")[0])


def file_raws(draft: Draft, lines: Mapping[str, list[Bullet]]) -> None:
    """A raw memory goes in with the text and tag that grounding gave it, whatever the editor wrote."""
    for raw in draft.raws.values():
        if found := lines.get(raw.id):
            draft.put(draft.placed(raw, found[-1]))
            if any(b.id == raw.id and _rewords(b, raw) and not b.marks for b in found):
                draft.refusals.append(f"{raw.id} keeps its text. To reword it, use the tag [m:new from={raw.id}]")
        elif raw.authority == "stated":
            draft.put(draft.placed(raw, Bullet("")))
        else:
            draft.notes.append(change(raw, "declined"))


def judge_lines(draft: Draft, lines: Mapping[str, list[Bullet]]) -> None:
    for old in draft.before.active():
        found = [bullet for bullet in lines.get(old.id, []) if bullet.id == old.id]
        for text in dict.fromkeys(entry_text(b.text) for b in found if _rewords(b, old)):
            if text != old.text:
                draft.revert(old, "its text was changed without a source")
                if old.protected:
                    draft.suggest(text, [old])
        changed = [b for b in found if b.topic != old.topic or b.search_words]
        if changed and not old.pinned and not draft.is_locked(old):
            draft.put(draft.placed(old, changed[-1]))


def judge_deletions(draft: Draft, lines: Mapping[str, list[Bullet]]) -> None:
    missing = [draft.entries[e.id] for e in draft.before.active() if e.id not in lines and e.id in draft.entries]
    missing = [entry for entry in missing if entry.state == "active"]
    declined = [raw for raw in draft.raws.values() if raw.id not in lines]
    careless = len(missing) > MOST_DELETED or len(missing) == len(draft.before.active())
    careless = careless or any(entry.protected for entry in missing)
    for entry in missing:
        if careless or any(Comparison(raw.text, entry.text).nearly_repeats for raw in declined):
            draft.revert(entry, "it was deleted without a correction")
        else:
            draft.put(entry.moved("archived", draft.now, "removed by a model"))
