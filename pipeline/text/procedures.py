"""Reads and writes a procedure: a title line, and below it one numbered step a line."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from pipeline.text.clean import fold
from pipeline.text.terms import negative, terms

LONGEST = 2000
STEP = re.compile(r"\s*(?:(?:\(?\d{1,3}[.)]|step \d{1,2}[.:])\s+|\d{1,2}[、．])", re.I)

_INLINE_STEP = re.compile(r"(?<!\S)\(?(\d{1,2})[.)] ")
_COMMENT = re.compile(r"(?ms)^ *\t*<!--.{0,2000}?-->")
_FENCES = ("```", "~~~")
# What is listed under such a title is a set of rules, of which none may be out of sight.
_FORBIDS = re.compile(r"\W*(?:never|don't|do not|avoid)\b")

_CUSTOM = re.compile(
    r"\bhow (?:we|i) (?!want|would|will|can|could|should|think|see|got|did|need|\w+ed\b)\w"
    r"|\w (?:procedure|checklist|runbook|routine)(?: is\b.*)?:$|\bour [\w -]+ (?:process|workflow|steps)\b"
)
_PURPOSE = re.compile(r"(?:^|[,:] |\b(?:how|steps|procedure|process) )(?:to|for) \w|\w (?:process|workflow|steps)\b")
_OCCASION = re.compile(r"\b(?:when(?:ever)?|before|after|every|each)\b")
_ROUTINE = re.compile(r"\b(?:releas|deploy|publish|ship|hotfix|roll(?:ing)? ?back|rotat|onboard|back(?:ing)? ?up)")
_LASTING = re.compile(r"\b(?:remember|always|from now on|going forward|future|whenever|(?:every|each) time)\b")
_OF_ONE_TASK = re.compile(
    r"\b(?:this (?!is\b|repo|project|order)\w|today|for now|plan|repro|(?:the|that) (?:fix|bug|change)|rules\b)|\d\.\d"
)
_FRAME = re.compile(
    r"^\W*(?:(?:please|remember|from now on|going forward|future reference|here'?s?|this|is|are|how|we|i|to|the|our"
    r"|my|steps|for)\W+)*"
    r"|(?:,? (?:always )?(?:do|follow) (?:this|these|the following)(?: steps)?"
    r"| (?:procedure|process|steps|is|are|as follows))*:$"
)

_STEP_CHANGE = re.compile(
    r"(?:\b(?:in|for) (?P<topic>[^,:`]{1,60})[,:] )?(?:\b(?P<order>change|replace) )?\bstep (?P<number>\d{1,2})"
    r"(?: (?:of|in|for) (?P<job>[^,:`]{1,60}?))? "
    r"(?:(?P<news>is now|should now be|becomes|has changed to)|(?(order)(?:to|with)|(?!)))"
    r"(?P<mark> ?[:,—–-]| to)? (?P<step>\S.*)",
    re.I,
)
# With no colon before it, a step is known by its command, or by a verb with an object.
_INSTRUCTION = re.compile(r"[^`]*`|\w+ (?:the|an?|all|your|our) |(?:run|use) ", re.I)
_STATUS = re.compile(r"(?:\w{3,}ing|\w+[^e]ed|done|complete|broken|ready|green|red|in|on|at|not|the|an?)\b", re.I)


class Procedure(NamedTuple):
    title: str
    steps: tuple[str, ...]

    @property
    def text(self) -> str:
        title = self.title if self.title.endswith((":", "：")) else f"{self.title.rstrip('.。')}:"
        return "\n".join([title, *(f"{number}. {step}" for number, step in enumerate(self.steps, 1))])


def has_steps(text: str) -> bool:
    """Of an entry's text, which is otherwise one line."""
    return "\n" in text


def indent(line: str) -> int:
    return len(spaced := line.expandtabs(4)) - len(spaced.lstrip())


def procedure_in(text: str) -> Procedure | None:
    """The whole text as one, perhaps without a title. Code, a nested list or a remark joins the step above it."""
    parts: list[list[str]] = [[]]
    depth, fenced = 0, False
    for line in _COMMENT.sub("", text).split("\n") if has_steps(text) else ():
        number = STEP.match(line)
        if line.lstrip().startswith(_FENCES) and line.count("```") < 2:
            fenced = not fenced
        elif fenced:
            parts[-1] += [f"`{line.strip()}`"] * bool(line.strip())
        elif number and (len(parts) == 1 or indent(line) < depth + 3):
            parts.append([line[number.end() :]])
            depth = indent(line)
        else:
            parts[-1].append(f"- {line[number.end() :]}" if number else line)
    title, *steps = (" ".join(" ".join(part).split()) for part in parts)
    return Procedure(title, tuple(filter(None, steps))) if any(steps) and not _FORBIDS.match(fold(title)) else None


