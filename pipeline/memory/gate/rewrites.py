"""Puts each `[m:new from=ID]` entry in place of its sources, if it keeps to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

from pipeline.memory import rights
from pipeline.memory.changes import change
from pipeline.memory.entry import ACCEPTED, Entry, entry_text
from pipeline.memory.gate.draft import Draft
from pipeline.memory.likeness import nearly_repeats
from pipeline.memory.losses import lost, withdrawn
from pipeline.memory.markdown import Bullet


def _sharing_sources(rewrites: Sequence[Bullet]) -> list[list[Bullet]]:
    """The parts of a split stand or fall together, since half of one would lose the other half."""
    groups: list[list[Bullet]] = []
    for bullet in {bullet.text: bullet for bullet in rewrites}.values():
        joined = [g for g in groups if any(set(bullet.sources) & set(other.sources) for other in g)]
        groups = [*(g for g in groups if g not in joined), [*(other for g in joined for other in g), bullet]]
    return groups


def apply_rewrites(draft: Draft, bullets: Sequence[Bullet]) -> list[Bullet]:
    """Gives the accepted bullets, with the ids that they got."""
    return [made for group in _sharing_sources(bullets) for made in _rewrite(draft, group)]


def _rewrite(draft: Draft, group: Sequence[Bullet]) -> list[Bullet]:
    named = {id_: draft.entries.get(id_) for bullet in group for id_ in bullet.sources}
    sources = {id_: e for id_, e in named.items() if e and e.state in ACCEPTED and not draft.is_locked(e)}
    losses = {}
    for id_, source in sources.items():
        kept = [*(b.text for b in group if id_ in b.sources), *withdrawn(source, sources.values())]
        if source.protected and (loss := lost(source, kept)):
            losses[id_] = loss
    if fault := _fault_in(draft, group, sources, losses):
        draft.refusals.append(f'"{group[0].text[:80]}" [m:new] is refused: {fault}')
        draft.notes += (change(e, "reverted", f"its rewrite was refused: {fault}") for e in sources.values())
        _question_amendments(draft, list(sources.values()))
        return []
    if not draft.may_retire([sources[id_] for id_ in losses]):
        for source in sources.values():
            draft.defer(source)
        return []
    made = []
    for bullet in group:
        text, own = entry_text(bullet.text), [sources[id_] for id_ in bullet.sources]
        new = draft.placed(rights.rewritten(draft.before.unused_id(*bullet.sources, text), text, own), bullet)
        made.append(replace(bullet, id=new.id))
        draft.put(new)
        for old in (source for source in own if source.id not in draft.raws):
            draft.supersede(old, new)
            draft.put(replace(draft.entries[old.id], reason=f"rewritten as {new.id}", cause="rewritten"))
        for id_ in draft.raws.keys() & bullet.sources:
            draft.entries.pop(id_, None)
            draft.merged[id_] = new.id
    return made


def _fault_in(draft: Draft, group: Sequence[Bullet], sources: Mapping[str, Entry], losses: Mapping[str, str]) -> str:
    for bullet in group:
        if unusable := [id_ for id_ in bullet.sources if id_ not in sources]:
            return f"{unusable[0]} is no entry of this file that this request may change"
        if not bullet.sources:
            return "it names no source with from="
        if fault := rights.fault_in(entry_text(bullet.text), [sources[id_] for id_ in bullet.sources]):
            return fault
    published = [source for source in sources.values() if source.protected and source.id not in draft.raws]
    for raw, old in product((source for source in sources.values() if source.id in draft.raws), published):
        if rights.leans_on_assistant(raw, old):
            return f"what {raw.id} adds was said only by the assistant. File it alone, with replaces= if it must"
    for id_, loss in losses.items():
        if not rights.may_amend(sources[id_], sources.values(), [b.text for b in group if id_ in b.sources]):
            return f"{id_} would lose {loss}, or more than the person has changed"
    return ""


def _question_amendments(draft: Draft, sources: Sequence[Entry]) -> None:
    """A refused amendment leaves the old rule beside the new, and they may disagree."""
    for new in (source for source in sources if source.id in draft.raws and source.protected):
        for old in sources:
            if old.id not in draft.raws and nearly_repeats(new.text, old.text):
                draft.question(draft.entries[new.id], old, "the rewrite of the two was refused")
