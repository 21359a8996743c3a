"""Tells a running conversation what has changed since its summary. The hooks import this module."""

from collections.abc import Sequence

from pipeline.home.paths import Home
from pipeline.memory.summary_cap import FREQUENT_LESSON, LESSON, STATED, Line, choose, under_headings
from pipeline.recall.context import CLOSING, Summary, bare
from pipeline.recall.conversations import ConversationRecord, checksum
from pipeline.recall.published import edition

NEWS = "news"
"""In a conversation's record, in place of a moment."""
# No line break follows the tag, which is how an agent's history shows that this was not the summary.
_INTRODUCTION = "<nightcap-memory>This person's notes have changed since you were given them.\n"
_WITHDRAWN = "Withdrawn, so stop following: {}\n"
_CORRECTED = "Corrected, so follow the wording below instead: {}\n"
_MORE = "({} more are new. `nightcap list` shows them.)\n"
_MOST_NAMED = 60


def theirs(lines: Sequence[Line]) -> set[str]:
    """The ids of what the person said or pinned. What was only observed can wait until it is called for."""
    return {line.id for line in lines if line.tier <= STATED and line.tier not in (FREQUENT_LESSON, LESSON)}


def _named(sentence: str, names: Sequence[str]) -> str:
    more = [f"and {len(names) - _MOST_NAMED} more: see `nightcap list`"] * (len(names) > _MOST_NAMED)
    return sentence.format(", ".join([*names[:_MOST_NAMED], *more])) if names else ""


def news(home: Home, conversation: ConversationRecord, loaded: str, size: int) -> str:
    """New rules, corrections and withdrawals, in so many bytes. Notes them as given. Usually there are none."""
    if not (seen := conversation.seen) or edition(home, seen.scopes) == seen.edition:
        return ""
    summary, held = Summary(home, seen.scopes), conversation.held
    if any(then and not now for now, then in zip(summary.edition, seen.edition, strict=True)):
        # A scope's files are lost, or it was merged into another. Nobody withdrew its entries.
        return ""
    current = {line.id: line for line in summary.lines}
    heirs = {id_: line for line in summary.lines for id_ in (*line.replaces, *line.hides) if id_ not in current}
    heirs |= {id_: line for id_, line in current.items() if held.get(id_) not in (None, checksum(line))}
    corrected = {id_: heirs[id_] for id_ in held if id_ in heirs}
    # An entry that expired unused was not found wrong.
    withdrawn = [id_ for id_ in held if not (id_ in current or id_ in heirs or id_ in summary.dropped)]
    told = _named(_WITHDRAWN, [f"[{id_}]" for id_ in withdrawn]) + _named(
        _CORRECTED, [f"[{id_}]" + f" by [{line.id}]" * (line.id != id_) for id_, line in corrected.items()]
    )
    added = theirs(summary.lines) - {*seen.ids, *held}
    room = size - len(_INTRODUCTION + told + _MORE + CLOSING) - 10
    given = choose(list(dict.fromkeys(corrected.values())), float("inf"), room)
    room -= sum(len(f"{line.heading}\n\n{line.text}\n".encode()) for line in given)
    new = [line for line in summary.lines if line.id in added and line not in given and bare(line) not in loaded]
    given += (fitting := choose(new, float("inf"), room))
    conversation.forget({*withdrawn, *corrected}.__contains__)
    conversation.note(NEWS, given)
    # What is given here stays out, so that it is new again if an undo takes it away.
    known = {*seen.ids, *added}.difference(line.id for line in given).intersection(current)
    conversation.see(seen.scopes, summary.edition, known)
    if not (told or given):
        return ""
    sections = under_headings((line.heading, line.text) for line in given)
    more = _MORE.format(len(new) - len(fitting)) * (len(new) > len(fitting))
    return "\n".join([_INTRODUCTION + told, *sections]) + more + CLOSING
