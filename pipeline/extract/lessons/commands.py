"""The steps of a call that an agent made, and the parts of a step."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import dropwhile, takewhile

from pipeline.text.shell import simple_commands
from pipeline.transcripts.session import Turn

# Anything longer is a script or a document, whose start says what it is.
LONGEST_COMMAND, MOST_WORDS = 2000, 60

_SHELL_TOOL = re.compile(r"bash|shell|exec|terminal|command", re.I)
# Some tools that run commands take JSON or a script in their place.
_NO_COMMAND_LINE = re.compile(r'\{"|.{0,80}\bawait \w+\.\w+\(|const \w+ ?=')
_ONLY_LOOKS = re.compile(
    r"(?:ls|cat|nl|pwd|echo|head|tail|sed|grep|rg|find|wc|which|sleep|git (?:status|diff|log|show|branch))(?: |$)"
)
_EDITS = re.compile(r"edit|write(?!_stdin)|patch|replace|create", re.I)
_VARIABLE = re.compile(r"\w+=")
_SUBCOMMAND = re.compile(r"[a-z]+(?:[:-][a-z]+)*")
# After these comes what they work on, however much it looks like a subcommand.
_TAKE_OPERANDS = frozenset({"test", "build", "check", "install", "add", "checkout"})


@dataclass(frozen=True)
class Step:
    """One program's part of a command line, without its redirections."""

    written: tuple[str, ...]
    """Its words, with their quotes."""
    words: tuple[str, ...]
    joint: str = ""
    """What joins it to the step before."""

    @property
    def text(self) -> str:
        return " ".join(self.written)

    @cached_property
    def call(self) -> tuple[str, ...]:
        """The program and its arguments, without the variables set before them."""
        return tuple(dropwhile(_VARIABLE.match, self.words)) or self.words

    @property
    def program(self) -> str:
        return self.call[0]

    @cached_property
    def head(self) -> tuple[str, ...]:
        """The program and what may be its subcommands."""
        end = 2 if _TAKE_OPERANDS.intersection(self.call[1:2]) else 3
        return (self.program, *takewhile(_SUBCOMMAND.fullmatch, self.call[1:end]))

    @property
    def operands(self) -> tuple[str, ...]:
        """What it works on: its words other than the program, subcommands and flags."""
        return tuple(word for word in self.call[len(self.head) :] if word and not word.startswith("-"))

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(word for word in self.call if word.startswith("-") and word.strip("-"))

    @property
    def only_looks(self) -> bool:
        """Whether it is what an agent does to look around or to wait, which changes nothing."""
        return bool(_ONLY_LOOKS.match(" ".join(self.call[:2])))

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """Its words, and the items of those that are lists or settings."""
        items = (item for word in self.words if " " not in word for item in re.split("[,=]", word))
        return tuple(filter(None, dict.fromkeys((*self.words, *items))))


def is_shell(turn: Turn) -> bool:
    """Whether the turn is a command line, and not some other tool's call."""
    named = turn.exit_code is not None or _SHELL_TOOL.search(turn.tool or "shell")
    return bool(turn.command and named and not _NO_COMMAND_LINE.match(turn.command))


def is_edit(turn: Turn) -> bool:
    return bool(_EDITS.search(turn.tool or "")) or "*** Begin Patch" in (turn.command or "")


@lru_cache(maxsize=4096)
def steps(command: str) -> tuple[Step, ...]:
    found = simple_commands(command[:LONGEST_COMMAND], nested=False)
    return tuple(Step(written[:MOST_WORDS], words[:MOST_WORDS], joint) for joint, written, words in found)


def steps_of(turn: Turn) -> tuple[Step, ...]:
    """Another tool's call is one step, with the tool as its program."""
    if is_shell(turn):
        return steps(turn.command or "")
    written = (turn.tool or "tool", *(turn.command or "")[:LONGEST_COMMAND].split()[:MOST_WORDS])
    return (Step(written, tuple(word.replace('"', "").replace("'", "") for word in written)),)
