"""Turns Phase 1's candidates into raw memories, each with the authority of whoever said its quote."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from pipeline.extract import dates
from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.exchange import Judged, judge_assistants, judge_typed
from pipeline.extract.lessons.grounding import ground_lesson
from pipeline.extract.procedures import judge_procedure, sighting_of
from pipeline.extract.quotes import COPIED, Found, SessionText, squeezed
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Authority, Entry, Evidence, entry_text, kind_of, line_text, make_id
from pipeline.memory.review import lacks_project
from pipeline.text.procedures import Procedure, lists_in, procedure_in
from pipeline.text.support import LONGEST
from pipeline.text.terms import terms
from pipeline.text.words import wording

# A short quote, such as "yes", can be in many turns. So many are tried for one that bears the statement out.
MOST_TRIED = 8
NO_FOLDER = "its session names no folder; in `nightcap review`, move it to its project or approve it for all"

_THIS_BRANCH = re.compile(r"\b(?:this|the current) branch\b", re.I)


@dataclass(frozen=True, slots=True)
class Grounded:
    raws: list[Entry]
    dropped: list[tuple[str, str]]
    """Each statement that gave no raw memory, with the reason."""


def _raw(candidate: Candidate, found: Found, judged: Judged, authority: Authority, session: SessionText) -> Entry:
    unread, turn, said = session.unread, found.turn, session.said_at[found.place]
    text = dates.dated(judged.text, turn.at.astimezone().date())
    if _THIS_BRANCH.search(text) and (branch := session.branch) and branch not in text.replace("`", " ").split():
        text = _THIS_BRANCH.sub(lambda _: f"the `{branch}` branch", text)
    text = entry_text(text)
    quote, source = entry_text(found.words)[:LONGEST], unread.source
    evidence = Evidence(quote, found.speaker, said, source, turn.key, judged.asked, tuple(sorted(judged.borrowed)))
    authority = "unknown" if judged.doubt else authority
    # A bare "yes" answers a question about this project.
    general = candidate.scope == "global" and terms(found.words)
    return Entry(
        make_id(turn.key, squeezed(found.words)),
        GLOBAL if authority == "stated" and general else unread.scope,
        text,
        authority,
        said,
        (evidence,),
        kind_of(text, candidate.kind),
        state="sighted" if candidate.kind == "habit" else "active",
        reason=judged.doubt,
        cause="unsupported" if judged.doubt and found.speaker == "user" else "",
    )


def _of_typed(
    candidate: Candidate, steps: Procedure | None, session: SessionText, trust_headless: bool
) -> Entry | None:
    """The raw memory, if the person typed the quote."""
    first = None
    judged: Judged | None
    typed = (found for found in session.occurrences(candidate, "user") if found.speaker == "user")
    # "good" is more likely the turn that says only that than "I am good".
    for found in sorted(islice(typed, MOST_TRIED), key=lambda one: one.turn.text.strip() != candidate.quote):
        if len(found.words) > COPIED and session.read_verbatim.holds(found.words, found.place):
            found, judged = replace(found, speaker="pasted"), Judged(candidate.text, "copied from what the agent read")
        elif steps:
            found, judged = judge_procedure(steps, found, session)
        else:
            judged = judge_typed(candidate.text, found, session)
        if not judged:
            continue
        authority: Authority = "inferred" if found.turn.headless and not trust_headless else "stated"
        raw = _raw(candidate, found, judged, authority, session)
        if not judged.doubt:
            return raw
        first = first or raw
    return first


def _steps_of(candidate: Candidate) -> Procedure | None:
    """A habit or a lesson is one sentence, however it is laid out."""
    if candidate.kind in ("habit", "pitfall"):
        return None
    return procedure_in(candidate.text) or next(lists_in(candidate.text if candidate.kind == "procedure" else ""), None)


def _ground_one(candidate: Candidate, session: SessionText, trust_headless: bool) -> Entry | str:
    """The raw memory, or why there is none."""
    steps = _steps_of(candidate)
    text = steps.text if steps else line_text(candidate.text)[: 2 * LONGEST]
    candidate = candidate.model_copy(update={"text": text})
    if not terms(candidate.text):
        return "it says nothing"
    raw = _of_typed(candidate, steps, session, trust_headless)
    if steps and (not raw or raw.authority == "unknown"):
        # A quote of a whole list is easily miscopied, and the request for a job shows none of its steps.
        candidate = candidate.model_copy(update={"quote": steps.steps[0]})
        raw = raw or _of_typed(candidate, steps, session, trust_headless)
        raw = raw if raw and raw.authority != "unknown" else sighting_of(steps, session.calls) or raw
        if not raw and not any(session.occurrences(candidate, "user", "pasted")):
            return "its steps were neither typed nor seen to work"
    if candidate.kind == "habit" and (not raw or raw.authority == "unknown"):
        return "a habit needs the person's own words to bear it out"
    if raw and lacks_project(raw):
        return replace(raw, reason=NO_FOLDER)
    if raw := raw or (None if steps else ground_lesson(candidate, session.calls)):
        return raw
    found = None if steps else next(session.occurrences(candidate, "assistant"), None)
    if not (found := found or next(session.occurrences(candidate, "user", "pasted", "tool"), None)):
        return "its quote is not in the session"
    if session.loaded.echoes(found.words, range(1)):
        return "it repeats the instructions or memory that the agent was given"
    if found.speaker == "assistant":
        return _raw(candidate, found, judge_assistants(candidate.text, found, session), "inferred", session)
    return _raw(candidate, found, Judged(text if steps else text[:LONGEST]), "unknown", session)


def ground(candidates: Iterable[Candidate], unread: UnreadSession, trust_headless: bool = False) -> Grounded:
    """No quote, no memory. Several statements may share one quote."""
    raws: dict[tuple[str, str], Entry] = {}
    dropped, ids, session = [], set(), SessionText(unread)
    for candidate in dict.fromkeys(candidates):
        raw = _ground_one(candidate, session, trust_headless)
        if isinstance(raw, str):
            dropped.append((line_text(candidate.text)[:LONGEST], raw))
        elif (key := (wording(raw.text), raw.evidence[0].turn)) not in raws:
            raws[key] = replace(raw, id=make_id(raw.id, key[0])) if raw.id in ids else raw
            ids.add(raw.id)
    return Grounded(list(raws.values()), dropped)
