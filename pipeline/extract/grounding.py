"""Finds each quote in its session, and derives the memory's authority from who said it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pipeline.extract import dates, typed
from pipeline.extract.candidates import Candidate, Work
from pipeline.extract.typed import Sentence
from pipeline.home import GLOBAL
from pipeline.memory import vocabulary
from pipeline.memory.authority import faithful, split_subject
from pipeline.memory.entry import Authority, Entry, Evidence, entry_text, make_id
from pipeline.memory.headings import plain_heading
from pipeline.memory.likeness import wording
from pipeline.memory.words import opposed, overlap, read, sentences
from pipeline.project import slug
from pipeline.redact import redact
from pipeline.session import Turn
from pipeline.text import fold, one_line, visible

LONGEST = 1000
_QUALIFIES = re.compile(r"(?:except|unless|but|only|otherwise|just kidding|not\b)", re.I)
_FAILURE = re.compile(r"fail|broke|error|crash|exit|hang", re.I)


@dataclass(frozen=True, slots=True)
class _Found:
    turn: Turn
    authority: Authority
    speaker: str
    quote: str
    sentence: str
    neighbours: tuple[str, ...] = ()


def _squeezed(text: str) -> str:
    return fold(re.sub(r"```\w*\n|`", "", text)).replace(" ", "")


@lru_cache(maxsize=256)
def _parts(text: str, speaker: str) -> tuple[list[Sentence], list[str]]:
    parts = typed.split(text) if speaker == "user" else [Sentence(s, False) for s in sentences(redact(visible(text)))]
    return parts, [_squeezed(part.text) for part in parts]


def _spans(quote: str, squeezed: Sequence[str]) -> Iterator[range]:
    """The sentences that each occurrence of the quote touches."""
    whole, start = "".join(squeezed), -1
    while (start := whole.find(quote, start + 1)) >= 0:
        touched, position = [], 0
        for index, text in enumerate(squeezed):
            if position < start + len(quote) and position + len(text) > start:
                touched.append(index)
            position += len(text)
        yield range(touched[0], touched[-1] + 1)


def _goes_on(sentence: Sentence, following: Sentence) -> bool:
    """Whether the next sentence is this one's exception, or what its colon announces."""
    announced = sentence.text.endswith((":", "：")) and following.typed
    return sentence.typed == following.typed and bool(announced or _QUALIFIES.match(following.text))


def _in_turn(candidate: Candidate, quote: str, turn: Turn, trust_headless: bool) -> Iterator[_Found]:
    parts, squeezed = _parts(turn.text, turn.speaker)
    claim = read(candidate.text).terms
    for span, _ in zip(_spans(_squeezed(quote), squeezed), range(5), strict=False):
        # A generous quote is narrowed to the sentences that the memory is about, and their exceptions.
        about = [i for i in span if read(parts[i].text).terms & claim] or list(span)
        end = about[-1] + 1
        while end < len(parts) and _goes_on(parts[end - 1], parts[end]):
            end += 1
        chosen = parts[about[0] : end]
        sentence = " ".join(part.text for part in chosen)
        own = all(part.typed for part in chosen)
        authority: Authority = "stated" if own else "inferred" if turn.speaker == "assistant" else "unknown"
        if own and turn.headless and not trust_headless:
            authority = "inferred"
        speaker = "pasted" if turn.speaker == "user" and not own else turn.speaker
        near = tuple(part.text for part in parts[max(0, about[0] - 2) : about[0]] if part.typed)
        yield _Found(turn, authority, speaker, quote if len(about) == len(span) else sentence, sentence, near)


def _occurrences(candidate: Candidate, turns: Sequence[Turn], trust_headless: bool) -> Iterator[_Found]:
    """Where the quote was said: the best authority first, and within it the latest."""
    quote = re.sub(
        r"^\[(?:user|assistant|tool|pasted)\] |^\$ | \((?:exit -?\d+|failed)\)$", "", redact(candidate.quote)
    )
    quote = quote.strip().strip('"“”…')
    if len(_squeezed(quote)) < 2:
        return
    latest_first = turns[::-1]
    in_messages = [
        f for t in latest_first if t.speaker == "user" for f in _in_turn(candidate, quote, t, trust_headless)
    ]
    yield from (found for found in in_messages if found.speaker == "user")
    for turn in latest_first:
        if turn.command and _squeezed(quote) in _squeezed(command := redact(turn.command)):
            yield _Found(turn, "unknown" if turn.exit_code is None else "tool", "tool", quote, command)
    for speakers in (("assistant",), ("pasted", "tool")):
        for turn in latest_first:
            if turn.speaker in speakers and _squeezed(quote) in _squeezed(redact(turn.text)):
                yield from _in_turn(candidate, quote, turn, trust_headless)
    yield from in_messages


def _only_read(turns: Iterable[Turn]) -> Iterator[str]:
    for turn in turns:
        if turn.speaker in ("tool", "pasted"):
            yield turn.text
        elif turn.speaker == "user":
            yield "\n".join(part.text for part in _parts(turn.text, "user")[0] if not part.typed)


def _echoes(sentence: str, texts: Iterable[str]) -> bool:
    terms = read(sentence).terms
    for text in texts:
        folded = text.casefold()
        if sum(term in folded for term in terms) >= min(2, len(terms)):
            for other in sentences(text):
                shared = len(terms & (theirs := read(other).terms))
                if shared >= 0.7 * len(terms) or (shared >= 2 and shared >= 0.7 * len(theirs)):
                    return True
    return False


