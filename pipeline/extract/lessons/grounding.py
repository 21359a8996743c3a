"""Holds a model's lesson to the commands that were really run."""

from pipeline.extract.candidates import Candidate, UnreadSession
from pipeline.memory.entry import Entry, Evidence, entry_text, make_id
from pipeline.text.clean import fold
from pipeline.text.redact import redact


def ground_lesson(candidate: Candidate, unread: UnreadSession) -> Entry | None:
    """The raw memory for a candidate that quotes a command or its error; None if it quotes neither."""
    quote = fold(candidate.quote)
    for turn in reversed(unread.turns):
        command = redact(turn.command or "")
        if quote and quote in fold(command):
            shown = fold(command) in fold(candidate.text)
            evidence = Evidence(
                entry_text(command), "tool", turn.at, f"{unread.session.agent} {unread.session.id}", turn.key
            )
            return Entry(
                make_id(turn.key, quote),
                unread.scope,
                entry_text(candidate.text),
                "tool" if shown else "unknown",
                turn.at,
                (evidence,),
                candidate.kind,
                reason="" if shown else "the command shows less than this says",
            )
    return None
