"""Holds a procedure to what its session shows: a list that the person typed, their words, or commands that worked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.extract.candidates import UnreadSession
from pipeline.extract.exchange import Judged, judge_typed
from pipeline.extract.lessons.claims import claimed, names, strays
from pipeline.extract.lessons.commands import is_edit, is_shell, steps_of
from pipeline.extract.lessons.errors import error_line, has_failed
from pipeline.extract.lessons.failures import Worked
from pipeline.extract.lessons.grounding import STRAYS, Calls, doubt_about, raw_lesson, tried
from pipeline.extract.quotes import COPIED, Found, SessionText
from pipeline.memory.entry import Entry, make_id
from pipeline.text.clauses import foreign
from pipeline.text.clean import visible
from pipeline.text.procedures import LONGEST, Procedure, lists_in
from pipeline.text.redact import redact
from pipeline.text.terms import governs, terms, values
from pipeline.text.words import sentences, wording
from pipeline.transcripts.session import Turn

# Few messages have one, and this is far quicker to look for than a list.
_SECOND_STEP = re.compile(r"\b2[.):、．]|\n *1\. ")


def typed_lists(turn: Turn, unread: UnreadSession) -> Iterator[Procedure]:
    """Those of which the person typed every step. A title that they did not type is left out."""
    lists = (
        list(lists_in(redact(visible(turn.text)))) if turn.speaker == "user" and _SECOND_STEP.search(turn.text) else []
    )
    typed = wording(" ".join(unread.typed(turn))) if lists else ""
    for title, steps in lists:
        if sum(map(len, steps)) <= 5 * LONGEST and all(wording(step) in typed for step in steps):
            title = "".join(sentences(title)[-1:]).strip("#*_ ")
            yield Procedure(title if wording(title) in typed else "", steps)


def judge_procedure(said: Procedure, found: Found, session: SessionText) -> tuple[Found, Judged | None]:
    """Where the person typed a list, their steps stand in for the model's, so that none is lost, added or moved.

    There is no judgement if the exchange bears out too little of it to be worth the owner's time.
    """
    wanted = terms(" ".join(said.steps))
    lists = (own for own in typed_lists(found.turn, session.unread) if 2 * len(wanted & terms(own.text)) > len(wanted))
    if own := max(lists, key=lambda own: len(terms(said.text) & terms(own.text)), default=None):
        found = replace(found, words=own.text)
        title = judge_typed(said.title, found, session)
        borne_out = title == Judged(said.title) and said.title and governs(said.title) >= governs(own.title)
        text = Procedure(said.title if borne_out else own.title or said.title, own.steps).text
        doubt = "" if borne_out or own.title else title.doubt
        if len(steps := text.partition("\n")[2]) > COPIED and session.read_verbatim.holds(steps, found.place):
            doubt = "copied from what the agent read"
    else:
        text, parts = said.text, [(part, judge_typed(part, found, session)) for part in (said.title, *said.steps)]
        doubts = [judged.doubt or "it is not as you typed it" * (judged.text != part) for part, judged in parts]
        if 2 * sum(bool(judged.doubt) for _, judged in parts) > len(parts):
            return found, None
        borrowed = any(judged.borrowed & values(part) for part, judged in parts)
        turned = foreign(text, session.typed_before(found.place + 1, text)).startswith('"')
        doubts += ["its commands came from the assistant" * borrowed, "it is not as you typed it" * turned]
        doubt = next(filter(None, doubts), "")
    doubt = "it has no title" if text.startswith(":") else doubt
    return found, Judged(text, f"it is longer than {LONGEST:,} characters" if len(text) > LONGEST else doubt)


def _carried_out(steps: Sequence[str], turns: Sequence[Turn]) -> list[list[Worked]] | None:
    """For each step, the calls that worked and that it names, in the steps' order. None if one was never made."""
    worked = (
        turn for turn in turns if (is_shell(turn) or is_edit(turn)) and not (has_failed(turn) or error_line(turn))
    )
    left = [Worked(turn, step) for turn in worked for step in steps_of(turn)]
    found: list[list[Worked]] = []
    for step in steps:
        found.append([])
        for code in "&&".join(step.split("`")[1::2]).split("&&"):
            claim = claimed(f"`{code}`", "")
            # One word alone may be a file or a branch, which is no reason to look for a later call.
            if not claim or (" " not in code and found[-1]):
                continue
            place = next((n for n, call in enumerate(left) if claim <= names(call.step.text)), -1)
            if place < 0 and " " in code:
                return None
            found[-1] += left[place : place + 1] if place >= 0 else []
            del left[: place + 1]
    return found


def sighting_of(said: Procedure, calls: Calls) -> Entry | None:
    """Steps that the agent carried out. Another session must do the same job before the owner is asked."""
    by_step = _carried_out(said.steps, calls.unread.turns) or []
    shown = [call for step in by_step for call in step]
    commands = [" ".join(step.head) for turn, step in shown if is_shell(turn) and not step.only_looks]
    if len(commands) < 2 or not said.title or len(said.text) > LONGEST:
        return None
    doubts = [
        doubt_about(step, calls.mentions, own, None) or STRAYS * (not own or strays(step, tried(own), ""))
        for step, own in zip(said.steps, by_step, strict=True)
    ]
    signals = tuple((doubt, -0.5) for doubt in dict.fromkeys(doubts) if doubt)
    raw = raw_lesson(said.text, calls.unread, shown, None)
    alias = make_id("procedure", *commands)
    raw = replace(raw, id=make_id(raw.id, alias), kind="procedure", aliases=(alias,), signals=signals)
    return replace(raw, state="sighted", reason="an agent carried out these steps, and you did not type them")