def _lead_in(found: _Found, before: Sequence[Turn]) -> frozenset[str]:
    """Terms that a statement may take from just before its quote. Nothing that was only read is among them."""
    own = frozenset().union(*(read(text).affirmed for text in found.neighbours))
    reply = next((turn for turn in reversed(before[-3:]) if turn.speaker == "assistant"), None)
    if reply is None:
        return own
    said = read(found.sentence).terms
    closing = sentences(redact(reply.text))[-2:]
    answered = [
        s for s in closing if said or (s.endswith(("?", "？")) and vocabulary.ASSENT.match(fold(found.sentence)))
    ]
    terms = frozenset().union(*(read(text).affirmed for text in answered))
    untrusted = "\n".join(_only_read(before)).casefold()
    return own | {term for term in terms if term not in untrusted}


def _own_words(found: _Found) -> str | None:
    if len(found.sentence) <= LONGEST:
        return found.sentence
    quoted, whole = read(found.quote), read(found.sentence)
    return found.quote if len(found.quote) <= LONGEST and not opposed(quoted, whole) else None


def _statement(text: str, found: _Found, before: Sequence[Turn]) -> tuple[str, Authority] | None:
    """The model's wording if it is faithful, else the speaker's own words, else nothing."""
    plain = dates.undated(text, found.sentence, found.turn.at.date())
    claim, quoted = read(plain), read(found.quote)
    related = overlap(claim.terms, quoted.terms) >= 0.5 or len(claim.terms & quoted.specific) > 0
    if len(text) > LONGEST or not claim.terms:
        plain = ""
    if found.authority == "tool":
        failed, says_failed = found.turn.exit_code != 0, bool(_FAILURE.search(text))
        sound = failed == says_failed and faithful(plain, found.quote, "", _lead_in(found, before) | _outcome(found))
        return (text, "tool") if sound else (text, "unknown") if related and plain else None
    if faithful(plain, found.quote, found.sentence, _lead_in(found, before)) and (
        quoted.terms or found.speaker == "user"
    ):
        bare = not read(found.sentence).terms and not vocabulary.ASSENT.match(fold(found.sentence))
        return None if bare else (text, found.authority)
    translated = text.isascii() != found.quote.isascii()
    # A request for work is no memory, whatever a model made of it.
    own = None if vocabulary.is_request(fold(found.sentence)) else _own_words(found)
    return (own, found.authority) if own and quoted.terms and (related or translated) else None


def _may_head(subject: str, turns: Sequence[Turn]) -> bool:
    """Whether a subject such as "Refunds: " is a plain label, made of words that the person typed in this session."""
    messages = (_parts(turn.text, "user")[0] for turn in turns if turn.speaker == "user")
    typed_terms = frozenset().union(*(read(part.text).terms for parts in messages for part in parts if part.typed))
    return bool(plain_heading(subject.replace("_", "").rstrip(": "))) and read(subject).specific <= typed_terms


def _outcome(found: _Found) -> frozenset[str]:
    return read(f"{found.sentence} works passes succeeds fails failed error exit status {found.turn.exit_code}").terms


def _ground(candidate: Candidate, work: Work, trust_headless: bool) -> Entry | None:
    found = next(_occurrences(candidate, work.turns, trust_headless), None)
    if found is None:
        return None
    before = work.session.turns[: work.session.turns.index(found.turn)]
    if found.speaker != "user" and found.authority != "tool" and _echoes(found.sentence, work.session.loaded):
        return None
    subject, text = split_subject(one_line(redact(candidate.text)))
    if subject and _squeezed(subject) in _squeezed(found.sentence):
        subject, text = "", subject + text
    if not (statement := _statement(text, found, before)):
        return None
    text, authority = statement
    if subject and _may_head(subject, (*before, found.turn)):
        text = subject + text
    speaker = found.speaker
    if speaker == "assistant" and _echoes(found.sentence, _only_read(before)):
        authority = "unknown"
    elif speaker == "user" and len(found.sentence) > 100 and any(found.sentence in read for read in _only_read(before)):
        authority, speaker = "unknown", "pasted"
    # A bare "yes" answers a question about this project.
    general = candidate.scope == "global" and bool(read(found.sentence).terms)
    everywhere = authority == "stated" and (general or not work.root)
    quote = entry_text(_own_words(found) or found.quote)[:LONGEST]
    evidence = Evidence(quote, speaker, found.turn.at, f"{work.session.agent} {work.session.id}", found.turn.key)
    return Entry(
        make_id(found.turn.key, _squeezed(found.quote)),
        GLOBAL if everywhere else slug(work.root),
        entry_text(dates.dated(text, found.turn.at.date())),
        authority,
        found.turn.at,
        (evidence,),
        candidate.kind,
    )


def ground(candidates: Iterable[Candidate], work: Work, trust_headless: bool = False) -> list[Entry]:
    """The raw memories among the candidates. No quote, no memory."""
    raws: dict[str, Entry] = {}
    for raw in filter(None, (_ground(candidate, work, trust_headless) for candidate in candidates)):
        if raw.text and all(
            wording(raw.text) != wording(other.text) or raw.said > other.said for other in raws.values()
        ):
            raws.setdefault(raw.id, raw)
    return list(raws.values())
