"""Reduces a session to what Phase 1 sees: all typed text, what it answers, and failures with their ways round."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice, takewhile

from pipeline.extract.lessons.commands import Step, is_edit, is_shell, steps_of
from pipeline.extract.lessons.errors import has_failed
from pipeline.extract.lessons.failures import Failure, failures
from pipeline.text.clean import visible
from pipeline.text.redact import ends_are_clean, redact
from pipeline.text.tokens import count_tokens
from pipeline.transcripts.session import Turn

# Characters kept of each kind of text. A reply as short as "go with 3" means nothing without the proposal.
PROPOSAL, ANSWER, LAST_WORD, PASTED, COMMAND, ERROR, OUTPUT = 700, 300, 160, 400, 120, 160, 80
SHORT_REPLY, OPTION = 100, 100
TYPED_WHOLE, TYPED_MOST = 4000, 1_000_000
LEAD_IN = 1600
# Commands kept from before each typed turn, which may be correcting them, and from after each failure.
LAST_COMMANDS, AFTER_FAILURE = 2, 2
MOST_FAILURES = 12

_WORDY = re.compile(r"[^\W\d_]|[ ,'’，。]")
_OPTION = re.compile(r"\W{0,6}(?:\w{2,12} ?)??(\d{1,2}|[A-Z]|[a-z](?=\)))(?:[.):|、：]| [|–—(-]|\*\*)(?!\d)")
_BREAK = re.compile(r"(?<=[^\d\s][.!?:;]) |(?<=[。！？；])| (?=\(?\d\) )")
_PARENTS = re.compile(r"(?<=^cd )\S{20,}/(?=\S)")
_LABEL = re.compile(r"(?<![A-Za-z0-9.])(?:\d{1,2}|[A-Za-z])(?![A-Za-z0-9'])")


@dataclass(frozen=True, slots=True)
class Chunk:
    """One Phase 1 request's worth of a session."""

    header: str
    lines: tuple[str, ...]
    hints: tuple[tuple[int, str], ...] = ()
    """What has come up in other sessions, each after the line with this number. It changes as sessions are read."""

    @property
    def text(self) -> str:
        lines = list(self.lines)
        for number, hint in self.hints:
            lines[number] += f"\n{hint}"
        return "\n".join((self.header, *lines))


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


def _answered(text: str, reply: str) -> str:
    """What of the assistant's turn the reply may lean on: its end, the options that it names, and the other options."""
    room, text = PROPOSAL if len(reply) <= SHORT_REPLY else ANSWER, redact(visible(text)).strip()
    if len(text) <= room + OPTION:
        return text
    written = map(str.strip, text.split("\n"))
    # A long paragraph may hold several options, and ends with its question.
    pieces = (piece for line in written for piece in (_BREAK.split(line) if len(line) > ANSWER else [line]))
    lines = [line for line in pieces if any(map(str.isalnum, line))]
    if not lines:
        return shorten(text, room)
    chosen = {label.upper() for label in _LABEL.findall(reply[: 4 * SHORT_REPLY])}
    backwards = range(len(lines) - 1, -1, -1)
    options = {i: option[1].upper() for i in backwards if (option := _OPTION.match(lines[i]))}
    # An option's line is often only its heading. What the person picked is worth more than the usual room.
    picked = [i for i in options if options[i] in chosen][:3]
    explaining = [i + 1 for i in picked if i + 1 < len(lines) and i + 1 not in options]
    kept = {i: shorten(lines[i], ANSWER) for i in (*picked, *explaining)}
    for i, most in ((len(lines) - 1, ANSWER), (0, OPTION), *((i, OPTION) for i in (*options, *backwards))):
        if room > 0 and i not in kept:
            kept[i] = shorten(lines[i], most)
            room -= len(kept[i])
    return "\n".join(kept[i] if not i or i - 1 in kept else f"[…] {kept[i]}" for i in sorted(kept))


def shown_call(turn: Turn, command: str, output: str = "", failed: bool = False) -> str:
    outcome = " (failed)" if failed or has_failed(turn) else ""
    # A pipe or a `;` can leave a failed command with the code 0.
    if turn.exit_code or (turn.exit_code == 0 and not outcome):
        outcome = f" (exit {turn.exit_code})"
    return f"$ {' '.join(_clean(command, COMMAND).split())}{outcome}\n{' '.join(output.split())}".strip()


def _whole(turn: Turn) -> str:
    return (turn.command or "") if is_shell(turn) else f"{turn.tool} {turn.command or ''}"


def focus(turn: Turn, step: Step) -> str:
    """The whole command if it fits, else the step that matters, and the folder in which it ran."""
    whole = _whole(turn)
    if len(whole) <= COMMAND or step.text not in whole or redact(whole) != whole:
        return whole
    moves = [other.text for other in takewhile(step.__ne__, steps_of(turn)) if other.program == "cd"]
    return " && ".join([*(_PARENTS.sub("…/", move) for move in moves[-1:]), step.text])


def calls_round(failure: Failure) -> Iterator[tuple[Turn, str]]:
    """The retry that worked, and the calls before it that are likeliest to have helped or to have done the job."""
    retry, step = failure.retry, failure.step
    unchanged = retry and retry.step.words == step.words

    def shared(turn: Turn) -> int:
        return sum(len(word) for word in step.operands if word in (turn.command or ""))

    def acts(turn: Turn) -> bool:
        if not is_shell(failure.turn):
            return not is_shell(turn) and not is_edit(turn)
        looks = not is_shell(turn) or all(other.only_looks for other in steps_of(turn))
        return not looks or (not retry and turn is failure.following[0] and not is_edit(turn))

    if unchanged or not (retry and failure.culprits):
        calls = [turn for turn in failure.between if turn in failure.working and acts(turn)]
        for turn in (calls[::-1] if unchanged else sorted(calls, key=shared, reverse=True))[:AFTER_FAILURE]:
            yield turn, _whole(turn)
    if retry:
        yield retry.turn, focus(retry.turn, retry.step)


