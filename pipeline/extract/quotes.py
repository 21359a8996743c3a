"""Finds a quote in a session: who said it, and the words around it that bear on its meaning."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from pipeline.extract.candidates import Candidate
from pipeline.memory import vocabulary
from pipeline.memory.entry import Authority
from pipeline.memory.words import read
from pipeline.text.clean import fold, visible
from pipeline.text.redact import redact
from pipeline.text.words import sentences
from pipeline.transcripts import typed
from pipeline.transcripts.session import Turn
from pipeline.transcripts.typed import MessageSentence

_QUALIFIES = re.compile(r"(?:except|unless|but|only|otherwise|just kidding|not\b|that(?:'s| is) (?:wrong|not))", re.I)
_SCOPES = re.compile(r"(?:in|for|on|with|inside|during)\b", re.I)
_CLAUSE_END = re.compile(
    r"(?<=[,;:.!?])\s+|(?<=[，；。])|\s+(?=[-–—]+\s|and (?:never|always|don't|do not)\b|because\b)"
)
_DECORATION = re.compile(r"```\w*\n|`|\*\*|^\s*(?:[-*+•#]|\d+[.)])\s+", re.M)
_DIGEST_LABEL = re.compile(r"^\[(?:user|assistant|tool|pasted)\] |^\$ | \((?:exit -?\d+|failed)\)$")


@dataclass(frozen=True, slots=True)
class Found:
    turn: Turn
    authority: Authority
    speaker: str
    clause: str
    """The whole clauses that the quote touches, since a quote can be cut to change its sense."""
    sentence: str
    neighbours: tuple[str, ...] = ()


def squeezed(text: str) -> str:
    return fold(_DECORATION.sub("", text)).replace(" ", "")


@lru_cache(maxsize=256)
def _parts(text: str, speaker: str) -> tuple[list[MessageSentence], list[str]]:
    parts = (
        typed.split(text)
        if speaker == "user"
        else [MessageSentence(s, False) for s in sentences(redact(visible(text)))]
    )
    return parts, [squeezed(part.text) for part in parts]


def typed_sentences(turns: Iterable[Turn]) -> Iterator[str]:
    return (
        part.text for turn in turns if turn.speaker == "user" for part in _parts(turn.text, "user")[0] if part.typed
    )


def only_read(turns: Iterable[Turn]) -> Iterator[str]:
    for turn in turns:
        if turn.speaker in ("tool", "pasted"):
            yield turn.text
        elif turn.speaker == "user":
            yield "\n".join(part.text for part in _parts(turn.text, "user")[0] if not part.typed)


def echoes(sentence: str, texts: Iterable[str]) -> bool:
    """Whether one of the texts has a sentence of much the same terms."""
    terms = read(sentence).terms
    for text in texts if terms else ():
        folded = text.casefold()
        if sum(term in folded for term in terms) >= min(2, len(terms)):
            for other in sentences(text):
                shared = len(terms & (theirs := read(other).terms))
                if shared >= 0.7 * len(terms) or (shared >= 2 and shared >= 0.7 * len(theirs)):
                    return True
    return False


def _spans(quote: str, pieces: Sequence[str]) -> Iterator[range]:
    """The pieces that each occurrence of the quote touches."""
    whole, start = "".join(pieces), -1
    while (start := whole.find(quote, start + 1)) >= 0:
        touched, position = [], 0
        for index, text in enumerate(pieces):
            if position < start + len(quote) and position + len(text) > start:
                touched.append(index)
            position += len(text)
        yield range(touched[0], touched[-1] + 1)


def _around(quote: str, pieces: list[str], joint: str) -> str:
    """The pieces that the quote touches; all of them if it reaches beyond them."""
    span = next(_spans(quote, [squeezed(piece) for piece in pieces]), range(len(pieces)))
    return joint.join(pieces[span.start : span.stop])


def _goes_on(sentence: MessageSentence, following: MessageSentence) -> bool:
    """Whether the next sentence is this one's exception, or what its colon announces."""
    announced = sentence.text.endswith((":", "：")) and following.typed
    qualifier = _QUALIFIES.match(following.text)
    next_job = qualifier and vocabulary.TASK.match(fold(following.text[qualifier.end() :]).removeprefix("first"))
    return sentence.typed == following.typed and bool(announced or (qualifier and not next_job))


def _in_turn(candidate: Candidate, quote: str, turn: Turn, trust_headless: bool) -> Iterator[Found]:
    parts, pieces = _parts(turn.text, turn.speaker)
    claim = read(candidate.text).terms
    for span in islice(_spans(quote, pieces), 5):
        # A generous quote is narrowed to the sentences that the memory is about, and their exceptions.
        about = [i for i in span if read(parts[i].text).terms & claim] or list(span)
        end = about[-1] + 1
        while end < len(parts) and _goes_on(parts[end - 1], parts[end]):
            end += 1
        chosen = parts[about[0] : end]
        sentence = " ".join(part.text for part in chosen)
        clause = _around(quote, _CLAUSE_END.split(sentence), " ")
        if (lead := chosen[0].lead) and (read(lead).negative or read(lead).limits or _SCOPES.match(lead)):
            sentence, clause = f"{lead} {sentence}", f"{lead} {clause}"
        own = all(part.typed for part in chosen)
        authority: Authority = "stated" if own else "inferred" if turn.speaker == "assistant" else "unknown"
        if own and turn.headless and not trust_headless:
            authority = "inferred"
        speaker = "pasted" if turn.speaker == "user" and not own else turn.speaker
        near = tuple(part.text for part in parts[max(0, about[0] - 2) : about[0]] if part.typed)
        yield Found(turn, authority, speaker, clause, sentence, near)


def occurrences(candidate: Candidate, turns: Sequence[Turn], trust_headless: bool) -> Iterator[Found]:
    """Where the quote was said: the best authority first, and within it the latest."""
    quote = squeezed(_DIGEST_LABEL.sub("", redact(candidate.quote)).strip().strip('"“”…'))
    if len(quote) < 2:
        return
    latest_first = turns[::-1]
    messages = [f for t in latest_first if t.speaker == "user" for f in _in_turn(candidate, quote, t, trust_headless)]
    yield from (found for found in messages if found.speaker == "user")
    for turn in latest_first:
        if turn.command and quote in squeezed(command := redact(turn.command)):
            step = _around(quote, re.split(r"(?= (?:&&|\|\|?) |; |\n)", command), "").strip(" &|;\n")
            yield Found(turn, "unknown" if turn.exit_code is None else "tool", "tool", step, command)
    for speakers in (("assistant",), ("pasted", "tool")):
        for turn in latest_first:
            if turn.speaker in speakers and quote in squeezed(redact(turn.text)):
                yield from _in_turn(candidate, quote, turn, trust_headless)
    yield from messages
