"""Reads a moment as a person or a model writes it, and gives an entry the ones that are proposed for it."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pipeline.errors import UsageError
from pipeline.memory.entry import Entry, Moment
from pipeline.text.clean import one_line
from pipeline.text.redact import redact
from pipeline.text.shell import simple_commands

KINDS = ("after", "before", "never", "finishing")
_FORMS = "Write `after X`, `before X`, `never X` or `finishing`, where X is a command or `editing GLOB`."
_LONGEST, _MOST_PROPOSED = 200, 3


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


def proposing(entry: Entry, texts: Iterable[str]) -> Entry:
    """Only a reminder is in force at once. Nothing is added to moments that the owner has chosen."""
    for text in texts:
        with suppress(UsageError):
            moment, known = parse(text), [known.text for known in entry.moments]
            if not entry.moments_chosen and moment.text not in known and len(known) < _MOST_PROPOSED:
                entry = entry.with_moments([Moment(moment.text, "proposed" if moment.binds else "")])
    return entry
