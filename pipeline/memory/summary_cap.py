"""Fits summary lines into a cap by leaving out whole topics, least useful first.

The hooks import this module, so it has no tokenizer: each line brings its size with it.
"""

from collections.abc import Iterable, Sequence

# Claims on the room, best first.
PINNED_RULE, PINNED, RECURRING, FREQUENT_LESSON, STANDING, LESSON, STATED, LISTED, UNLISTED = range(9)

_OMITTED = "({} more in {}, left out for space.)\n"
_OMITTED_TOKENS = 18
_TOPICS = 'Before you work on one of these topics, run `nightcap recall "TOPIC"`: {}.\n'
_TOPICS_TOKENS = 28
_TOPICS_SHARE = 0.15
_SHARE_BESIDE_PINS = 1 / 3


class Line:
    """An entry as agents are given it. Format 1 stored only the fields up to `hides`."""

    def __init__(
        self,
        id: str,
        heading: str,
        text: str,
        tokens: int,
        heading_tokens: int,
        tier: int,
        used: int,
        hides: Sequence[str] = (),
        topic: str = "",
        whole: bool = False,
        words: str = "",
        triggers: Sequence[str] = (),
        dropped: int = 0,
        displaced: int = 0,
        replaces: Sequence[str] = (),
        moments: Sequence[Sequence[str]] = (),
        commands: Sequence[Sequence[str]] = (),
    ) -> None:
        self.id, self.heading, self.text, self.hides = id, heading, text, hides
        self.tokens, self.heading_tokens = tokens, heading_tokens
        self.tier, self.used = tier, used
        self.topic = topic or heading.removeprefix("## ")
        """Its heading in `MEMORY.md`. The summary may show it under another."""
        self.whole = whole
        """Whether its topic is about one subject, and short enough to be given whole."""
        self.words, self.triggers = words, triggers
        """Further words that it is found by, and the errors that call for it. No agent sees them."""
        self.moments, self.commands = moments, commands
        """Its moments in force, each as a kind and a target's words; and the commands by which it is followed."""
        self.dropped = dropped
        """When it was dropped as unused. From then on it is only recalled."""
        self.displaced = displaced
        """When a run put it in the place of a rule of the person's."""
        self.replaces = replaces
        """The ids under which an agent may hold an earlier wording."""


def brief(text: str) -> str:
    """A line's text as the summary has it. A procedure is only named there, and recall gives its steps."""
    first, _, steps = text.partition("\n")
    if not steps:
        return text
    title, _, tag = first.rpartition(" [")
    return f"{title} (for its steps, run `nightcap recall {tag.partition(' ')[0]}`) [{tag}"


class _Room:
    def __init__(self, tokens: float, size: float) -> None:
        self.tokens, self.size = tokens, size
        self.taken: set[Line] = set()
        self._headings: set[str] = set()

    def take(self, lines: Sequence[Line], spare: tuple[float, float] = (0, 0)) -> bool:
        """All of the lines or none, leaving so many tokens and bytes to spare."""
        lines = [line for line in lines if line not in self.taken]
        if (tokens := sum(line.tokens for line in lines)) > self.tokens:
            return False
        opened = {line.heading: line.heading_tokens for line in lines if line.heading not in self._headings}
        tokens += sum(opened.values())
        size = sum(len(brief(line.text).encode()) + 1 for line in lines)
        size += sum(len(text.encode()) + 2 for text in opened)
        if tokens > self.tokens - spare[0] or size > self.size - spare[1]:
            return False
        self.tokens, self.size = self.tokens - tokens, self.size - size
        self.taken.update(lines)
        self._headings.update(opened)
        return True


def _by_claim(lines: Sequence[Line]) -> list[Line]:
    """Of two that are equal, the later one comes first."""
    return sorted(lines, key=lambda line: (-line.tier, line.used))[::-1]


def _groups(lines: Iterable[Line]) -> list[list[Line]]:
    groups: dict[tuple[bool, str], list[Line]] = {}
    for line in lines:
        groups.setdefault((line.whole, line.topic if line.whole else line.id), []).append(line)
    return list(groups.values())


def choose(lines: Sequence[Line], tokens: float, size: float = float("inf")) -> list[Line]:
    """The lines that fit in so many tokens and bytes, in their given order."""
    room, ranked = _Room(tokens, size), _by_claim(lines)
    if not room.take([line for line in ranked if line.tier <= PINNED]):
        # Whatever is written by hand is pinned, and a long manual must not shut out every rule learned since.
        for group in _groups(line for line in ranked if line.tier == PINNED_RULE):
            room.take(group)
        spare = (room.tokens * (1 - _SHARE_BESIDE_PINS), min(room.size, 2**31) * (1 - _SHARE_BESIDE_PINS))
        for group in _groups(line for line in ranked if PINNED < line.tier <= STANDING):
            room.take(group, spare)
    for tier in sorted({line.tier for line in lines}):
        claimants = [line for line in ranked if line.tier == tier]
        # Half of a topic passes for all of it, so one is split only when none fits.
        if not [group for group in _groups(claimants) if room.take(group)] and (tier <= STANDING or not room.taken):
            for line in claimants:
                room.take([line])
    return [line for line in lines if line in room.taken]


def _topics_note(left_out: Sequence[Line], tokens: float, size: float) -> tuple[str, int]:
    """Names as many of their topics as fit, and gives its own cost in tokens."""
    # A byte is never less than a token, for a topic whose own heading was not counted.
    costs = {
        line.topic: line.heading_tokens - 1 if line.heading[3:] == line.topic else len(line.topic.encode()) + 1
        for line in _by_claim(left_out)
    }
    names: list[str] = []
    spent, size = _TOPICS_TOKENS, size - len(_TOPICS) - len(", and others")
    for topic, cost in costs.items():
        if spent + cost <= tokens and len(topic.encode()) + 2 <= size:
            names.append(topic)
            spent, size = spent + cost, size - len(topic.encode()) - 2
    return (_TOPICS.format(", ".join(names + ["and others"] * (len(names) < len(costs)))), spent) if names else ("", 0)


def under_headings(lines: Iterable[tuple[str, str]]) -> list[str]:
    """A section for each heading, from (heading, text) pairs."""
    sections: dict[str, list[str]] = {}
    for heading, text in lines:
        sections.setdefault(heading, [heading]).append(text)
    return ["\n".join(section) + "\n" for section in sections.values()]


def fit(
    lines: Sequence[Line], tokens: float, size: float = float("inf"), rest: str = "MEMORY.md"
) -> tuple[str, list[Line]]:
    """The summary's text, which ends by saying what it leaves in `rest`, and the lines that are in it."""
    chosen, ending = choose(lines, tokens, size), []
    if len(chosen) < len(lines):
        tokens, size = tokens - _OMITTED_TOKENS, size - len(_OMITTED.format("", rest)) - 10
        # Which topics need naming depends on the room, so enough is kept to name any of them.
        longest, cost = _topics_note(lines, tokens * _TOPICS_SHARE, size * _TOPICS_SHARE)
        chosen = choose(lines, tokens - cost, size - len(longest.encode()) - 16 * bool(longest))
        shown = set(chosen)
        left_out = [line for line in lines if line not in shown]
        note, _ = _topics_note(left_out, cost, len(longest.encode()) + 16)
        ending = [_OMITTED.format(len(left_out), rest) + note]
    return "\n".join([*under_headings((line.heading, brief(line.text)) for line in chosen), *ending]), chosen
