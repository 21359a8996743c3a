"""Tells when a statement is a passage that the agent only read."""

from collections.abc import Iterable, Iterator, Sequence

from pipeline.memory.support import Basis
from pipeline.text.clean import fold
from pipeline.text.terms import is_name, is_number, is_value, terms
from pipeline.text.words import sentences

# A line without full stops, such as minified code, holds every word by chance. It is read in windows.
WINDOW = 400


def _likely_windows(wanted: frozenset[str], texts: Iterable[str]) -> Iterator[str]:
    """Stemming all that a session read would be slow, so a window must first show the start of some terms."""
    starts, least = {term[: max(3, len(term) - 2)] for term in wanted if not is_number(term)}, min(2, len(wanted) // 2)
    for text in texts:
        for start in range(0, max(1, len(text) - WINDOW // 2), WINDOW // 2):
            part = text[start : start + WINDOW]
            folded = part.lower() if part.isascii() else fold(part)
            if sum(term in folded for term in starts) >= max(least, 1):
                yield part


def _likely_sentences(wanted: frozenset[str], texts: Iterable[str]) -> Iterator[str]:
    """A name alone on its line, as in a listing, says nothing."""
    found = (sentence for text in texts for sentence in sentences(text))
    return _likely_windows(wanted, (s for s in found if " " in s or s[0] == "-" or not s.isascii()))


def shared_passages(statement: str, texts: Iterable[str], share: float = 0.6) -> Iterator[frozenset[str]]:
    """The terms that it shares with each sentence that holds that share of it, or that it holds nearly whole."""
    wanted = terms(statement)
    for sentence in _likely_sentences(wanted, texts):
        shared = wanted & terms(sentence)
        held_whole = len(shared) >= max(2, 0.8 * len(terms(sentence))) and len(sentence.split()) >= 4
        if shared and (len(shared) >= share * len(wanted) or (held_whole and share < 1)):
            yield shared


def loosely_echoes(statement: str, texts: Sequence[str]) -> bool:
    """Whether a few lines together hold nearly all of it, or one sentence has a value of it beside another term."""
    wanted = terms(statement)
    if any(len(Basis([lines]).holds(wanted)) >= max(2, 0.8 * len(wanted)) for lines in _likely_windows(wanted, texts)):
        return True
    planted = {term for term in wanted if is_value(term) and not is_name(term) and term not in ("0", "1")}
    holding = (terms(s) for text in texts for s in sentences(text) if any(value in s.lower() for value in planted))
    # A small number stands beside any one word by chance.
    least = max(2, len(wanted) / 3) if all(map(is_number, planted)) else 2
    return any(found & planted and len(found & wanted) >= least for found in holding)


def echoes(statement: str, texts: Iterable[str]) -> bool:
    return any(shared_passages(statement, texts))
