"""Words the change that got a refused command to work: one rule for each kind of change.

A sentence is made of the two commands and a few words of the complaint, so that no output gets to write an entry.
"""

import re
from collections.abc import Set
from itertools import pairwise, takewhile
from typing import NamedTuple

from pipeline.extract.lessons.commands import Step, is_shell, steps_of
from pipeline.extract.lessons.errors import COMPLAINT, NO_SUCH_PATH, is_from_shell
from pipeline.extract.lessons.failures import GLOB, TOO_MANY, Failure, Worked, is_edit

OF_ONE_SESSION = re.compile(r"[\s`=](?:/|~|\$|[A-Za-z]:\\)")

_PHRASE = re.compile(rf"(?:command |did |does |could )?{COMPLAINT.pattern}(?: [a-z]+\b(?![-./])){{1,3}}", re.I)
_LOOSE_END = re.compile(r"(?: (?:in|for|of|to|at|on|or|by|as|a|the|named|make|current))+$")
_SAYS_MORE = re.compile(r"-v+|--verbose|--debug")


class Way(NamedTuple):
    sentence: str
    worked: Worked | None
    guess: bool = False
    """Whether it may have worked by chance. Then another session must take this very way, not just meet the trap."""


def _code(*parts: str) -> str:
    return f"`{' '.join(parts)}`"


def _why(failure: Failure) -> str:
    phrase = _PHRASE.search(failure.error)
    return f' ("{_LOOSE_END.sub("", phrase[0])}")' if phrase else ""


def _fails(failure: Failure, *command: str) -> str:
    return f"{_code(*command)} fails here{_why(failure)}"


def _missing(failure: Failure) -> str:
    return f"{_code(failure.step.program)} is not found on the PATH here"


def _name(failure: Failure, worked: Step) -> list[str]:
    """The program, and the subcommands that the retry kept."""
    return [failure.step.program, *takewhile(worked.words.__contains__, failure.step.head[1:])]


def _shell_syntax(failure: Failure) -> Way | None:
    if not is_from_shell(failure.error):
        return None
    if any(map(GLOB.search, failure.culprits)) and "no match" in failure.error.lower():
        trap = f"The shell here aborts on a glob that matches no file{_why(failure)}"
        return Way(f"{trap}; quote a URL or pattern that holds `*`, `?` or `[`.", failure.retry)
    if "'&&'" in failure.error and failure.retry:
        return Way("The shell here does not accept `&&`; join commands with `;` or run them singly.", failure.retry)
    return None


def _in_place_of(failed: Step, worked: Step) -> tuple[str, ...]:
    """What the working step has where the failed one has its program."""
    program, arguments = failed.program.rpartition("/")[2], failed.call[1:]
    if places := [i for i, word in enumerate(worked.words) if word.rpartition("/")[2] == program]:
        return worked.written[: places[-1] + 1]
    if arguments and worked.call[-len(arguments) :] == arguments:
        return worked.written[: -len(arguments)]
    return worked.written[:1]


def _other_program(failure: Failure, retry: Worked) -> Way | None:
    """The same arguments given to another program, or to the same one behind a wrapper or a variable."""
    step, instead = failure.step, _in_place_of(failure.step, retry.step)
    if retry.step.words[0] == step.program or instead == step.written[: len(instead)]:
        return None
    if failure.not_installed:
        needless = retry.step.call == step.call[-len(retry.step.call) :]
        way = "run the command without it" if needless else f"use {_code(*instead)}"
        return Way(f"{_missing(failure)}; {way}.", retry)
    if step.only_looks:
        return None
    name = _name(failure, retry.step)
    return Way(f"{_fails(failure, *name)}; use {_code(*instead, *name[1:])}.", retry, guess=not failure.culprits)


def _new_flag(failure: Failure, worked: Step) -> list[str]:
    """The one flag that was added, with its value; nothing if there were several."""
    own = [*takewhile("--".__ne__, worked.words)]
    new = [flag for flag in worked.flags if flag in own and flag not in failure.step.words]
    if len(new) != 1 or _SAYS_MORE.fullmatch(new[0]):
        return []
    after = own[own.index(new[0]) + 1 :][:1]
    old = set(failure.step.words) - set(failure.culprits)
    return new + [word for word in after if not word.startswith("-") and word not in old and "=" not in new[0]]


def _other_flags(failure: Failure, retry: Worked) -> Way | None:
    step, name, new = failure.step, _name(failure, retry.step), _new_flag(failure, retry.step)
    dropped = [flag for flag in step.flags if flag.partition("=")[0] not in retry.step.parts]
    blamed = [flag for flag in dropped if flag in failure.culprits]
    if not blamed and not _why(failure):
        return None
    # An error may speak of `--lib` as "library".
    blamed = blamed or [flag for flag in dropped if flag.startswith("--") and flag[2:] in failure.error]
    if not blamed and set(failure.culprits) - set(retry.step.parts):
        return None
    if len(flags := blamed or dropped) == 1:
        way = f"use {_code(*name, *new)}" if new else f"leave out {_code(*flags)}"
        return Way(f"{_fails(failure, *name, *flags)}; {way}.", retry, guess=not blamed)
    if new and set(step.words) <= set(retry.step.words):
        return Way(f"{_fails(failure, *name)} without {_code(*new)}.", retry, guess=True)
    return None


