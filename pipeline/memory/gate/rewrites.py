"""Puts each `[m:new from=ID]` entry in place of its sources, if it keeps to them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product, zip_longest

from pipeline.memory import rights
from pipeline.memory.changes import change
from pipeline.memory.entry import ACCEPTED, Entry, entry_text
from pipeline.memory.gate.draft import Draft
from pipeline.memory.markdown import Bullet
from pipeline.text.clauses import Rewrite
from pipeline.text.comparison import Comparison
from pipeline.text.procedures import has_steps
from pipeline.text.terms import distinctive, negative, terms
from pipeline.text.words import wording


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
    typed = {
        source: Rewrite(source.text, [bullet.text for bullet in group if source.id in bullet.sources])
        for source in sources.values()
        if source.protected
    }
    fault = _fault_in(group, sources)
    if not fault and not _changes_the_named_step(draft, typed):
        fault = _unasked(draft, group, typed) or _unfaithful(draft, group, typed)
    if fault:
        draft.refusals.append(f'"{group[0].text[:80]}" [m:new] is refused: {fault}')
        draft.notes += (change(e, "reverted", f"its rewrite was refused: {fault}") for e in sources.values())
        _question_amendments(draft, list(sources.values()))
        return []
    amended = [old for old, became in typed.items() if rights.later_than(old, [*typed]) and not became.is_whole]
    if not draft.may_retire(amended):
        for source in sources.values():
            draft.defer(source)
        return []
    made = []
    for bullet in group:
        text, own = entry_text(bullet.text), [sources[id_] for id_ in bullet.sources]
        new = draft.placed(rights.rewritten(draft.before.unused_id(*bullet.sources, text), text, own), bullet)
        if any(old in amended for old in own) and draft.was_just_said(new):
            new = replace(new, moments=()).correcting(new)
        made.append(replace(bullet, id=new.id))
        draft.put(new)
        for old in own:
            # A raw memory that lost nothing leaves only its quotes.
            if old.id in draft.raws and old not in amended:
                draft.entries.pop(old.id, None)
                draft.merged[old.id] = new.id
            else:
                draft.supersede(old, new)
                draft.put(replace(draft.entries[old.id], reason=f"rewritten as {new.id}", cause="rewritten"))
    return made


def _fault_in(group: Sequence[Bullet], sources: Mapping[str, Entry]) -> str:
    for bullet in group:
        if unusable := [id_ for id_ in bullet.sources if id_ not in sources]:
            return f"{unusable[0]} is no entry of this file that this request may change"
        if not bullet.sources:
            return "it names no source with from="
        if fault := rights.fault_in(entry_text(bullet.text), [sources[id_] for id_ in bullet.sources]):
            return fault
    return ""


def _changes_the_named_step(draft: Draft, typed: Mapping[Entry, Rewrite]) -> bool:
    """Whether a new statement, in any language, gives a step's number, and only that step becomes its words."""
    if len(typed) != 2:
        return False
    old, raw = sorted(typed, key=lambda source: source.last_said)
    before, after = old.text.split("\n"), "\n\n".join(typed[old].texts).split("\n")
    changed = [number for number, (was, now) in enumerate(zip_longest(before, after)) if was != now]
    if len(changed) != 1 or len(before) != len(after) or not changed[0] or rights.refusal(raw, old):
        return False
    number, _, step = after[changed[0]].partition(". ")
    is_news = raw.id in draft.raws and not has_steps(raw.text) and number in terms(raw.text)
    return is_news and wording(raw.text).endswith(f" {wording(step)}") and negative(step) == negative(raw.text)


def _unasked(draft: Draft, group: Sequence[Bullet], typed: Mapping[Entry, Rewrite]) -> str:
    """A run changes a published rule only on account of something newly typed on its subject."""
    raws, published = ([source for source in typed if (source.id in draft.raws) == new] for new in (True, False))
    for old in () if draft.limits.tidying else published:
        if not any(distinctive(raw.text) & distinctive(old.text) for raw in raws):
            if not raws and len(group) == 1:
                draft.suggest(entry_text(group[0].text), published)
            return f"nothing new was typed about {old.id}. Leave it as it is"
    for raw, old in product(raws, published):
        if rights.leans_on_assistant(raw, old):
            return f"what {raw.id} adds was said only by the assistant. File it alone, with replaces= if it must"
    return ""


def _unfaithful(draft: Draft, group: Sequence[Bullet], typed: Mapping[Entry, Rewrite]) -> str:
    """All that changes in a typed entry must come from the person's later words, and none of those may be lost."""
    tidying = draft.limits.tidying
    for bullet in group if typed else ():
        if added := rights.added_to(bullet.text, [*typed], may_reword=tidying):
            return f"its sources do not have {added}. Keep to their words"
    for source, became in typed.items():
        later = [entry.text for entry in rights.later_than(source, [*typed])]
        earlier = [e.text for e in typed if e is not source and e.last_said <= source.last_said]
        verbatim = source.pinned or has_steps(source.text) or not (tidying or source.id in draft.raws)
        # Phase 1 may have misread the person, whose own words then stand in.
        quotes = [e.quote for e in source.evidence if e.speaker == "user" and len(typed) == 1 and not verbatim]
        loss = became.loss(later, earlier or [""] * tidying, verbatim=verbatim)
        if loss and not any(distinctive(q) and not replace(became, old=q).loss() for q in quotes[-1:]):
            return f"{source.id} would lose or change {loss}. Keep that in its words and their order"
    return ""


def _question_amendments(draft: Draft, sources: Sequence[Entry]) -> None:
    """A refused amendment leaves the old rule beside the new, and they may disagree."""
    for new in (source for source in sources if source.id in draft.raws and source.protected):
        for old in sources:
            if old.id not in draft.raws and Comparison(new.text, old.text).nearly_repeats:
                draft.question(draft.entries[new.id], old, "the rewrite of the two was refused")
