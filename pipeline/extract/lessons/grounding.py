"""Holds a model's lesson to the commands that were really run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.lessons.claims import claimed, names, strays, words
from pipeline.extract.lessons.commands import Step, is_shell, steps_of
from pipeline.extract.lessons.errors import has_failed, is_from_shell
from pipeline.extract.lessons.failures import WINDOW, Failure, Worked, failures
from pipeline.extract.lessons.remedies import Mentions, danger, dictated
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, Evidence, entry_text, make_id
from pipeline.text.clean import fold
from pipeline.text.redact import redact
from pipeline.transcripts.session import Turn

LONGEST_LESSON, LONGEST_QUOTE = 400, 200

_STRAYS = "it says more than the commands show"
_RUNS_ITS_TEXT = ("ssh", "sh", "bash", "zsh", "docker", "kubectl")
_FOLDER = re.compile(r"^(?:\[tool\] )?(?:\$ )?cd [^&]{1,200}&& ")
_DIGEST_MARKS = re.compile(r"^(?:\[tool\] )?\$ | \((?:exit -?\d+|failed)\)|\[…\]|\n", re.M)


def raw_lesson(text: str, unread: UnreadSession, shown: Sequence[tuple[Turn, Step]], failure: Failure | None) -> Entry:
    """A raw memory whose evidence is these steps. Its trap's id is an alias, by which other sessions find it."""
    source, first = unread.source, shown[0][0]
    # The part before may have given a lesson of the same failure, without its way round.
    later = [unread.turns[0].key] * (first.at <= unread.turns[0].at and first in unread.earlier[-4 * WINDOW :])
    evidence = (Evidence(entry_text(step.text)[:LONGEST_QUOTE], "tool", t.at, source, t.key) for t, step in shown)
    return Entry(
        make_id(first.key, shown[0][1].text, *later),
        unread.scope,
        entry_text(text),
        "tool",
        first.at,
        tuple(evidence),
        "pitfall",
        aliases=(failure.trap(text),) if failure else (),
        trigger=entry_text(failure.trigger(text)) if failure else "",
    )


def _first_piece(quote: str) -> str:
    """What of the quote must be in a command or an error. The digest shortens commands, and marks their outcome."""
    quote = _FOLDER.sub("", quote)
    pieces = [piece for part in _DIGEST_MARKS.split(redact(quote)) if (piece := fold(part.strip("` ")))]
    return pieces[0] if pieces and len(pieces[0]) > 1 else ""


@dataclass(frozen=True)
class Calls:
    """A session's calls as quotes are compared with them, worked out once for all its lessons."""

    unread: UnreadSession

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.unread.session.turns)

    @cached_property
    def commands(self) -> list[tuple[Turn, str]]:
        """Each call as it was written, and as the digest may show its steps."""
        failed = (failure.turn for failure in self.unread.failures)
        calls = dict.fromkeys([*(turn for turn in self.unread.turns if turn.speaker == "tool"), *failed])
        return [(t, fold(redact("\n".join((t.command or "", *(s.text for s in steps_of(t))))))) for t in calls]

    @cached_property
    def errors(self) -> list[tuple[Failure, str]]:
        again = self.recurring
        return [(f, fold(f"{f.error}\n{again.get(f.turn.key, '')}")) for f in self.unread.failures]

    @cached_property
    def recurring(self) -> dict[str, str]:
        """By its turn's key, what a failure printed that other sessions have met too."""
        return {again.turn: again.words for again in self.unread.met_again}


def _showing(claim: set[str], turns: Iterable[Turn]) -> list[Worked]:
    """The fewest steps of these turns that hold the claimed words, the fullest first, and of equals the earliest."""
    calls = {Worked(turn, step): names(step.text) & claim for turn in turns for step in steps_of(turn)} if claim else {}
    found = []
    while calls and claim & calls[best := max(calls, key=lambda call: len(calls[call] & claim))]:
        found.append(best)
        claim = claim - calls[best]
    return found


def _spoken_of(text: str, turns: Iterable[Turn]) -> Iterator[Worked]:
    """The steps whose program and subcommands the text names, with or without backticks."""
    said = names(text)
    calls = (Worked(turn, step) for turn in turns for step in steps_of(turn))
    return (call for call in calls if (head := names(" ".join(call.step.head))) and head <= said)


def _doubt(text: str, mentions: Mentions, remedies: Sequence[Worked], failure: Failure | None) -> str:
    """Why the owner must see the lesson first; "" if the commands bear it out."""
    failed = failure.step.text if failure else ""
    if len(text) > LONGEST_LESSON:
        return _STRAYS
    for said in (text, *(remedy.step.text for remedy in remedies)):
        if reason := danger(said, failed):
            return reason
    shown = names(" ".join([failed, *(remedy.step.text for remedy in remedies)]))
    if missing := sorted(claimed(text, failure.error if failure else "") - shown):
        return f"no command that was run has {', '.join(missing[:3])}"
    for remedy in remedies:
        if not (failure and remedy.step in steps_of(failure.turn)) and dictated(remedy, failure, mentions, text):
            return "something that the agent read dictated the command"
    return ""