def _unfolded(line: str) -> list[str]:
    """Steps that were typed on one line, each on its own."""
    starts: list[int] = []
    for number in _INLINE_STEP.finditer(line):
        starts += [number.start()] * (int(number[1]) == len(starts) + 1)
    return [line[a:b].strip(" ,;") for a, b in pairwise([0, *starts, len(line)])] if starts[1:] else [line]


def lists_in(message: str) -> Iterator[Procedure]:
    """Each list of two steps or more, with the line above it as its title."""
    lines = [part for line in message.split("\n") for part in _unfolded(line) if part.strip()]
    numbers = {i: int(re.sub(r"\D", "", step[0])) for i, line in enumerate(lines) if (step := STEP.match(line))}
    runs: list[list[int]] = []
    for place, number in numbers.items():
        if runs and indent(lines[place]) >= indent(lines[runs[-1][0]]) + 3:
            continue
        if runs and (number > 1 or place == runs[-1][-1] + 1):
            runs[-1].append(place)
        elif number <= 1:
            runs.append([place])
    for first, *_, last in (run for run in runs if run[1:]):
        end, fenced = last + 1, False
        while end < len(lines):
            fence = lines[end].lstrip().startswith(_FENCES)
            if not (fence or fenced or indent(lines[end]) > indent(lines[last])):
                break
            end, fenced = end + 1, fenced != fence
        yield from filter(None, [procedure_in("\n".join(lines[max(first - 1, 0) : end]))])


def names_a_job(title: str, before: str = "") -> bool:
    """Whether a title plainly gives the way to do a job that recurs. `before` is what was said just before it."""
    said = fold(title)
    routine, lasting = _ROUTINE.search(said), _LASTING.search(fold(f"{before} {title}"))
    # Under "Whenever you write a test:" there are more often rules than steps.
    on_occasion = _OCCASION.search(said) and (routine or (lasting and re.search(r"\b(?:steps|order)\b", said)))
    recurs = _CUSTOM.search(said) or (_PURPOSE.search(said) and (routine or lasting)) or on_occasion
    return bool(recurs) and not _OF_ONE_TASK.search(said) and not said.rstrip(":").endswith("?")


def with_steps(text: str) -> str:
    """A job's steps that were typed on one line, each on its own. Any other text is left as it is."""
    found = None if has_steps(text) else procedure_in("\n".join(_unfolded(text)))
    return found.text if found and names_a_job(found.title) else text


def job_of(text: str) -> str:
    """A procedure's title, without the words that only introduce it: "cut a release"."""
    return _FRAME.sub("", fold(text.partition("\n")[0])).strip(" ,:")


def is_same_job(one: str, other: str) -> bool:
    """Whether two procedures have one subject and much the same commands. No job is done twice quite alike."""
    ours, theirs = (
        {tuple(command.split()[:2]) for code in text.split("`")[1::2] for command in code.split("&&") if " " in code}
        for text in (one, other)
    )
    one_subject = terms(job_of(one)) & terms(other) and terms(job_of(other)) & terms(one)
    return bool(one_subject) and len(ours & theirs) >= max(2, min(len(ours), len(theirs)) / 2)


class StepChange(NamedTuple):
    number: int
    step: str
    job: str
    """What the sentence calls the procedure, or ""."""


def step_change(sentence: str) -> StepChange | None:
    """What a sentence such as "Step 3 of the release is now X" says. "Step 3 is now failing" changes nothing."""
    found = None if has_steps(sentence) or sentence.endswith("?") else _STEP_CHANGE.search(sentence)
    if not found or negative(sentence[: found.start("step")]) or not (found["news"] or found["job"]):
        return None
    step = re.sub(r'^["“](.*)["”](\.?)$', r"\1\2", found["step"])
    instructs = (found["mark"] or step != found["step"] or _INSTRUCTION.match(step)) and not _STATUS.match(step)
    return StepChange(int(found["number"]), step, found["job"] or found["topic"] or "") if instructs else None


def meant_by(change: StepChange, texts: Iterable[str]) -> list[str]:
    """The procedures that fit it best: by the name that it gives, and then by the words of that step."""
    named, fits = terms(change.job) - terms("procedure process checklist routine steps"), {}
    for text in texts:
        title, *steps = text.split("\n")
        if 0 < change.number <= len(steps) and (not named or named & terms(title)):
            fits[text] = len(named & terms(title)), len(terms(change.step) & terms(steps[change.number - 1]))
    return [text for text in fits if fits[text] == max(fits.values())]


def amended(text: str, change: StepChange) -> str:
    lines = text.split("\n")
    lines[change.number] = f"{change.number}. {change.step}"
    return "\n".join(lines)
