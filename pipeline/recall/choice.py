"""Chooses the entries that a prompt, a question or a failed command calls for. The hooks import this module."""

import time
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from pipeline.home.paths import Home
from pipeline.memory.summary_cap import Line, under_headings
from pipeline.recall.context import CLOSING
from pipeline.recall.counts import Counts
from pipeline.recall.index import SearchIndex, load
from pipeline.recall.published import scopes_at
from pipeline.recall.ranking import ranked
from pipeline.recall.triggers import occurs, passages
from pipeline.text.words import tokens

# No line break follows the tag, which is how an agent's history shows that this was not the summary.
INTRODUCTION = (
    "<nightcap-memory>Notes from this person's earlier sessions that may bear on this. What they say now comes first. "
    "Cite a note that you follow.\n"
)
MOST_TOPICS, MOST_SINGLE_ENTRIES, MOST_LESSONS = 2, 6, 3
MOST_BYTES = 3400
"""Only the best group may take more."""
# The ends of a long paste or output say what it is about.
_PROMPT_ENDS, _OUTPUT_ENDS = 3000, 20_000
_DAY = 86_400


def _ends(text: str, length: int) -> str:
    return text if len(text) <= 2 * length else f"{text[:length]}\n{text[-length:]}"


def _size(lines: Iterable[Line]) -> int:
    return sum(len(line.text.encode()) + 1 for line in lines)


def _shown(line: Line) -> str:
    if not line.dropped:
        return line.text
    days = int(max(time.time(), line.dropped) - line.used) // _DAY
    return f"- (unused for {days} days, so it may be out of date) {line.text.removeprefix('- ')}"


def render(lines: Sequence[Line]) -> str:
    """The wrapper and the whole tags keep a copy of this from being learned again or taken for a citation."""
    sections = under_headings((line.heading, _shown(line)) for line in lines)
    return "\n".join([INTRODUCTION, *sections]) + CLOSING if lines else ""


class Recallable:
    """What can be recalled in one folder: global and project entries, less those that the project overrides."""

    def __init__(self, home: Home, cwd: str, *, save: bool = True) -> None:
        scopes = scopes_at(home, cwd)
        shared, own = (load(home, scope, save) for scope in scopes)
        self._home, self._scope = home, scopes[1]
        self._indexes, self._hidden = (own, shared), set(own.hides)

    @cached_property
    def _counts(self) -> Counts:
        return Counts(self._home, self._scope)

    def _lines(self, index: SearchIndex, group: int) -> list[Line]:
        return [line for line in index.lines(group) if line.id not in self._hidden]

    def for_failure(self, output: str) -> list[Line]:
        """The lessons whose error is in a command's output, the most exact first."""
        triggers = [(index, *trigger) for index in self._indexes for trigger in index.triggers]
        printed = passages(_ends(output, _OUTPUT_ENDS)) if triggers else []
        anywhere = set().union(*printed)
        found = {
            line.id: line
            for index, group, id_, words in sorted(triggers, key=lambda trigger: -len(trigger[3]))
            if occurs(set(words), [anywhere]) and occurs(set(words), printed)
            for line in self._lines(index, group)
            if line.id == id_
        }
        return list(found.values())[:MOST_LESSONS]

    def _named(self, text: str) -> list[Line]:
        """The topic that the text is the name of. A long one is cut, best claim first."""
        lines = [
            line for index in self._indexes for group in index.groups_of(text) for line in self._lines(index, group)
        ]
        if all(line.whole for line in lines):
            return lines
        kept, room = [], MOST_BYTES * 2
        for line in sorted(lines, key=lambda line: (bool(line.dropped), line.tier, -line.used)):
            if (room := room - _size([line])) >= 0:
                kept.append(line)
        return kept

    def for_prompt(self, text: str, *, explicit: bool = False) -> list[Line]:
        """The one or two topics that the text is clearly about, and the lessons for any error in it.

        One word is looked up however common it is, if it is an `explicit` search. As a prompt it is mostly a reply.
        """
        text = _ends(text, _PROMPT_ENDS)
        if named := self._named(text):
            return named
        chosen = {line.id: line for line in self.for_failure(text)}
        left = {True: MOST_TOPICS, False: MOST_SINGLE_ENTRIES}
        groups = ranked(self._indexes, text, self._counts, look_up=explicit and len(tokens(text, "")) == 1)
        for place, holder in enumerate(groups[: MOST_TOPICS + MOST_SINGLE_ENTRIES]):
            lines = self._lines(*holder)
            if lines and left[lines[0].whole] and (not place or _size([*chosen.values(), *lines]) <= MOST_BYTES):
                left[lines[0].whole] -= 1
                chosen |= {line.id: line for line in lines}
        return list(chosen.values())


def within(lines: Iterable[Line], held: Collection[str], size: int) -> list[Line]:
    """Those that are new to a conversation, as far as they fit in so many bytes."""
    new = [line for line in lines if line.id not in held]
    while len(render(new).encode()) > size:
        new.pop()
    return new


def recall(home: Home, cwd: str, text: str) -> str:
    """What a prompt or a question brings to a conversation that holds nothing yet, or ""."""
    return render(Recallable(home, cwd).for_prompt(text, explicit=True))