def _one_argument(failure: Failure, retry: Worked) -> Way | None:
    name = _name(failure, retry.step)
    before, after = ([w for w in step.call[len(name) :] if w[:1] != "-"] for step in (failure.step, retry.step))
    if not (TOO_MANY.search(failure.error) and len(before) > len(after) == 1):
        return None
    return Way(f"{_code(*name)} takes only one argument besides its flags{_why(failure)}; pass just one.", retry)


def _other_argument(failure: Failure, retry: Worked, folders: Set[str] | None) -> Way | None:
    """The error names an argument, and the retry does without it."""
    step, name = failure.step, _name(failure, retry.step)
    refused = [part for part in failure.culprits if part not in retry.step.parts and not part.startswith("-")]
    if len(refused) != 1 or not _why(failure) or TOO_MANY.search(failure.error):
        return None
    (part,) = refused
    if NO_SUCH_PATH.search(failure.error):
        sentence = f"There is no `{part}/` directory at the top of this project; leave it out of `{step.program}`."
        return Way(sentence, retry) if part.isidentifier() and folders is not None and part not in folders else None
    changed = [new for old, new in zip(step.words, retry.step.words, strict=False) if old != new]
    if part in step.words and len(changed) == 1 and len(step.words) == len(retry.step.words):
        return Way(f"{_fails(failure, *name, part)}; use {_code(*name, *changed)}.", retry, guess=True)
    if part in step.head and len(retry.step.head) > len(step.head):
        return Way(f"{_fails(failure, *name, part)}; use {_code(*retry.step.head)}.", retry, guess=True)
    flag = next((flag for flag, value in pairwise(step.words) if part in value.split(",")), "")
    if flag in step.flags and flag in retry.step.flags:
        return Way(f"{_code(*name, flag)} does not accept `{part}`{_why(failure)}; leave it out.", retry)
    return None


def _step_before(failure: Failure, retry: Worked) -> Way | None:
    """The same step worked once one other had been run."""
    step, tried = failure.step, {step.words for step in steps_of(failure.turn)}
    ran = [Worked(turn, other) for turn in failure.between if is_shell(turn) for other in steps_of(turn)]
    ran += [Worked(retry.turn, other) for other in takewhile(retry.step.__ne__, steps_of(retry.turn))]
    new = [each for each in ran if each.step.words not in tried and not each.step.only_looks]
    if len(new) != 1 or new[0].turn not in failure.working or any(map(is_edit, failure.between)):
        return None
    first, name = new[0].step, (*step.head, *step.flags[:1])
    # With the same head, the check was asked to mend what it had found.
    if first.head == step.head or not COMPLAINT.search(failure.error):
        return None
    if first.program == "cd" and OF_ONE_SESSION.search(first.text):
        trap = f"The shell stays where an earlier `cd` left it, so {_code(*name)} fails on relative paths"
        return Way(f"{trap}{_why(failure)}; go back first, or use absolute paths.", new[0], guess=True)
    return Way(f"When {_fails(failure, *name)}, run {_code(first.text)} first.", new[0], guess=True)


def _other_tool(failure: Failure) -> Way | None:
    """The program or its subcommand does not exist, and the agent went straight on with another."""
    step, own = failure.step, {step.program for step in steps_of(failure.turn)}
    soon = takewhile(lambda turn: turn in failure.working and not is_edit(turn), failure.following[:3])
    # Only a look can be made with one of the agent's own tools instead.
    calls = [Worked(turn, other) for turn in soon if is_shell(turn) or step.only_looks for other in steps_of(turn)]
    if failure.not_installed:
        arguments = [word for word in step.call[1:] if len(word) > 1 and not word.startswith("-")]
        for call in calls:
            if (program := call.step.program) not in own and any(word in call.step.text for word in arguments):
                tool = _code(program) if is_shell(call.turn) else f"the {program} tool"
                return Way(f"{_missing(failure)}; use {tool} instead.", call, guess=True)
    elif set(failure.culprits) & set(step.head[1:]) and _why(failure):
        acting = next((call for call in calls if is_shell(call.turn) and not call.step.only_looks), None)
        if acting and "cd" not in (step.program, acting.step.program):
            return Way(f"{_fails(failure, *step.head)}; use {_code(*acting.step.head)}.", acting, guess=True)
    return None


def way_round(failure: Failure, folders: Set[str] | None) -> Way | None:
    """`folders` are those that the session used at the top of the project, or None if its shell moved about."""
    retry = failure.retry
    if way := _shell_syntax(failure):
        return way
    if retry is None:
        return _other_tool(failure)
    if retry.step.words == failure.step.words:
        return _step_before(failure, retry)
    if (way := _other_program(failure, retry)) or retry.step.program != failure.step.program:
        return way
    return _other_flags(failure, retry) or _one_argument(failure, retry) or _other_argument(failure, retry, folders)
