"""Turns Phase 1's candidates into raw memories, each with the authority of whoever said its quote."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

from pipeline.extract import dates
from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.exchange import Judged, judge_assistants, judge_typed
from pipeline.extract.lessons import ground_lesson
from pipeline.extract.passages import echoes
from pipeline.extract.quotes import Found, occurrences, only_read, squeezed
from pipeline.home.paths import GLOBAL
from pipeline.home.project import branch_at
from pipeline.memory.entry import Authority, Entry, Evidence, entry_text, make_id
from pipeline.memory.support import LONGEST
from pipeline.text.terms import terms
from pipeline.text.words import wording

# A sentence this long that the agent had already read was copied, not typed.
COPIED = 100
# A short quote, such as "yes", can be in many turns. So many are tried for one that bears the statement out.
MOST_TRIED = 8

_THIS_BRANCH = re.compile(r"\b(?:this|the current) branch\b", re.I)


@dataclass(frozen=True, slots=True)
class Grounded:
    raws: list[Entry]
    dropped: list[tuple[str, str]]
    """Each statement that gave no raw memory, with the reason."""


def _branch(unread: UnreadSession) -> str:
    session = unread.session
    return session.branch or (branch_at(session.cwd) if session.cwd else None) or ""


def _raw(candidate: Candidate, found: Found, judged: Judged, authority: Authority, unread: UnreadSession) -> Entry:
    session, turn = unread.session, found.turn
    # Turns without times of their own share one, and still have an order.
    earlier = sum(other.at == turn.at for other in session.turns[: session.turns.index(turn)])
    said = turn.at + timedelta(microseconds=earlier)
    text = dates.dated(judged.text, turn.at.astimezone().date())
    if _THIS_BRANCH.search(text) and (branch := _branch(unread)) and branch not in text.replace("`", " ").split():
        text = _THIS_BRANCH.sub(lambda _: f"the `{branch}` branch", text)
    quote, source = entry_text(found.words)[:LONGEST], f"{session.agent} {session.id}"
    evidence = Evidence(quote, found.speaker, said, source, turn.key, judged.asked, tuple(sorted(judged.borrowed)))
    authority = "unknown" if judged.doubt else authority
    # A bare "yes" answers a question about this project.
    general = (candidate.scope == "global" and terms(found.words)) or not unread.root
    return Entry(
        make_id(turn.key, squeezed(found.words)),
        GLOBAL if authority == "stated" and general else unread.scope,
        entry_text(text),
        authority,
        said,
        (evidence,),
        candidate.kind,
        state="sighted" if candidate.kind == "habit" else "active",
        reason=judged.doubt,
        cause="unsupported" if judged.doubt and found.speaker == "user" else "",
    )


def _of_typed(candidate: Candidate, unread: UnreadSession, trust_headless: bool) -> Entry | None:
    """The raw memory, if the person typed the quote."""
    turns, first = unread.session.turns, None
    typed = (found for found in occurrences(candidate, unread.turns, ("user",)) if found.speaker == "user")
    for found in islice(typed, MOST_TRIED):
        read = only_read(turns[: turns.index(found.turn)])
        if len(found.words) > COPIED and any(found.words in text for text in read):
            found, judged = replace(found, speaker="pasted"), Judged(candidate.text, "copied from what the agent read")
        else:
            judged = judge_typed(candidate.text, found, turns, _branch(unread))
        raw = _raw(
            candidate, found, judged, "inferred" if found.turn.headless and not trust_headless else "stated", unread
        )
        if not judged.doubt:
            return raw
        first = first or raw
    return first


def _ground_one(candidate: Candidate, unread: UnreadSession, trust_headless: bool) -> Entry | str:
    """The raw memory, or why there is none."""
    candidate = candidate.model_copy(update={"text": entry_text(candidate.text)[: 2 * LONGEST]})
    if not terms(candidate.text):
        return "it says nothing"
    raw = _of_typed(candidate, unread, trust_headless)
    if candidate.kind == "habit" and (not raw or raw.authority == "unknown"):
        return "a habit needs the person's own words to bear it out"
    if raw := raw or ground_lesson(candidate, unread):
        return raw
    found = next(occurrences(candidate, unread.turns, ("assistant",)), None)
    if not (found := found or next(occurrences(candidate, unread.turns, ("user", "pasted", "tool")), None)):
        return "its quote is not in the session"
    if echoes(found.words, unread.session.loaded):
        return "it repeats the instructions or memory that the agent was given"
    if found.speaker == "assistant":
        return _raw(candidate, found, judge_assistants(candidate.text, found, unread.session.turns), "inferred", unread)
    return _raw(candidate, found, Judged(candidate.text[:LONGEST]), "unknown", unread)


def ground(candidates: Iterable[Candidate], unread: UnreadSession, trust_headless: bool = False) -> Grounded:
    """No quote, no memory. Several statements may share one quote."""
    raws: dict[tuple[str, str], Entry] = {}
    dropped, ids = [], set()
    for candidate in dict.fromkeys(candidates):
        raw = _ground_one(candidate, unread, trust_headless)
        if isinstance(raw, str):
            dropped.append((entry_text(candidate.text)[:LONGEST], raw))
        elif (key := (wording(raw.text), raw.evidence[0].turn)) not in raws:
            raws[key] = replace(raw, id=make_id(raw.id, key[0])) if raw.id in ids else raw
            ids.add(raw.id)
    return Grounded(list(raws.values()), dropped)
