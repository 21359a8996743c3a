"""Finds each failed command in a session, the step of it that failed, and what worked after it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import islice
from typing import NamedTuple

from pipeline.extract.lessons.commands import Step, is_edit, is_shell, steps_of
from pipeline.extract.lessons.errors import (
    COMPLAINT,
    NO_SUCH_PATH,
    NOT_INSTALLED,
    SHELL_SAYS,
    error_line,
    has_failed,
    is_from_shell,
    named,
)
from pipeline.memory.entry import make_id
from pipeline.text.clean import visible
from pipeline.text.redact import redact
from pipeline.transcripts.session import Turn

# How many calls after a failure may hold its way round.
WINDOW = 16

_ONLY_ASKS = frozenset({"--help", "help", "--version", "which", "command", "type", "where", "echo"})
_PLACE_IN_CODE = re.compile(r"\w\.[a-z]{1,4}[:(]\d+[:,)]")
GLOB = re.compile(r"[*?\[]")
TOO_MANY = re.compile(r"unexpected argument|at most|too many", re.I)


class Worked(NamedTuple):
    turn: Turn
    step: Step


@dataclass(frozen=True)
class Failure:
    turn: Turn
    error: str
    following: tuple[Turn, ...]
    """The next calls, whatever came of them."""
    working: tuple[Turn, ...]
    """Those of them that did not fail."""

    @cached_property
    def step(self) -> Step:
        """The step that the error names, or else the one that did not work as it was."""
        steps = steps_of(self.turn)
        blamed = max(steps, key=lambda step: sum(map(len, named(self.error, step))))
        speaks = is_from_shell(self.error) or self.error.startswith(f"{blamed.program}:")
        if named(self.error, blamed) and (speaks or blamed.joint != "|"):
            return blamed
        again = {step.words for turn in self.working for step in steps_of(turn)}
        leading = [step for step in steps if step.joint not in ("|", "||") and step.program not in ("cd", "echo")]
        return ([step for step in leading if step.words not in again] or leading or steps)[-1]

    @cached_property
    def culprits(self) -> list[str]:
        """What the error names of the step, other than the program that is speaking."""
        speaking = not is_from_shell(self.error)
        return [part for part in named(self.error, self.step) if not (speaking and part == self.step.program)]

    @property
    def not_installed(self) -> bool:
        # The code 127 says so in any language.
        said = NOT_INSTALLED.search(self.error) or (self.turn.exit_code == 127 and "/" not in self.step.program)
        return bool(said) and self.step.program in self.culprits

    @property
    def refused(self) -> bool:
        """Whether the error says that its program or one of its flags does not exist here."""
        return self.not_installed or any(part.startswith("-") for part in self.culprits)

    @cached_property
    def retry(self) -> Worked | None:
        """The first step that did the same job and worked."""
        alike = (turn for turn in self.working if is_shell(turn) == is_shell(self.turn))
        worked = (Worked(turn, step) for turn in alike for step in steps_of(turn))
        return next((each for each in worked if self._same_job(each.step)), None)

    @property
    def between(self) -> tuple[Turn, ...]:
        """The calls from the failure to the retry."""
        return self.following[: self.following.index(self.retry.turn)] if self.retry else self.following

    @property
    def in_the_work(self) -> bool:
        """Whether the fault was in the code being written: a test, a build or a linter that did its job."""
        if is_from_shell(self.error):
            return False
        if "assert" in self.error.lower():
            return True
        if self.retry is None:
            return not self.culprits and bool(_PLACE_IN_CODE.search(self.error))
        if self.culprits and self.retry.step.words != self.step.words:
            return False
        nothing_else = self.retry.turn.command == self.turn.command and is_shell(self.turn) and not self.between
        return nothing_else or any(map(is_edit, self.between))

    @property
    def missed(self) -> bool:
        """Whether it was a look that found nothing, or a wrong guess at a file. A missing top folder is the layout."""
        if _on_a_file(self.turn):
            return True
        if not self.step.only_looks or is_from_shell(self.error):
            return False
        if NO_SUCH_PATH.search(self.error):
            return not any(part.isidentifier() for part in self.culprits)
        return not (self.culprits or COMPLAINT.search(self.error))

    @property
    def may_be_a_trap(self) -> bool:
        return not (self.in_the_work or self.missed)

    @property
    def may_recur(self) -> bool:
        """What looks like a slip or a fault in the work is a trap after all if other sessions meet it too."""
        looked = self.missed and (is_shell(self.turn) or NO_SUCH_PATH.search(self.error))
        return not (looked or "assert" in self.error.lower())

    def trigger(self, lesson: str) -> str:
        """The error as the next session will see it: without the names that the lesson has no use for."""
        error = SHELL_SAYS.sub("", self.error, count=1)
        for part in self.culprits:
            surplus = TOO_MANY.search(error) and not part.startswith("-")
            if surplus or GLOB.search(part) or not (part.isidentifier() or part in lesson or part[0] == "-"):
                error = error.replace(part, "…")
        return error.strip()

    def trap(self, lesson: str) -> str:
        """An id that is the same in every session that meets this error from this program."""
        if self.not_installed:
            return make_id("trap", self.step.program)
        error = re.sub(r"(?<![\w.])(?:/|[A-Z]:\\)\S*[/\\]|\d+", "", self.trigger(lesson))
        return make_id("trap", "" if is_from_shell(self.error) else self.step.program, error)

    def _same_job(self, other: Step) -> bool:
        step, words = self.step, set(other.words)
        if (words - set(step.words)) & _ONLY_ASKS or other.words[-1] == "-h":
            return False
        if not is_shell(self.turn):
            return step.program == other.program
        arguments = step.call[1:]
        if step.program.rpartition("/")[2] in {word.rpartition("/")[2] for word in words}:
            kept = set(arguments) - set(self.culprits)
            half_kept = 2 * len(kept & words) + (step.program in words) >= len(kept)
            return half_kept and kept.intersection(step.head) <= words
        # A missing program may go by a longer name, or be a wrapper that can be left out.
        longer, unwrapped = other.program.startswith(step.program), other.call == step.call[-len(other.call) :]
        if self.not_installed and (longer or unwrapped):
            return True
        return bool(arguments) and other.call[-len(arguments) :] == arguments


def _on_a_file(turn: Turn) -> bool:
    arguments = turn.command or "{"
    return not is_shell(turn) and (is_edit(turn) or not arguments.startswith("{") or 'path"' in arguments)


def _counts(turn: Turn) -> bool:
    """A poll of a running command says nothing about the project."""
    return bool(steps_of(turn)) if is_shell(turn) else turn.exit_code is None


def _calls(turns: Iterable[Turn]) -> Iterator[Turn]:
    return (turn for turn in turns if turn.speaker == "tool" and (turn.command or turn.tool))


def failures(turns: Sequence[Turn]) -> Iterator[Failure]:
    """The calls that failed and said why, in order. Their errors hold no secrets."""
    calls = list(_calls(turns))
    erred = cache(lambda index: bool(error_line(calls[index])))
    # A shell's start-up files may complain before every command, whether it works or not.
    opening = enumerate(turn.text[:300].partition("\n")[0] for turn in calls)
    noise = {line for index, line in opening if line.endswith("not found") and not erred(index)}
    for index, turn in enumerate(calls):
        if not (erred(index) and _counts(turn)):
            continue
        # A secret may span lines, so it goes before a line is chosen.
        text = reduce(lambda text, line: text.replace(line, ""), noise, turn.text)
        if error := error_line(replace(turn, text=redact(visible(text)))):
            window = range(index + 1, min(index + 1 + WINDOW, len(calls)))
            working = (calls[i] for i in window if not (erred(i) or has_failed(calls[i])))
            yield Failure(turn, error, tuple(calls[i] for i in window), tuple(working))


def left_open(earlier: Sequence[Turn], later: Sequence[Turn]) -> list[Failure]:
    """The failures at the end of one part of a session whose way round, if any, is in the next."""
    last, first = list(islice(_calls(reversed(earlier)), WINDOW))[::-1], list(islice(_calls(later), WINDOW))
    if not (last and first):
        return []
    old = (failure for failure in failures([*last, *first]) if failure.turn in last)
    return [f for f in old if (f.retry.turn not in last if f.retry else not set(f.following[:4]) <= set(last))]
