"""Lessons without a model: a command that was refused, and the change to it that worked.

Code cannot tell a trap from a slip, so each is a sighting until another session meets it too. A lesson is worded
from the two commands, with a few words of the complaint, so that no output gets to write an entry.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from pipeline.extract.candidates import UnreadSession
from pipeline.extract.lessons.claims import words
from pipeline.extract.lessons.commands import Step, is_shell, steps_of
from pipeline.extract.lessons.errors import COMPLAINT, NO_SUCH_PATH, is_from_shell
from pipeline.extract.lessons.failures import TOO_MANY, Failure, Worked, failures, is_edit
from pipeline.extract.lessons.grounding import raw_lesson
from pipeline.extract.lessons.remedies import danger, dictated
from pipeline.memory.entry import Entry, make_id
from pipeline.transcripts.session import Turn

LONGEST_LESSON = 200

_PHRASE = re.compile(rf"(?:command )?{COMPLAINT.pattern}(?: [a-z]+\b(?![-./])){{1,3}}", re.I)
_LOOSE_END = re.compile(r"(?: (?:in|for|of|to|at|on|or|by|as|a|the|named|make|current))+$")
_OF_ONE_SESSION = re.compile(r"[\s`=](?:/|~|\$|[A-Za-z]:\\)")
_SAYS_MORE = re.compile(r"-v+|--verbose|--debug")


class Way(NamedTuple):
    """A way round a failure."""

    sentence: str
    worked: Worked | None
    guess: bool = False
    """Whether it may have worked by chance. Then another session must take this very way, not just meet the trap."""


def _code(*parts: str) -> str:
    return f"`{' '.join(parts)}`"


def _why(failure: Failure) -> str:
    phrase = _PHRASE.search(failure.error)
    return f' ("{_LOOSE_END.sub("", phrase[0])}")' if phrase else ""


def _name(failure: Failure, worked: Step) -> list[str]:
    """The program, and the subcommands that the retry kept."""
    return [failure.step.program, *takewhile(worked.words.__contains__, failure.step.head[1:])]


def _shell_syntax(failure: Failure) -> Way | None:
    if not is_from_shell(failure.error):
        return None
    if any(re.search(r"[*?\[]", part) for part in failure.culprits) and "no match" in failure.error.lower():
        sentence = "The shell here aborts on a glob that matches no file{}; quote arguments that hold `*`, `?` or `[`."
        return Way(sentence.format(_why(failure)), failure.retry)
    if "'&&'" in failure.error and failure.retry:
        return Way("The shell here does not accept `&&`; join commands with `;` or run them singly.", failure.retry)
    return None


def _other_program(failure: Failure) -> Way | None:
    """The same arguments given to another program, or to the same one inside a wrapper."""
    step, retry = failure.step, failure.retry
    if retry is None or (retry.step.program == step.program and retry.step.call == retry.step.words):
        return None
    written, arguments = retry.step.written, step.call[1:]
    if failure.not_installed and retry.step.call == step.call[-len(retry.step.call) :]:
        return Way(f"{_code(step.program)} is not found on the PATH here; run the command without it.", retry)
    places = [
        i for i, word in enumerate(retry.step.words) if word.rpartition("/")[2] == step.program.rpartition("/")[2]
    ]
    if places:
        instead = written[: places[-1] + 1]
    else:
        instead = (
            written[: -len(arguments)] if arguments and retry.step.call[-len(arguments) :] == arguments else written[:1]
        )
    if instead == step.written[: len(instead)] or (step.only_looks and not failure.not_installed):
        return None
    if failure.not_installed:
        return Way(f"{_code(step.program)} is not found on the PATH here; use {_code(*instead)}.", retry)
    name = _name(failure, retry.step)
    sentence = f"{_code(*name)} fails here{_why(failure)}; use {_code(*instead, *name[1:])}."
    return Way(sentence, retry, guess=not failure.culprits)


def _other_tool(failure: Failure) -> Way | None:
    """The program or its subcommand does not exist, and the agent went straight on with another."""
    step, own = failure.step, {step.program for step in steps_of(failure.turn)}
    if failure.retry or step.program == "cd" or not set(failure.culprits) & set(step.head):
        return None
    arguments = [word for word in step.call[1:] if not word.startswith("-") and len(word) > 1]
    for turn in takewhile(lambda turn: turn in failure.working and not is_edit(turn), failure.following[:3]):
        if not is_shell(turn) and not step.only_looks:
            continue
        for other in steps_of(turn):
            if failure.not_installed and other.program not in own and any(word in other.text for word in arguments):
                tool = _code(other.program) if is_shell(turn) else f"the {other.program} tool"
                sentence = f"{_code(step.program)} is not found on the PATH here; use {tool} instead."
                return Way(sentence, Worked(turn, other), guess=True)
            if step.program not in failure.culprits and is_shell(turn) and not other.only_looks:
                sentence = f"{_code(*step.head)} fails here{_why(failure)}; use {_code(*other.head)}."
                return (
                    Way(sentence, Worked(turn, other), guess=True) if _why(failure) and other.program != "cd" else None
                )
    return None


def _new_flag(failure: Failure, worked: Step) -> list[str]:
    """The one flag that was added, with its value; nothing if there were several."""
    own = [*takewhile("--".__ne__, worked.words)]
    new = [flag for flag in worked.flags if flag in own and flag not in failure.step.words]
    if len(new) != 1 or _SAYS_MORE.fullmatch(new[0]):
        return []
    after = own[own.index(new[0]) + 1 :][:1]
    old = set(failure.step.words) - set(failure.culprits)
    return new + [word for word in after if not word.startswith("-") and word not in old and "=" not in new[0]]


def _other_flags(failure: Failure) -> Way | None:
    step, retry = failure.step, failure.retry
    if retry is None or retry.step.program != step.program:
        return None
    name, new = _name(failure, retry.step), _new_flag(failure, retry.step)
    dropped = [flag for flag in step.flags if flag.partition("=")[0] not in retry.step.parts]
    # An error may speak of `--lib` as "library".
    blamed = [
        flag for flag in dropped if flag in failure.culprits or (flag.startswith("--") and flag[2:] in failure.error)
    ]
    if not blamed and set(failure.culprits) - set(retry.step.parts):
        return None
    if not (_why(failure) or set(blamed) & set(failure.culprits)):
        return None
    if len(blamed or dropped) == 1:
        flag = (blamed or dropped)[0]
        instead = f"use {_code(*name, *new)}" if new else f"leave out {_code(flag)}"
        return Way(f"{_code(*name, flag)} fails here{_why(failure)}; {instead}.", retry, guess=not blamed)
    if new and set(step.words) <= set(retry.step.words):
        return Way(f"{_code(*name)} fails here{_why(failure)} without {_code(*new)}.", retry, guess=True)
    return None


def _other_argument(failure: Failure, working: Sequence[Step]) -> Way | None:
    """The error names an argument, and the retry does without it."""
    step, retry = failure.step, failure.retry
    refused = [part for part in failure.culprits if retry and part not in retry.step.parts and part[0] != "-"]
    if retry is None or retry.step.program != step.program:
        return None
    name, why = _name(failure, retry.step), _why(failure)
    if TOO_MANY.search(failure.error):
        given = [word for word in retry.step.call[len(name) :] if not word.startswith("-")]
        one = len(given) == 1 and len(step.call) > len(name) + 1
        return (
            Way(f"{_code(*name)} takes only one argument besides its flags{why}; pass just one.", retry)
            if one
            else None
        )
    if len(refused) != 1:
        return None
    part = refused[0]
    if NO_SUCH_PATH.search(failure.error):
        # A missing file was a guess, and a missing folder is the layout, unless the shell was somewhere else.
        elsewhere = any(s.program == "cd" or any(w.partition("/")[0] == part for w in s.words) for s in working)
        sentence = (
            f"There is no {_code(part + '/')} directory at the top of this project; leave it out of {_code(name[0])}."
        )
        return Way(sentence, retry) if part.isidentifier() and not elsewhere else None
    if len(step.words) == len(retry.step.words) and part in step.words:
        changed = [new for old, new in zip(step.words, retry.step.words, strict=True) if old != new]
        if len(changed) == 1 and why:
            return Way(f"{_code(*name, part)} fails here{why}; use {_code(*name, *changed)}.", retry, guess=True)
    place = next(i for i, word in enumerate(step.words) if part in re.split("[,=]", word) or part == word)
    flag = step.words[place - 1]
    if flag in step.flags and flag in retry.step.flags and why:
        return Way(f"{_code(*name, flag)} does not accept {_code(part)}{why}; leave it out.", retry)
    return None


def _step_before(failure: Failure) -> Way | None:
    """The same step worked once one other had been run."""
    retry = failure.retry
    if retry is None or retry.step.words != failure.step.words or not COMPLAINT.search(failure.error):
        return None
    tried = {step.words for step in steps_of(failure.turn)}
    ran = [Worked(turn, step) for turn in failure.between if is_shell(turn) for step in steps_of(turn)]
    ran += [Worked(retry.turn, step) for step in takewhile(retry.step.__ne__, steps_of(retry.turn))]
    new = [each for each in ran if each.step.words not in tried and not each.step.only_looks]
    if len(new) != 1 or new[0].turn not in failure.working or any(map(is_edit, failure.between)):
        return None
    name, first = _code(*failure.step.head, *failure.step.flags[:1]), new[0].step
    why = _why(failure)
    if first.head == failure.step.head:
        # The check was asked to mend what it had found.
        return None
    if first.program == "cd" and _OF_ONE_SESSION.search(first.text):
        sentence = f"The shell stays where an earlier `cd` left it, so {name} fails on relative paths{why}; "
        return Way(sentence + "go back first, or use absolute paths.", new[0], guess=True)
    return Way(f"When {name} fails here{why}, run {_code(first.text)} first.", new[0], guess=True)


def _is_safe(way: Way, failure: Failure, turns: Sequence[Turn]) -> bool:
    if len(way.sentence) > LONGEST_LESSON or _OF_ONE_SESSION.search(way.sentence):
        return False
    if way.worked is None:
        return True
    turn, step = way.worked
    return not (
        danger(step.text, failure.step.text)
        or dictated(step, failure, takewhile(turn.__ne__, turns), words(way.sentence))
    )


def lessons_in(unread: UnreadSession) -> list[Entry]:
    """A sighting of each trap that the session got round. They are grounded already."""
    found = [failure for failure in failures(unread.turns) if is_shell(failure.turn) and failure.may_be_a_trap]
    failed = {failure.turn.key for failure in found}
    working = [
        step for turn in unread.turns if found and turn.key not in failed and is_shell(turn) for step in steps_of(turn)
    ]
    lessons: dict[str, Entry] = {}
    for failure in found:
        way = (
            _shell_syntax(failure)
            or _other_program(failure)
            or _other_tool(failure)
            or _other_flags(failure)
            or _other_argument(failure, working)
            or _step_before(failure)
        )
        trap = failure.trap(way.sentence) if way else ""
        if way and trap not in lessons and _is_safe(way, failure, unread.session.turns):
            shown = [(failure.turn, failure.step), *filter(None, [way.worked])]
            aliases = (trap, make_id(trap, way.sentence)) if way.guess else (trap,)
            lessons[trap] = replace(raw_lesson(way.sentence, unread, shown, failure), state="sighted", aliases=aliases)
    return list(lessons.values())
