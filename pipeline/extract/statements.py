"""Judges a model's statement against the words that were really said."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from pipeline.extract import dates
from pipeline.extract.quotes import Found, echoes, only_read, typed_sentences
from pipeline.memory import vocabulary
from pipeline.memory.authority import faithful, split_subject
from pipeline.memory.headings import plain_heading
from pipeline.memory.words import opposed, read
from pipeline.text.clean import fold
from pipeline.text.redact import redact
from pipeline.text.words import sentences, tokens
from pipeline.transcripts.session import Turn

LONGEST = 1000
MOST_DESCRIBING = 4

_FAILURE = re.compile(r"(?<![\w-])(?:fail\w*|br(?:oke|eak)\w*|errors?|crash\w*|hangs?)\b", re.I)
_POINTS_BACK = re.compile(r"\b(?:it|that|this|them|those|these)\b")


class Statement(NamedTuple):
    text: str
    doubt: str = ""
    """Why it needs the owner's review, if it does."""


def own_words(found: Found) -> str:
    """The sentence, or if that is too long the clause; "" when neither will do."""
    if len(found.sentence) <= LONGEST:
        return found.sentence
    return (
        found.clause if len(found.clause) <= LONGEST and not opposed(read(found.clause), read(found.sentence)) else ""
    )


def _untainted(terms: frozenset[str], before: Sequence[Turn]) -> frozenset[str]:
    untrusted = "\n".join(only_read(before)).casefold() if terms else ""
    return frozenset(term for term in terms if term not in untrusted)


def _lead_in(found: Found, before: Sequence[Turn]) -> frozenset[str]:
    """Terms that a statement may take from just before its quote. Nothing that was only read is among them."""
    said, folded = read(found.sentence), fold(found.sentence)
    points_back = _POINTS_BACK.search(folded)
    lent: set[str] = set()
    reply = next((turn for turn in reversed(before[-3:]) if turn.speaker == "assistant"), None)
    for sentence in sentences(redact(reply.text))[-2:] if reply else ():
        theirs = read(sentence)
        agrees = sentence.endswith(("?", "？")) and vocabulary.ASSENT.match(folded)
        if agrees or (points_back and not said.specific and (said.negative or vocabulary.STANDING.search(folded))):
            lent |= theirs.affirmed
        elif said.specific and (points_back or said.terms & theirs.terms):
            lent |= theirs.affirmed - theirs.values
    return _untainted(frozenset(lent), before).union(*(read(text).affirmed for text in found.neighbours))


def _of_command(text: str, found: Found, before: Sequence[Turn]) -> Statement | None:
    """A command shows that it works or fails, not that it is a rule."""
    claim, command = read(text), read(found.clause)
    if not claim.terms & command.terms:
        return None
    describing = claim.specific - read(found.sentence).terms - {str(found.turn.exit_code)}
    says_failed = claim.negative or bool(_FAILURE.search(text))
    sound = (
        command.terms <= claim.terms
        and len(describing) <= MOST_DESCRIBING
        and not describing & claim.values
        and describing == _untainted(describing, before if found.turn.exit_code == 0 else ())
        and says_failed == (found.turn.exit_code != 0)
        and not (claim.limits - {"before", "after", "first"} or re.search(r"\b(?:always|must)\b", fold(text)))
    )
    return Statement(text, "" if sound else "the command shows less than this says")


def _script(text: str) -> str:
    names = [unicodedata.name(letter, "?").split()[0] for letter in text if letter.isalpha()]
    return next((name for name in names if name != "LATIN"), "LATIN")


def _translated(text: str, own: str) -> bool:
    """Whether the two are in different languages, so that sharing no word proves nothing."""

    def foreign(sentence: str) -> bool:
        accented = any(letter.isalpha() and not letter.isascii() for letter in sentence)
        return accented or len(vocabulary.FOREIGN_FILLER.intersection(tokens(fold(sentence)))) > 1

    return _script(text) != _script(own) or (foreign(own) and not foreign(text))


def _fallback(text: str, found: Found, before: Sequence[Turn]) -> Statement | None:
    """The speaker's own words, when the model saw a memory in them but worded it wrongly."""
    claim, quoted, folded = read(text), read(found.clause), fold(found.sentence)
    if not (own := own_words(found)) or not quoted.terms or vocabulary.is_request(folded):
        return None
    shared = len(claim.terms & quoted.terms)
    added = claim.specific - read(found.sentence).terms
    others = [*only_read(before), *(turn.text for turn in before if turn.speaker == "assistant")]
    if added & claim.values or (added and echoes(text, others)):
        # The claim comes from somewhere else, so the quote may be only borrowed.
        keeps = shared >= 0.5 * len(quoted.terms) and (quoted.values or vocabulary.STANDING.search(folded))
        whole = shared == len(quoted.terms) and (shared > 1 or quoted.specific)
        return Statement(own) if keeps or whole else None
    related = shared >= 0.5 * min(len(claim.terms), len(quoted.terms)) or claim.terms & quoted.specific
    if related or _translated(text, own) or vocabulary.AHEAD.search(folded):
        return Statement(own)
    return Statement(own, "the model read something else into these words") if found.authority == "stated" else None


def _judge(text: str, found: Found, before: Sequence[Turn]) -> Statement | None:
    plain = dates.undated(text, found.sentence, found.turn.at.date())
    if not read(plain).terms:
        return None
    if found.authority == "tool":
        return _of_command(text[:LONGEST], found, before)
    lead_in = _lead_in(found, before)
    has_substance = read(found.clause).terms or read(plain).terms & lead_in
    if len(text) <= LONGEST and has_substance and faithful(plain, found.clause, found.sentence, lead_in):
        return Statement(text)
    return _fallback(plain, found, before)


def _may_head(subject: str, turns: Sequence[Turn]) -> bool:
    """Whether a subject such as "Refunds: " is a plain label, made of words that the person typed in this session."""
    typed = frozenset().union(*(read(sentence).terms for sentence in typed_sentences(turns)))
    return bool(plain_heading(subject.replace("_", "").rstrip(": "))) and read(subject).specific <= typed


def statement(text: str, found: Found, before: Sequence[Turn]) -> Statement | None:
    """The model's wording if it is faithful, else the speaker's own words, else nothing."""
    subject, rest = split_subject(text)
    if not subject or fold(subject) in fold(found.sentence) or read(subject).negative:
        return _judge(text, found, before)
    judged = _judge(rest, found, before)
    headed = judged and _may_head(subject, (*before, found.turn))
    return judged._replace(text=subject + judged.text) if judged and headed else judged
