"""Turns Phase 1's candidates into raw memories, each with the authority of whoever said its quote."""

from collections.abc import Iterable
from datetime import timedelta

from pipeline.extract import dates
from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.extract.quotes import echoes, occurrences, only_read, squeezed
from pipeline.extract.statements import LONGEST, own_words, statement
from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Entry, Evidence, entry_text, make_id
from pipeline.memory.words import read
from pipeline.text.clean import one_line
from pipeline.text.redact import redact
from pipeline.text.words import wording

# A sentence this long that the agent had already read was copied, not typed.
COPIED = 100


def _ground(candidate: Candidate, unread: UnreadSession, trust_headless: bool) -> Entry | None:
    found = next(occurrences(candidate, unread.turns, trust_headless), None)
    if found is None:
        return None
    before = unread.session.turns[: unread.session.turns.index(found.turn)]
    if found.speaker != "user" and found.authority != "tool" and echoes(found.sentence, unread.session.loaded):
        return None
    if not (judged := statement(one_line(redact(candidate.text)), found, before)):
        return None
    speaker, doubt = found.speaker, judged.doubt
    if speaker == "assistant" and echoes(found.sentence, only_read(before)):
        doubt = "the assistant's echo of something that it read"
    elif speaker == "user" and len(found.sentence) > COPIED and any(found.sentence in t for t in only_read(before)):
        speaker, doubt = "pasted", "copied from something that the agent read"
    authority = "unknown" if doubt else found.authority
    # A bare "yes" answers a question about this project.
    general = candidate.scope == "global" and bool(read(found.sentence).terms)
    quote = entry_text(own_words(found) or found.clause)[:LONGEST]
    # Turns without times of their own share one, and still have an order.
    said = found.turn.at + timedelta(microseconds=sum(turn.at == found.turn.at for turn in before))
    evidence = Evidence(quote, speaker, said, f"{unread.session.agent} {unread.session.id}", found.turn.key)
    return Entry(
        make_id(found.turn.key, squeezed(found.clause)),
        GLOBAL if authority == "stated" and (general or not unread.root) else unread.scope,
        entry_text(dates.dated(judged.text, found.turn.at.date())),
        authority,
        said,
        (evidence,),
        candidate.kind,
        reason=doubt,
    )


def ground(candidates: Iterable[Candidate], unread: UnreadSession, trust_headless: bool = False) -> list[Entry]:
    """The raw memories among the candidates. No quote, no memory."""
    by_id: dict[str, Entry] = {}
    for raw in filter(None, (_ground(candidate, unread, trust_headless) for candidate in candidates)):
        if raw.text:
            by_id.setdefault(raw.id, raw)
    return list({(wording(raw.text), raw.evidence[0].turn): raw for raw in by_id.values()}.values())