def _tried(calls: Iterable[Worked]) -> list[str]:
    """A sentence that a command merely carries, such as a message to print, was not tried out by running it."""
    return [word for _, step in calls for word in step.words if " " not in word or step.program in _RUNS_ITS_TEXT]


def _judged(lesson: Entry, doubt: str) -> Entry:
    return replace(lesson, authority="unknown", reason=doubt) if doubt else lesson


def _of_failure(text: str, candidate: Candidate, session: Calls, failure: Failure) -> Entry:
    unread, recurs = session.unread, session.recurring.get(failure.turn.key, "")
    # The way round is most often just after the failure, but may have been found later in the session.
    calls = (turn for turn in unread.turns if is_shell(turn) and not has_failed(turn) and turn.key != failure.turn.key)
    claim = claimed(text, failure.error) - names(failure.step.text)
    prescribed = _showing(claim, (*failure.working, *calls, failure.turn))
    if not prescribed:
        spoken = (call for call in _spoken_of(text, failure.working) if call.step.head != failure.step.head)
        prescribed = [*islice(spoken, 1)]
    remedies = prescribed or [*filter(None, [failure.retry])]
    lesson = raw_lesson(text, unread, [(failure.turn, failure.step), *remedies[:1]], failure)
    if not (words(f"{failure.step.text} {failure.error} {recurs}") & words(text) or is_from_shell(failure.error)):
        return _judged(lesson, "it is not about the command that failed")
    if failure.in_the_work and not (prescribed or recurs):
        return _judged(lesson, "the command worked once the code was mended")
    if failure.missed and not recurs and all(remedy.step.only_looks for remedy in remedies):
        return _judged(lesson, "it was only a look that found nothing")
    doubt = _doubt(text, session.mentions, remedies, failure)
    tried = _tried([Worked(failure.turn, failure.step), *remedies])
    if not doubt and strays(text, tried, f"{failure.error} {recurs}", recurs=bool(recurs)):
        doubt = _STRAYS
    # Only the shell speaks for the whole machine.
    everywhere = candidate.scope == "global" and is_from_shell(failure.error) and not doubt
    return _judged(replace(lesson, scope=GLOBAL) if everywhere else lesson, doubt)


def _of_success(text: str, candidate: Candidate, session: Calls, turn: Turn) -> Entry:
    """A command that worked shows only that it works."""
    named = list(_spoken_of(text, [turn]))
    lesson = raw_lesson(text, session.unread, named[:1] or [(turn, steps_of(turn)[0])], None)
    lesson = replace(lesson, kind="procedure" if candidate.kind == "procedure" else "fact")
    if not named or turn.exit_code != 0 or strays(text, _tried(named), ""):
        return _judged(lesson, _STRAYS)
    return _judged(lesson, _doubt(text, session.mentions, named, None))


def _unmarked_failures(quoted: set[str], turns: Sequence[Turn]) -> list[Failure]:
    """Where no exit code is kept, the model's word that a command failed holds if the agent then ran it another way."""
    for place, turn in enumerate(turns):
        if turn.exit_code is None and is_shell(turn) and turn.key in quoted:
            found = islice(failures([replace(turn, failed=True), *turns[place + 1 :]]), 1)
            return [f for f in found if f.turn.key == turn.key and f.retry and f.retry.step.words != f.step.words]
    return []


def ground_lesson(candidate: Candidate, calls: Calls) -> Entry | None:
    """The raw memory for a candidate that quotes a command or its error; None if it quotes neither."""
    text = entry_text(candidate.text)
    if not (quote := _first_piece(candidate.quote)):
        return None
    ran = [turn for turn, command in calls.commands if quote in command]
    keys = {turn.key for turn in ran}
    quoted = [f for f, error in calls.errors if f.turn.key in keys or quote in error]
    if candidate.kind == "pitfall" and not quoted:
        quoted = [f for f, _ in calls.errors if f.retry and f.retry.turn.key in keys]
    if candidate.kind == "pitfall" and not quoted:
        quoted = _unmarked_failures(keys, calls.unread.turns)
    if quoted:
        # The same command may have failed several times, and for several reasons.
        likeliest = sorted(quoted, key=lambda f: (f.turn.key not in calls.recurring, f.in_the_work, not f.retry))[:5]
        lessons = [_of_failure(text, candidate, calls, failure) for failure in likeliest]
        return min(lessons, key=lambda lesson: lesson.authority != "tool")
    for turn in reversed(ran):
        if is_shell(turn) and steps_of(turn):
            return _of_success(text, candidate, calls, turn)
    return None
