"""Holds a model's lesson to the commands that were really run."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.lessons.commands import Step, is_shell, steps_of
from pipeline.extract.lessons.errors import is_from_shell
from pipeline.extract.lessons.failures import Failure, failures
from pipeline.extract.lessons.remedies import danger, dictated
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, Evidence, entry_text, make_id
from pipeline.text.clean import fold
from pipeline.text.redact import redact
from pipeline.text.words import sentences, stems
from pipeline.transcripts.session import Turn

LONGEST_LESSON, LONGEST_QUOTE = 400, 200

_DIGEST_MARKS = re.compile(r"^(?:\[tool\] )?\$ | \((?:exit -?\d+|failed)\)|\[…\]|\n", re.M)
_CODE = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"[-\w./~@$\\]+", re.A)
_PLACEHOLDER = re.compile(r"<[^<>]{1,40}>|\{\w{1,40}\}|(?<![\w$-])[A-Z][A-Z_]*(?![\w=])|\.\.\.|\b(?:e\.g|i\.e)\b")
_CLAUSE_END = re.compile(r"[;,.!] | - ")


def raw_lesson(text: str, unread: UnreadSession, shown: Sequence[tuple[Turn, Step]], failure: Failure | None) -> Entry:
    """A raw memory whose evidence is these steps. Its trap's id is an alias, by which other sessions find it."""
    source, first = f"{unread.session.agent} {unread.session.id}", shown[0][0]
    evidence = (Evidence(entry_text(step.text)[:LONGEST_QUOTE], "tool", t.at, source, t.key) for t, step in shown)
    return Entry(
        make_id(first.key, shown[0][1].text),
        unread.scope,
        entry_text(text),
        "tool",
        first.at,
        tuple(evidence),
        "pitfall",
        aliases=(failure.trap(text),) if failure else (),
        trigger=entry_text(failure.trigger(text)) if failure else "",
    )


def _quoted(quote: str, text: str) -> bool:
    """Whether the quote's first piece is in the text. The digest shortens commands, and marks their outcome."""
    pieces = [piece for part in _DIGEST_MARKS.split(redact(quote)) if (piece := fold(part.strip("` ")))]
    return bool(pieces) and len(pieces[0]) > 1 and pieces[0] in fold(text)


def _command(turn: Turn) -> str:
    """The call as it was written, and as the digest may show its steps."""
    return redact("\n".join((turn.command or "", *(step.text for step in steps_of(turn)))))


def _words(text: str) -> set[str]:
    return {word.strip(".") for word in _WORD.findall(text)} - {""}


def _unfounded(text: str, known: str) -> list[str]:
    """The words in backticks, and the flags, paths and numbers, that are in none of the commands."""
    text, known = _PLACEHOLDER.sub(" ", text), known.casefold()
    values = {word for word in _words(text) if re.search(r"^-|[\d._~@$\\]|^/|/$", word)}
    claimed = values | _words(" ".join(_CODE.findall(text)))
    return sorted(word for word in claimed if any(part not in known for part in word.casefold().split("/")))


def _content(text: str) -> set[str]:
    return {stem for stem in stems(text) if len(stem) > 3 or not stem.isascii()}


def _repeats_what_was_read(text: str, own: str, read: Iterable[Turn]) -> bool:
    """Whether the lesson has, beyond its commands and its complaint, most of some clause that the agent only read."""
    known = _content(own)
    claim = _content(text) - known
    for turn in read:
        for sentence in sentences(turn.text) if turn.speaker in ("tool", "pasted") else ():
            folded = sentence.casefold()
            if sum(stem[:-1] in folded for stem in claim) < 2:
                continue
            for theirs in (_content(clause) - known for clause in _CLAUSE_END.split(sentence)):
                if len(claim & theirs) >= max(2, 0.6 * len(theirs)):
                    return True
    return False


def _prescribed(text: str, turns: Iterable[Turn], failed: Step | None) -> list[tuple[Turn, Step]]:
    """The steps that the lesson speaks of: it names their program, and something that the failed step lacked."""
    said, old = _words(text), _words(failed.text) if failed else set()
    found = ((turn, step) for turn in turns for step in steps_of(turn))
    named = [
        (turn, step) for turn, step in found if _words(step.program.rpartition("/")[2]) <= said or step.program in said
    ]
    return [(turn, step) for turn, step in named if (_words(step.text) - old) & said]


