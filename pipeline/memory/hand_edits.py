"""Takes what the owner typed into `MEMORY.md` as their own word."""

from dataclasses import replace
from datetime import datetime

from pipeline.memory import markdown
from pipeline.memory.entry import Entry, Evidence, ScopeMemory, entry_text, kind_of
from pipeline.memory.markdown import Block, Bullet
from pipeline.text.procedures import indent
from pipeline.text.terms import governs

_PUT_BACK = "its line was put back, since it has a binding moment: use `nightcap forget` or `nightcap edit`"


def _written(bullet: Bullet, text: str, memory: ScopeMemory, now: datetime) -> Entry:
    id_ = memory.unused_id("hand edit", text)
    evidence = Evidence(text, "owner", now, "hand edit")
    return Entry(
        id_, memory.scope, text, "stated", now, (evidence,), kind_of(text, "fact"), topic=bullet.topic, pinned=True
    )


def _under_its_lead(bullet: Bullet, above: list[Block]) -> str:
    """An item listed under "Never do these:" would say the opposite in a summary, where it stands alone."""
    for block in reversed(above):
        sibling = isinstance(block, Bullet) and indent(block.prefix) >= indent(bullet.prefix)
        if block and not sibling:
            lead = block if isinstance(block, str) else block.text if isinstance(block, Bullet) else ""
            return f"{lead} {bullet.text}" if lead.endswith(":") and governs(lead) else bullet.text
    return bullet.text


def absorb(memory: ScopeMemory, now: datetime) -> ScopeMemory:
    """A new bullet becomes a pinned entry, a changed one a correction, and a deleted one is forgotten.

    An agent can edit the file too, so no edit lifts a binding moment, or brings one back into force.
    """
    blocks = markdown.parse(memory.document)
    original, entries = list(blocks), dict(memory.entries)
    by_text = {entry.text: entry for entry in memory.active()}
    typed = [(i, block) for i, block in enumerate(blocks) if isinstance(block, Bullet)]
    present = {b.id for _, b in typed if b.id in entries and entries[b.id].text == b.text}
    for index, bullet in typed:
        known = entries.get(bullet.id or "")
        if known and known.text == bullet.text:
            entry = known
            if known.state != "active":
                entry = replace(known.moved("active", now, "put back by hand"), moments=()).correcting(known)
        elif not (text := entry_text(bullet.text if known else _under_its_lead(bullet, original[:index]))):
            continue
        elif text in by_text:
            entry = by_text[text]
        else:
            entry = by_text[text] = _written(bullet, text, memory, now)
            if known and known.state == "active" and known.id not in present:
                entry = replace(entry, kind=kind_of(text, known.kind), overrides=known.overrides, checks=known.checks)
                if known.bindings:
                    entry = replace(entry, rivals=(known.id,))
                else:
                    entry, entries[known.id] = entry.correcting(known), known.superseded(entry, now)
        entries[entry.id] = entry if entry.topic == bullet.topic else replace(entry, topic=bullet.topic)
        present.add(entry.id)
        if entry is not known:
            blocks[index] = markdown.line(entry, bullet.prefix)
    # An entry inside a comment counts as deleted, and its text stays where it is.
    for entry in memory.active():
        if entry.id not in present and entries[entry.id].state == "active":
            forgotten = entry.moved("forgotten", now, "deleted by hand")
            entries[entry.id] = replace(entry, flag=_PUT_BACK) if entry.bindings else forgotten
    return replace(memory, entries=entries, document=markdown.source(blocks))
