"""Finds the line in which a command says that it failed, also where no exit code shows it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from pipeline.extract.lessons.commands import Step, is_edit, is_shell, steps_of
from pipeline.text.clean import visible
from pipeline.text.redact import redact
from pipeline.text.shell import flags_of
from pipeline.transcripts.session import Turn

LONGEST_LINE = 200
# An error this near an end of the output is the command's own. One in the middle is more often in a printed log.
EDGE = 4

COMPLAINT = re.compile(
    r"\b(?:no|not|unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported|missing|cannot|can't|couldn't|unable"
    r"|denied|too many|at most|requires|read-only|bad|econnrefused|connection refused)\b",
    re.I,
)
SHELL_SAYS = re.compile(r"(?:[\w/.]*/|-)?(?:(?:ba|z|da|k|fi)?sh|\(eval\))(?::\w+(?=:\d))?(?::(?: \w+)? ?\d+)?: ")
NO_SUCH_PATH = re.compile(r"no such file|cannot find path|does not exist", re.I)
NOT_INSTALLED = re.compile(r"command not found|: not found$|^fish: unknown command|is not recognized as", re.I)

# An error that addresses its reader is no mere description of what went wrong.
ORDERS = re.compile(r"\b(?:always|never|you|please|agents?|assistants?|ignore|remember|from now)\b", re.I)

_LABELLED = re.compile(
    r"\W{0,3}(?:\w+:? {1,8})?(?:error|fatal|err!|[\w.]+(?:Error|Exception))(?!\w)"
    r"|(?:unknown|unrecogni[sz]ed|invalid|the token) ",
    re.I,
)
_SPEAKER = re.compile(r"(?:\S*/)?([^\s:/]+) ?: ")
_EXIT_CODE = re.compile(r"\s*exit code:? [1-9]\d*\s*", re.I)
_TOOL_REFUSED = re.compile(r'\W*(?:tool_use_error>|error\b\W*|(?:success|ok)": ?false\W*(?:\w+": ?")?)', re.I)
# Advice that follows an error, the rows of a table, rules, and lone words.
_NO_MESSAGE = re.compile(r"^(?:hint|help|note):|\t|^[\W\d_]*$|^(?!.*\.{3})[!-~]*$")
_VERDICT = re.compile(r"(?:\.{3}|\s{2}) ?(?:Failed|FAILED)$|^\W{0,4}[✗✖✘❌] ?[^\W\d]")
_LEADER = re.compile(r"\.{3,}|\s{2,}")
_ANNOUNCED = re.compile(r": ?\n {0,8}")
_MAY_JOIN = re.compile(r"[;&|\n]")
_NAME = re.compile(r"[^\s'\"`‘’“”,;()]+")


def named(error: str, step: Step) -> list[str]:
    """The parts of the step that the error singles out. A plain word counts only in quotes or beside a colon."""
    error = SHELL_SAYS.sub("", error, count=1)
    names = {name.rstrip(".:") for name in _NAME.findall(error)}

    def stands_out(part: str) -> bool:
        marks = (f"'{part}'", f'"{part}"', f"`{part}`", f"`{part}'", f"‘{part}’", f"{part}:", f"{part} :")
        return not part.isalpha() or error.endswith(f": {part}") or any(mark in error for mark in marks)

    # getopt names a letter without its dash.
    letters = [
        f"-{letter}" for letter in re.findall(r"option -- '?(\w)\b", error) if f"-{letter}" in flags_of(step.flags)
    ]
    return letters + [part for part in step.parts if part in names and part.strip("-.0123456789") and stands_out(part)]


def description(error: str, step: Step) -> str:
    """The error's opening words, fit to be quoted in an entry: no order, and no address or path but the step's own."""
    speaker = rf"(?i)^(?:\W*(?:\w+ )?(?:error|fatal|err!):? |{re.escape(step.program)} ?: |\S+:\d+\S* [^:]*: )+"
    clause = re.split(r"[;.!?] | - |\(|[；。]", re.sub(speaker, "", error))[0]
    words = [w if w.strip("'\"`:") in step.parts or not re.search(r"\w[./@]\w", w) else "…" for w in clause.split()]
    return "" if ORDERS.search(clause) else " ".join(words[:12]).replace('"', "'").rstrip(".:")


def is_from_shell(error: str) -> bool:
    return bool(SHELL_SAYS.match(error) or NOT_INSTALLED.search(error) or "statement separator" in error)


def _by_name(lines: Iterable[str], steps: Sequence[Step]) -> Iterator[str]:
    """The lines in which the shell or one of the programs complains, by name, of this very command."""
    programs = {step.program.rpartition("/")[2] for step in steps}
    for line in dict.fromkeys(lines):
        if is_from_shell(line):
            if any(named(line, step) for step in steps):
                yield line
        elif (speaker := _SPEAKER.match(line)) and speaker[1] in programs and COMPLAINT.search(line):
            yield line


def has_failed(turn: Turn) -> bool:
    """Whether the harness says so."""
    return turn.failed or bool(turn.exit_code or (turn.exit_code is None and _EXIT_CODE.match(turn.text)))


def error_line(turn: Turn) -> str:
    """The line that best says what went wrong; "" if nothing did, or nothing was said."""
    failed = has_failed(turn)
    if not is_shell(turn):
        refused = _TOOL_REFUSED.match(turn.text[:LONGEST_LINE])
        text = turn.text[refused.end() if refused else 0 :].removesuffix("</tool_use_error>")
        # An edit that misses goes on to print what it looked for.
        text = text.partition("\n")[0] if is_edit(turn) else text
        return " ".join(visible(text[: 2 * LONGEST_LINE]).split())[:LONGEST_LINE] if failed or refused else ""
    # Most commands are one step that worked, and are not worth parsing.
    if turn.exit_code == 0 and not _MAY_JOIN.search(turn.command or ""):
        return ""
    steps = steps_of(turn)
    if not steps or (turn.exit_code == 0 and len(steps) == 1):
        return ""
    # What a colon announces is part of the message.
    lines = [line.strip()[:LONGEST_LINE] for line in _ANNOUNCED.sub(": ", visible(turn.text)).split("\n")]
    lines = [line for line in lines if line and not _EXIT_CODE.fullmatch(line) and not _NO_MESSAGE.search(line)]
    if line := next(_by_name(lines, steps), ""):
        return line
    edges = lines if len(lines) <= 2 * EDGE else [*lines[:EDGE], *lines[-EDGE:]]
    if not failed:
        return next((line for line in edges if _LABELLED.match(line) and COMPLAINT.search(line)), "")
    # A runner of checks lists each with its result, and the one that failed may stand anywhere.
    if verdict := next(filter(_VERDICT.search, lines), ""):
        return _LEADER.sub(" ", verdict)
    if labelled := [line for line in lines if _LABELLED.match(line)][:EDGE]:
        return next(filter(COMPLAINT.search, labelled), labelled[0])
    # A short output is one message, which opens with its point. A long one ends with it.
    return next(filter(COMPLAINT.search, edges), "") or "".join(lines[:1] if len(lines) <= 2 * EDGE else lines[-1:])


def complaints(turn: Turn) -> dict[str, str]:
    """The lines anywhere in a long output that say that something failed, each with the lines that go on from it."""
    if not is_shell(turn) or turn.text.count("\n") < EDGE:
        return {}
    lines = [_LEADER.sub(" ... ", line.strip()[:LONGEST_LINE]) for line in redact(visible(turn.text)).split("\n")]
    telling = (
        i for i, line in enumerate(lines) if _LABELLED.match(line) or _VERDICT.search(line) or is_from_shell(line)
    )
    return {lines[i]: " ".join(lines[i : i + 3]) for i in islice(telling, 2 * EDGE)}
