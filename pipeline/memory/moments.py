"""Reads a moment as a person or a model writes it, and gives an entry the ones that are proposed for it."""

import re
import shutil
from collections.abc import Callable, Iterable

from pipeline.errors import UsageError
from pipeline.memory.entry import Entry, Moment
from pipeline.memory.prescriptions import prescribed
from pipeline.text.clean import one_line
from pipeline.text.redact import redact
from pipeline.text.shell import is_run_of, simple_commands
from pipeline.text.words import sentences

KINDS = ("after", "before", "never", "finishing")
_FORMS = "Write `after X`, `before X`, `never X` or `finishing`, where X is a command or `editing GLOB`."
_LONGEST, _MOST_PROPOSED = 200, 3
_FORBIDDEN = re.compile(
    r"\b(?:never|don['’]?t|do not)(?: ever)? (?:(run|use) )?(`[^`]+`(?:(?:,|,? n?or) `[^`]+`)*)"
    r"(?: here| again| yourself| directly| (?:in|on) this \w+)* ?(?:[-–—.,;:!(]|$)",
    re.I,
)
_CONDITION = re.compile(r"\b(?:after|before|except|if|unless|until|when|while|without)\b", re.I)
_PROGRAM = re.compile(r"[a-z./][\w./-]*(?: |$)")


def _unquoted(text: str) -> str:
    return whole[2] if (whole := re.fullmatch(r"""(["'])([^"']+)\1""", text)) else text


def _editing(written: str) -> str:
    glob = _unquoted(written).removeprefix("./")
    if not glob or (" " in glob and written[0] not in "\"'"):
        raise UsageError("`editing` takes one pattern", "Put it in quotes, so that your shell leaves it alone.")
    if glob.startswith(("/", "~", "../")):
        raise UsageError(f"{glob} does not start at the project's root", "Write it like src/gen/*.")
    if "{" in glob:
        raise UsageError(f"{glob} has braces, which a pattern cannot have", "Give a moment for each choice.")
    return f'editing "{glob}"' if " " in glob else f"editing {glob}"


def parse(text: str) -> Moment:
    kind, _, target = (text := one_line(text.replace("`", ""))).partition(" ")
    if (kind := kind.lower().rstrip(":")) not in KINDS or (kind == "finishing") == bool(target):
        raise UsageError(f"“{text[:_LONGEST]}” is not a moment", _FORMS)
    if len(text) > _LONGEST or redact(text) != text:
        raise UsageError(f"A moment has at most {_LONGEST} characters, and no secret", "Give the first few words.")
    first, _, rest = (target := _unquoted(target).strip()).partition(" ")
    if first.lower() == "editing":
        target = _editing(rest)
    elif kind != "finishing" and [" ".join(written) for _, written, _ in simple_commands(target)] != [target]:
        raise UsageError(f"“{target}” is not one plain command", "Give its words, with no pipe, list or placeholder.")
    return Moment(f"{kind} {target}".strip())


def target_of(moment: Moment) -> tuple[str, ...]:
    """A command's words, or `editing` and a pattern. `finishing` has none."""
    target = moment.text.partition(" ")[2]
    if target.startswith("editing "):
        return "editing", _unquoted(target.removeprefix("editing "))
    return simple_commands(target)[0][2] if target else ()


def own_commands(entry: Entry) -> list[tuple[str, ...]]:
    """Those that it asks for, less any that a call runs just by meeting one of its moments."""
    targets = list(filter(None, map(target_of, entry.moments)))
    asked = [command for command, _ in prescribed(entry.text)] if entry.moments else []
    return [command for command in asked if not any(is_run_of(target, command) for target in targets)]


def prohibitions(text: str) -> tuple[str, ...]:
    """`never` for each command that a sentence forbids outright. A lone word may be any name in code."""
    found = (
        (verb, command)
        for sentence in sentences(text)
        if not _CONDITION.search(re.sub("`[^`]*`", "", sentence))
        for verb, listed in _FORBIDDEN.findall(sentence)
        for command in listed.split("`")[1::2]
    )
    plain = (c for verb, c in found if _PROGRAM.match(c) and (verb.lower() == "run" or " " in c or shutil.which(c)))
    return tuple(f"never {command}" for command in plain)


def proposing(entry: Entry, texts: Iterable[str], refused: Callable[[str], None] = lambda why: None) -> Entry:
    """Only a reminder is in force at once. Nothing is added to moments that the owner has chosen."""
    for text in () if entry.moments_chosen else texts:
        try:
            moment = parse(text).waiting("proposed")
        except UsageError as error:
            refused(f"when= is refused for {entry.id}: {str(error).removesuffix('.')}")
            continue
        if len(entry.moments) < _MOST_PROPOSED and all(known.text != moment.text for known in entry.moments):
            entry = entry.with_moments([moment])
    return entry
