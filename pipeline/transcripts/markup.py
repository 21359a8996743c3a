"""Describes what an agent writes into messages that carry the person's role."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pipeline.text.clean import decode
from pipeline.transcripts.files import walk

MEMORY_TAG = "nightcap-memory"

Origin = Literal["pasted", "loaded", "output", "notice", "command", "arguments"]
"""Where text that was not typed comes from. `command` and `arguments` are the two halves of a slash command."""


@dataclass(frozen=True)
class Wrapping:
    """Text that an agent puts around what was typed, or sends in its place."""

    pattern: str
    """Matches from the start of the message. Only a group named `typed`, and what follows the match, is typed.

    The rest is kept under its origin; if there is a group named `body`, only that is.
    """
    origin: Origin
    in_key: bool = False
    """Whether a turn's key is made after this comes off. Changing it has every such turn read and paid for again."""

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.S)


@dataclass(frozen=True)
class Markup:
    tags: dict[str, Origin] = field(default_factory=dict)
    """Tagged blocks. They count at the start of a line; elsewhere a person is more likely writing about them."""
    inline: tuple[str, ...] = ()
    """The tags that count in the middle of a line too."""
    in_typed: tuple[str, ...] = ()
    """The tags that count even in a message that the agent marked as typed."""
    wrappings: tuple[Wrapping, ...] = ()
    # The rest are the openings of whole messages.
    instructions: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()
    summaries: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
    """What a command or another agent reported."""
    automated: tuple[str, ...] = ()
    """Patterns for the prompts that a timer or another thread sent."""

    def __or__(self, other: "Markup") -> "Markup":
        return Markup(
            self.tags | other.tags,
            self.inline + other.inline,
            self.in_typed + other.in_typed,
            tuple(dict.fromkeys(self.wrappings + other.wrappings)),
            self.instructions + other.instructions,
            self.notices + other.notices,
            self.summaries + other.summaries,
            self.reports + other.reports,
            self.automated + other.automated,
        )

    @cached_property
    def automation(self) -> re.Pattern[str]:
        return re.compile("|".join(self.automated) or "(?!)", re.S)

    @cached_property
    def openings(self) -> list[re.Pattern[str]]:
        """Match the opening tag of a block: in any message, and in one that the agent marked as typed."""
        return [re.compile(f"<({'|'.join(tags)})( [^<>\n]{{0,300}})?>") for tags in (self.tags, self.in_typed)]


COMMON = Markup(
    tags={
        MEMORY_TAG: "loaded",
        "system-reminder": "loaded",
        "skill": "loaded",
        "pasted_content": "pasted",
        "attached_files": "pasted",
        "file_contents": "pasted",
        "environment_details": "notice",
        "system_instruction": "notice",
    },
    inline=(MEMORY_TAG, "pasted_content", "system-reminder"),
    in_typed=(MEMORY_TAG, "pasted_content"),
    notices=("[SYSTEM: ", "[System: "),
)
"""What several agents write, and the editors and apps that drive them."""


_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.S)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS|\$@|\$\d+|\$\{[^{}]*\}|!`[^`]*`")
_LONGEST_FILE = 100_000
# A person might well type anything shorter.
_SHORTEST_PASSAGE = 24


def templates_at(places: Iterable[str]) -> Iterator[str]:
    """The text of each of these Markdown files, and of those in these folders."""
    for place in places:
        for path in [place] if os.path.isfile(place) else (file.path for file in walk(place, (".md",))):
            with suppress(OSError), open(path, "rb") as opened:
                yield _FRONT_MATTER.sub("", decode(opened.read(_LONGEST_FILE)).replace("\r\n", "\n"))


def template_markup(templates: Iterable[str]) -> Markup:
    """Some agents store a slash command's expansion as if it were typed. It counts as instructions, arguments too."""
    wrappings = []
    for body in templates:
        passage = max(map(str.strip, _PLACEHOLDER.split(body)), key=len)[:200]
        if len(passage) >= _SHORTEST_PASSAGE:
            before = "" if body.lstrip().startswith(passage) else ".*?"
            wrappings.append(Wrapping(f"{before}{re.escape(passage)}.*", "loaded"))
    return Markup(wrappings=tuple(wrappings))
