"""Reduces a session to what Phase 1 sees: all typed text, the answers, and commands with their outcomes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pipeline.text.clean import visible
from pipeline.text.redact import ends_are_clean, redact
from pipeline.text.tokens import count_tokens
from pipeline.transcripts.session import Turn

# Characters kept of each kind of text.
ANSWER, NARRATION, PASTED, COMMAND, ERROR, OUTPUT = 1200, 160, 600, 160, 240, 80
TYPED_WHOLE, TYPED_MOST = 4000, 1_000_000
LEAD_IN = 600

_SHELL = re.compile(r"bash|shell|exec|terminal|command", re.I)
_ERROR = re.compile(r"\A\W*(?:tool_use_error|error|fatal|traceback|exit code [1-9])", re.I)
_WORDY = re.compile(r"[^\W\d_]|[ ,'’，。]")


@dataclass(frozen=True, slots=True)
class Chunk:
    """One Phase 1 request's worth of a session."""

    header: str
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        return "\n".join((self.header, *self.lines))


def shorten(text: str, most: int) -> str:
    if len(text) <= most + 20:
        return text
    return f"{text[: most * 2 // 3]} […] {text[-(most // 3) :]}"


def _clean(text: str, most: int) -> str:
    text = visible(text)
    if len(text) > 2 * most + 40 and ends_are_clean(stripped := text.strip(), most * 2 // 3 + 20):
        return shorten(stripped, most)
    # Secrets go before the cut, which could otherwise leave half of one that no pattern knows.
    return shorten(redact(text).strip(), most)


def _is_prose(line: str) -> bool:
    return not line.startswith(("  ", "\t")) and len(_WORDY.findall(line[:400])) >= 0.8 * len(line[:400])


def _without_bulk(text: str) -> str:
    """Keep every line of prose in a long message, and shorten the logs and code between them."""
    if len(text) <= TYPED_WHOLE:
        return text
    seen: set[str] = set()

    def is_new_prose(line: str) -> bool:
        shape = re.sub(r"\d+", "", line)
        new = shape not in seen
        seen.add(shape)
        return new and _is_prose(line)

    runs = ((prose, "\n".join(run)) for prose, run in groupby(filter(str.strip, text.split("\n")), is_new_prose))
    return "\n".join(run if prose else shorten(run, PASTED) for prose, run in runs)


def _typed(text: str) -> str:
    text = redact(visible(text)).strip()
    if len(text) > TYPED_MOST:
        # A paste this large may have no line breaks, and is still mostly repeats.
        text = text.replace(". ", ".\n")
    return shorten(_without_bulk(text), TYPED_MOST)


def _tool_turn(turn: Turn) -> Turn | None:
    failed = turn.failed or bool(turn.exit_code) or bool(_ERROR.match(turn.text))
    shell = turn.exit_code is not None or bool(turn.command and _SHELL.search(turn.tool or "shell"))
    if not (failed or shell):
        return None
    command = " ".join(_clean(turn.command or turn.tool or "", COMMAND).split())
    outcome = f" (exit {turn.exit_code})" if turn.exit_code is not None else " (failed)" if failed else ""
    output = " ".join(_clean(turn.text, ERROR if failed else OUTPUT).split())
    return replace(turn, text=f"$ {command}{outcome}\n{output}".strip(), command=command)


def _exchanges(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    exchange: list[Turn] = []
    for turn in turns:
        if turn.speaker == "user" and exchange:
            yield exchange
            exchange = []
        exchange.append(turn)
    yield exchange


def _middle_dropped(work: list[int], keep: int) -> set[int]:
    return set(work[keep:-keep])


def digest_turns(turns: Sequence[Turn]) -> list[Turn]:
    """The turns without secrets, file contents and the middle of long stretches of routine work."""
    kept = []
    for exchange in _exchanges(turns):
        replies = [i for i, turn in enumerate(exchange) if turn.speaker == "assistant"]
        tools = [i for i, turn in enumerate(exchange) if turn.speaker == "tool"]
        failures = [i for i in tools if exchange[i].failed or exchange[i].exit_code]
        commands = [i for i in tools if exchange[i].exit_code == 0 or _SHELL.search(exchange[i].tool or "")]
        dropped = _middle_dropped(replies, 6) | (_middle_dropped(tools, 6) & _middle_dropped(commands, 8))
        dropped = dropped - set(failures) | _middle_dropped(failures, 10)
        for i, turn in enumerate(exchange):
            if i in dropped:
                continue
            if turn.speaker == "tool":
                short = _tool_turn(turn)
            elif turn.speaker == "user":
                short = replace(turn, text=_typed(turn.text))
            else:
                most = PASTED if turn.speaker == "pasted" else ANSWER if i == replies[-1] else NARRATION
                short = replace(turn, text=_clean(turn.text, most))
            if short and short.text:
                kept.append(short)
    return kept


def _line(label: str, text: str) -> str:
    # Only a real turn starts at the margin, so no text can pass itself off as another speaker.
    return f"[{label}] " + text.replace("\n", "\n ")


def _pieces(label: str, text: str, room: int) -> Iterator[tuple[str, int]]:
    line = _line(label, text)
    size = count_tokens(line) + 1
    if size <= room or len(text) < 100:
        yield line, size
        return
    # The halves overlap, so that a sentence on the cut is whole in one of them.
    middle, overlap = len(text) // 2, min(200, len(text) // 8)
    yield from _pieces(label, text[: middle + overlap], room)
    yield from _pieces(label, text[middle - overlap :], room)


def chunks(earlier: Sequence[Turn], turns: Sequence[Turn], project: str, room: int) -> list[Chunk]:
    """The digest of `turns` in pieces of at most `room` tokens, each with a little of what came before it."""
    header = f"Project folder: {project}"
    lead_room = min(LEAD_IN, room // 8)
    lead = [_line(f"earlier {t.speaker}", shorten(t.text, lead_room // 2)) for t in digest_turns(earlier[-2:])]
    found: list[Chunk] = []
    lines: list[str] = []
    used, day = 0, ""
    for turn in digest_turns(turns):
        for line, size in _pieces(turn.speaker, turn.text, room // 2):
            if lines and used + size > room:
                found.append(Chunk(header, tuple(lines)))
                lead, lines = [_line("earlier", lines[-1][-lead_room // 2 :])], []
            if not lines:
                lines, used, day = list(lead), count_tokens("\n".join([header, *lead])) + 30, ""
            if day != (today := f"Date: {turn.at:%A %Y-%m-%d}"):
                day, used = today, used + 12
                lines.append(today)
            lines.append(line)
            used += size
    return [*found, Chunk(header, tuple(lines))] if lines else found