def _doubt(
    text: str, turns: Sequence[Turn], ran: Sequence[Turn], remedy: tuple[Turn, Step] | None, failure: Failure | None
) -> str:
    if len(text) > LONGEST_LESSON:
        return "it says more than a command can show"
    commands = "\n".join(map(_command, ran))
    complaint = " ".join(_CLAUSE_END.split(failure.error)[0].split()[:12]) if failure else ""
    failed = failure.step.text if failure else ""
    if reason := danger(text, failed) or (remedy and danger(remedy[1].text, failed)):
        return reason
    if unfounded := _unfounded(text, f"{commands}\n{complaint}"):
        return f"no command that was run has {', '.join(unfounded[:3])}"
    if remedy and dictated(remedy[1], failure, turns[: turns.index(remedy[0])]):
        return "something that the agent read dictated the command"
    if _repeats_what_was_read(text, f"{commands}\n{complaint}", turns[: turns.index(ran[-1]) + 1]):
        return "it repeats something that the agent only read"
    return ""


def _judged(lesson: Entry, doubt: str) -> Entry:
    return replace(lesson, authority="unknown", reason=doubt) if doubt else lesson


def _of_failure(text: str, candidate: Candidate, unread: UnreadSession, failure: Failure) -> Entry:
    said = _words(text)
    remedies = _prescribed(text, failure.working, failure.step)
    remedy = max(remedies, key=lambda found: len(_words(found[1].text) & said), default=failure.retry)
    lesson = raw_lesson(text, unread, [(failure.turn, failure.step), *filter(None, [remedy])], failure)
    if not (_words(f"{failure.step.text} {failure.error}") & said or is_from_shell(failure.error)):
        return _judged(lesson, "it is not about the command that failed")
    if failure.in_the_work and not remedies:
        return _judged(lesson, "the command worked once the code was mended")
    new = remedy if remedy and remedy[1].words != failure.step.words else None
    doubt = _doubt(text, unread.session.turns, (failure.turn, *failure.working), new, failure)
    # Only the shell speaks for the whole machine.
    everywhere = candidate.scope == "global" and is_from_shell(failure.error) and not doubt
    return _judged(replace(lesson, scope=GLOBAL) if everywhere else lesson, doubt)


def _of_success(text: str, candidate: Candidate, unread: UnreadSession, turn: Turn) -> Entry:
    """A command that worked shows only that it works."""
    named = [found for found in _prescribed(text, [turn], None) if set(found[1].head) <= _words(text)]
    remedy = named[0] if named else (turn, steps_of(turn)[0])
    lesson = replace(
        raw_lesson(text, unread, [remedy], None), kind="procedure" if candidate.kind == "procedure" else "fact"
    )
    if not named or turn.exit_code != 0:
        return _judged(lesson, "the command shows less than this says")
    return _judged(lesson, _doubt(text, unread.session.turns, [turn], remedy, None))


def ground_lesson(candidate: Candidate, unread: UnreadSession) -> Entry | None:
    """The raw memory for a candidate that quotes a command or its error; None if it quotes neither."""
    text, quote = entry_text(candidate.text), candidate.quote
    found = list(failures(unread.turns))
    quoted = [f for f in found if _quoted(quote, _command(f.turn)) or _quoted(quote, f.error)]
    if candidate.kind == "pitfall" and not quoted:
        quoted = [f for f in found if f.retry and _quoted(quote, _command(f.retry.turn))]
    if quoted:
        # The same command may have failed several times, and for several reasons.
        lessons = [_of_failure(text, candidate, unread, f) for f in sorted(quoted, key=lambda f: not f.retry)[:5]]
        return min(lessons, key=lambda lesson: lesson.authority != "tool")
    for turn in reversed(unread.turns):
        if is_shell(turn) and steps_of(turn) and _quoted(quote, _command(turn)):
            return _of_success(text, candidate, unread, turn)
    return None
