"""Carries out the marks in tags: same, replaces, overrides, conflicts, review and when."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.memory import rights
from pipeline.memory.changes import change
from pipeline.memory.entry import ACCEPTED, RANK, Entry, entry_text
from pipeline.memory.gate.draft import Draft
from pipeline.memory.markdown import Bullet
from pipeline.memory.moments import proposing
from pipeline.text.comparison import Comparison
from pipeline.text.procedures import has_steps
from pipeline.text.terms import negative, terms, values


def follow_marks(draft: Draft, bullets: Sequence[Bullet]) -> None:
    marks = {(b.id, *mark): draft.entries[b.id].said for b in bullets if b.id in draft.entries for mark in b.marks}
    # Restatements go first, because they can make an entry newer than the one that claims to replace it.
    for id_, name, target in sorted(marks, key=lambda mark: (mark[1] != "same", marks[mark])):
        new = draft.entries.get(id_ or "")
        if not new or new.state != "active" or (draft.is_locked(new) and id_ not in draft.raws):
            continue
        if name == "review":
            _doubt(draft, new, target)
        elif (old := draft.current(target)) and old.id != new.id and old.state in ACCEPTED:
            _follow_mark(draft, new, name, old)


def propose_moments(draft: Draft, bullets: Sequence[Bullet]) -> None:
    """A moment goes to the entry that its line has become part of."""
    for bullet in (bullet for bullet in bullets if bullet.moments):
        entry = draft.entries.get(draft.merged.get(bullet.id or "", bullet.id or ""))
        if entry and not draft.is_locked(entry):
            draft.put(proposing(entry, bullet.moments, draft.refusals.append))


def _follow_mark(draft: Draft, new: Entry, name: str, old: Entry) -> None:
    if name == "same":
        _restate(draft, new, old)
    elif name != "conflicts" or RANK[new.authority] > RANK[old.authority]:
        _correct(draft, new, old)
    elif draft.is_new(new) or not new.protected:
        draft.hold(new, (old.id,), f"may conflict with {old.id}")
    else:
        draft.question(new, old, "a model could not tell")


def _doubt(draft: Draft, entry: Entry, reason: str) -> None:
    published = entry.protected and entry.id in draft.before.entries
    if entry.pinned or entry.bindings or (published and not draft.limits.tidying):
        draft.revert(entry, "only its owner may take it out")
    elif draft.may_retire([entry]):
        draft.hold(entry, (), f"a model doubts it: {entry_text(reason)[:200] or 'no reason'}")
    else:
        draft.defer(entry)


def _restate(draft: Draft, new: Entry, old: Entry) -> None:
    stays, goes = (new, old) if RANK[new.authority] > RANK[old.authority] and not old.protected else (old, new)
    if stays.id in draft.raws and goes.id not in draft.raws and RANK[goes.authority] >= RANK[stays.authority]:
        stays, goes = goes, stays
    published = not draft.is_new(goes)
    if goes.pinned or goes.bindings or (old.id in draft.shared and (stays is new or published or new.protected)):
        return
    if not _adds_nothing(goes, stays):
        _differ(draft, new, old)
    elif stays.id in draft.shared or (stays.protected and not goes.protected and not published):
        del draft.entries[goes.id]
        draft.notes.append(change(goes, "declined", f"repeats {stays.id}"))
    else:
        del draft.entries[goes.id]
        draft.merged[goes.id] = stays.id
        draft.put(stays.restated(goes, draft.now))


def _adds_nothing(goes: Entry, stays: Entry) -> bool:
    """Code cannot check a paraphrase, so the person's statement goes into another only if it repeats its words."""
    if goes.protected and goes.kind != "habit":
        return stays.protected and Comparison(goes.text, stays.text).repeats
    # Two lessons of one trap differ in the names of their tasks.
    lessons = goes.authority == stays.authority == "tool"
    same = values(goes.text) <= terms(stays.text) and negative(goes.text) == negative(stays.text)
    return goes.protected <= stays.protected and (lessons or (same and bool(terms(goes.text) & terms(stays.text))))


def _differ(draft: Draft, new: Entry, old: Entry) -> None:
    """Of two typed wordings of one rule, the later stands. If it is not all of the earlier, both do."""
    earlier, later = sorted((old, new), key=lambda entry: entry.last_said)
    if earlier.protected and Comparison(later.text, earlier.text).rewords and not rights.refusal(later, earlier):
        _correct(draft, later, earlier)
        if earlier in draft.replaced.get(later.id, ()):
            draft.put(draft.entries[later.id].absorbing(earlier))
            draft.put(replace(draft.entries[earlier.id], reason=f"said again as {later.id}", cause="rewritten"))
        return
    advice = "Rewrite them as one that keeps the later one's words, or use replaces= if the later says it all"
    draft.refusals.append(f"{new.id} is not {old.id} word for word. {advice}")
    if old.protected and new.protected:
        draft.question(new, old, "a model took them for the same")
    elif old.protected:
        draft.hold(new, (old.id,), f"differs from {old.id}")


def _correct(draft: Draft, new: Entry, old: Entry) -> None:
    if old.last_said > new.last_said and RANK[old.authority] >= RANK[new.authority]:
        # Newer means said later: an old claim met during backfill is the one that goes.
        if old.id in draft.shared or (not draft.is_new(new) and old.state != "active"):
            return
        new, old = old, new
    reason = rights.refusal(new, old) or ("it was not asked about" if draft.is_locked(old) else "")
    if reason or (draft.limits.review_everything and draft.is_new(new) and not draft.is_new(old)):
        if reason:
            draft.notes.append(change(old, "reverted", reason))
        if draft.is_new(new) or not new.protected:
            draft.hold(new, (*new.rivals, old.id), reason or f"would replace {old.id}")
    elif not draft.may_change(old, new):
        draft.question(new, old, "nothing new was typed about either")
    elif old.protected and has_steps(old.text) > has_steps(new.text):
        draft.question(new, old, "one sentence may be about only one of its steps")
    elif not draft.may_retire([old]):
        draft.defer(new if draft.is_new(new) else old)
    elif old.id in draft.shared:
        draft.put(replace(new.correcting(old), overrides=(*new.overrides, old.id)))
        draft.notes.append(change(old, "overridden", f"by {new.id}, in {new.scope} only"))
    else:
        draft.supersede(old, new)
        draft.put(replace(new.correcting(old), overrides=tuple(dict.fromkeys((*new.overrides, *old.overrides)))))
