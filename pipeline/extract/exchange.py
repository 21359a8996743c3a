"""Holds a statement to the exchange around its quote: the person's turns so far, and the turn that they answered."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, dropwhile, takewhile

from pipeline.extract.dates import has_date, without_dates
from pipeline.extract.quotes import Found, SessionText
from pipeline.text.clean import fold, one_line, visible
from pipeline.text.redact import redact
from pipeline.text.support import LONGEST, Basis, spells, unsupported
from pipeline.text.terms import NEGATION, governs, is_english, is_name, is_number, negative, pieces, terms, values
from pipeline.text.words import sentences, wording
from pipeline.transcripts.session import Turn

# Characters of the assistant's turn that are kept as evidence.
ASKED = 400


@dataclass(frozen=True, slots=True)
class Judged:
    text: str
    doubt: str = ""
    """Why it needs the owner's review, if it does."""
    asked: str = ""
    borrowed: frozenset[str] = frozenset()


def _answered(turns: Sequence[Turn], place: int) -> list[Turn]:
    """All that the agent said and did before that turn, since the person last gave it the floor."""
    before = dropwhile(lambda t: t.speaker in ("user", "pasted"), (turns[i] for i in reversed(range(place))))
    return list(takewhile(lambda t: t.speaker != "user", before))[::-1]


def _was_read(text: str, found: Found, typed: Basis, session: SessionText) -> bool:
    """Whether it is a passage from tool output or a paste, beyond what the person typed of that."""
    if not (untyped := terms(text) - typed.holds(terms(text))):
        return False
    worked_with = Basis(turn.command or "" for turn in _answered(session.turns, found.place))
    takes_part = Basis([found.words]).holds(terms(text))
    rule, _, ruled_out = text.rpartition(", not ")
    read, before, after = session.read, range(found.place + 1), range(found.place + 1, len(session.turns))
    # A bare "ok" vouches for nothing, so a looser likeness is enough.
    if not takes_part and not negative(found.words) and read.loosely_echoes(text, before):
        return True
    # The agent often writes a rule down once it is told, so what it read afterwards must hold the statement whole.
    for shared in chain(read.shared(text, before), read.shared(text, after, 1)):
        # What the person rules out is not adopted, if the rule itself is not in the passage.
        taken = shared & untyped - (terms(ruled_out) if typed.holds(terms(rule) - shared) else set())
        names = {t for t in taken if not (is_number(t) or t[0] == "-" or ":" in t) and ("/" in t or t in worked_with)}
        if taken and not (takes_part and taken == names and len(names) <= 2):
            return True
    return False


def _asked(reply: str, borrowed: frozenset[str], session: SessionText, before: range) -> str:
    """The reply's last sentence and those that were borrowed from. Phase 2 sees them, so no echo is among them."""
    parts = sentences(reply)
    chosen, left = set(range(len(parts))[-1:]), set(borrowed)
    for place in sorted(range(len(parts)), key=lambda place: (-len(terms(parts[place]) & borrowed), -place)):
        if terms(parts[place]) & left and len(chosen) < 3:
            chosen.add(place)
            left -= terms(parts[place])
    kept = [parts[place] for place in sorted(chosen) if not session.read.echoes(parts[place], before)]
    return one_line(" ".join(part[: ASKED // len(kept) + 60] for part in kept))


def _miscopied(text: str, said: str) -> bool:
    """Whether it is the person's sentence word for word, but for a negation, its lead or its exception."""
    one, other = (wording(re.sub(r"\b(?:always|do|don)\b", " ", NEGATION.sub(" ", fold(t)))) for t in (text, said))
    lead, copied, rest = fold(said).partition(fold(text).rstrip(".。") or "\n")
    governed = lead.endswith(": ") and governs(lead) and not negative(text)
    cut = governed or re.search("(?:never|not|n't|不要) ?$", lead) or re.match(r"\W+(?:unless|except|only)\b", rest)
    return bool(copied and cut) or (one == other and negative(text) != negative(said))


def _says_the_same(said: str, text: str) -> bool:
    """Whether the person's sentence has all of the statement's words and little else, so that it can stand in."""
    words = terms(text) - values(text)
    plain = terms(said) - values(said)
    alike = len(words) > 1 and words <= plain and len(plain) <= len(words) + 3 and negative(said) == negative(text)
    return alike and len(pieces(said)) >= len(pieces(text)) - 3 and not said.endswith("?")


def _translates(text: str, said: str, exchange: Basis) -> bool:
    """Code cannot check a translation. The original is as good, if it is as long and has the same values."""
    foreign = is_english(text) and not is_english(said) and values(text) == Basis([said]).holds(values(text))
    return foreign and len(terms(said)) >= len(terms(text)) > 2 * len(exchange.holds(terms(text) - values(text)))


def judge_typed(text: str, found: Found, session: SessionText) -> Judged:
    """The statement if the exchange bears it out; else the person's sentence if that will do; else a doubt."""
    if text == found.words and len(text) <= LONGEST:
        return Judged(text)
    if len(text) <= LONGEST and values(text) | terms(text) <= terms(found.words) and not has_date(text):
        # The sentence bears it out alone, so nothing else need be looked at.
        return Judged(found.words[:LONGEST] if _miscopied(text, found.words) else text)
    answered = _answered(session.turns, found.place)
    reply = redact(visible("\n".join(turn.text for turn in answered if turn.speaker == "assistant")))
    commands, day = [redact(turn.command or "")[:300] for turn in answered], found.turn.at.astimezone().date()
    spelled = [] if is_english(text) else [term for term in values(text) if spells(found.words, term)]
    own = [session.branch, str(day.year), *spelled, *session.typed_before(found.place + 1, text), found.words]
    # What the agent was working on may have been named many turns ago.
    subjects = [term for term in values(text) if is_name(term) and session.work.holds(term, found.place)]
    typed, exchange = Basis(own), Basis([*own, reply, *commands, *subjects])
    spoken = " ".join([*session.unread.typed(found.turn), reply[-ASKED:]]) if has_date(text) else ""
    plain, wrong_dates = without_dates(text, spoken, day)
    missing = ", ".join(date for date in wrong_dates if date not in exchange.text) or unsupported(plain, exchange)
    doubt = f"the exchange does not have {missing}" if missing else ""
    if len(text) > LONGEST:
        return Judged(text[:LONGEST], f"it is longer than {LONGEST:,} characters")
    if _was_read(plain, found, typed, session):
        doubt = "it repeats something that the agent read, which you did not type"
    elif _miscopied(text, found.words) or (doubt and _translates(plain, found.words, exchange)):
        return Judged(found.words[:LONGEST])
    if doubt:
        return Judged(found.words) if _says_the_same(found.words, plain) else Judged(text, doubt)
    borrowed = exchange.holds(terms(plain)) - typed.holds(terms(plain))
    return Judged(text, "", _asked(reply, borrowed, session, range(found.place)) if borrowed else "", borrowed)


def judge_assistants(text: str, found: Found, session: SessionText) -> Judged:
    if any(session.read.echoes(words, range(found.place)) for words in (found.words, text)):
        return Judged(text, "the assistant's echo of something that it read")
    missing = unsupported(text[:LONGEST], Basis([redact(found.turn.text), *session.typed_before(found.place, text)]))
    return Judged(text[:LONGEST], f"the assistant's turn does not have {missing}" if missing else "")