def _traps(failed: Iterable[Failure]) -> dict[int, str]:
    """The text, by the turn's identity, of each failure that may be a trap, once, and of what worked after it."""
    best: dict[str, Failure] = {}
    for failure in failed:
        if not failure.may_be_a_trap:
            continue
        trap = failure.trap(failure.error)
        if trap not in best or (failure.retry and not best[trap].retry):
            best[trap] = failure
            # No later failure can take the place of one that has a retry.
            if sum(bool(first.retry) for first in islice(best.values(), MOST_FAILURES)) == MOST_FAILURES:
                break
    shown: dict[int, str] = {}
    for failure in sorted(best.values(), key=lambda failure: not (failure.culprits or failure.retry))[:MOST_FAILURES]:
        shown |= {id(turn): shown_call(turn, command) for turn, command in calls_round(failure)}
        command = focus(failure.turn, failure.step)
        shown[id(failure.turn)] = shown_call(failure.turn, command, shorten(failure.error, ERROR), failed=True)
    return shown


def _exchanges(turns: Sequence[Turn]) -> Iterator[tuple[list[Turn], Turn | None]]:
    """What came before each typed turn, with that turn; and what came after the last."""
    work: list[Turn] = []
    for turn in turns:
        if turn.speaker == "user":
            yield work, turn
            work = []
        else:
            work.append(turn)
    yield work, None


def _context(work: Sequence[Turn], reply: Turn | None, traps: Container[int]) -> dict[int, str]:
    """The text, by the turn's identity, of what the person had before them when they replied."""
    shown = {id(turn): _clean(turn.text, PASTED) for turn in work if turn.speaker == "pasted"}
    latest = (turn for turn in reversed(work) if turn.speaker == "tool" and is_shell(turn) and steps_of(turn))
    commands = list(islice(latest, LAST_COMMANDS + 1))
    few = len(commands) <= LAST_COMMANDS
    for turn in commands[:LAST_COMMANDS] if reply or few else ():
        if id(turn) not in traps:
            shown[id(turn)] = shown_call(turn, _whole(turn), _clean(turn.text, OUTPUT) if few else "")
    answers = [turn for turn in work if turn.speaker == "assistant"]
    # A proposal is often followed by a line that only waits for the answer.
    for turn in answers[-2:] if reply and answers and len(answers[-1].text) < OPTION else answers[-1:]:
        shown[id(turn)] = _answered(turn.text, reply.text) if reply else _clean(turn.text, LAST_WORD)
    return shown


def digest_turns(turns: Sequence[Turn], failed: Iterable[Failure] | None = None) -> list[Turn]:
    """The turns without secrets, file contents, narration and routine work."""
    traps, kept = _traps(failures(turns) if failed is None else failed), []
    for work, reply in _exchanges(turns):
        context = _context(work, reply, traps)
        kept += [replace(turn, text=text) for turn in work if (text := traps.get(id(turn)) or context.get(id(turn)))]
        kept += [replace(reply, text=_typed(reply.text))] if reply else []
    return [turn for turn in kept if turn.text]


def turn_line(label: str, text: str) -> str:
    # Only a real turn starts at the margin, so no text can pass itself off as another speaker.
    return f"[{label}] " + text.replace("\n", "\n ")


def _pieces(label: str, text: str, room: int) -> Iterator[tuple[str, int]]:
    line = turn_line(label, text)
    size = count_tokens(line) + 1
    if size <= room or len(text) < 100:
        yield line, size
        return
    # The halves overlap, so that a sentence on the cut is whole in one of them.
    middle, overlap = len(text) // 2, min(200, len(text) // 8)
    yield from _pieces(label, text[: middle + overlap], room)
    yield from _pieces(label, text[middle - overlap :], room)


def chunks(
    earlier: Sequence[Turn], turns: Sequence[Turn], project: str, room: int, failed: Sequence[Failure] | None = None
) -> list[Chunk]:
    """The digest of `turns` in pieces of at most `room` tokens, each with a little of what came before it."""
    header = f"Project folder: {project}"
    lead_room = min(LEAD_IN, room // 8)
    # The first unread turn may be the reply that decides how much of the turn before it is kept.
    before, keys = digest_turns([*earlier[-2:], *turns[:1]]) if earlier else [], {turn.key for turn in turns[:1]}
    lead = [turn_line(f"earlier {t.speaker}", shorten(t.text, lead_room // 2)) for t in before if t.key not in keys]
    # A failure that the last part left open is shown again, with what was tried then.
    tried = {id(turn) for failure in failed or () for turn in (failure.turn, *failure.between)}
    reopened = [turn for turn in earlier if id(turn) in tried]
    found: list[Chunk] = []
    lines: list[str] = []
    used, day = 0, ""
    for turn in digest_turns([*reopened, *turns], failed):
        for line, size in _pieces(turn.speaker, turn.text, room // 2):
            if lines and used + size > room:
                found.append(Chunk(header, tuple(lines)))
                lead, lines = [turn_line("earlier", lines[-1][-lead_room // 2 :])], []
            if not lines:
                lines, used, day = list(lead), count_tokens("\n".join([header, *lead])) + 30, ""
            if day != (today := f"Date: {turn.at.astimezone():%A %Y-%m-%d}"):
                day, used = today, used + 12
                lines.append(today)
            lines.append(line)
            used += size
    return [*found, Chunk(header, tuple(lines))] if lines else found
