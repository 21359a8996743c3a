"""Tells when a statement is a passage that the agent only read."""

from collections.abc import Iterable, Iterator

from pipeline.text.clean import fold
from pipeline.text.terms import is_number, terms
from pipeline.text.words import sentences

# A line without full stops, such as minified code, holds every word by chance. It is read in windows.
WINDOW = 400


def _likely_sentences(wanted: frozenset[str], texts: Iterable[str]) -> Iterator[str]:
    """Stemming all that a session read would be slow, so a sentence must first show the start of some terms."""
    starts, least = {term[: max(3, len(term) - 2)] for term in wanted if not is_number(term)}, min(2, len(wanted) // 2)
    for sentence in (sentence for text in texts for sentence in sentences(text)):
        for start in range(0, max(1, len(sentence) - WINDOW // 2), WINDOW // 2):
            part = sentence[start : start + WINDOW]
            folded = part.lower() if part.isascii() else fold(part)
            if sum(term in folded for term in starts) >= max(least, 1):
                yield part


def shared_passages(statement: str, texts: Iterable[str], share: float = 0.6) -> Iterator[frozenset[str]]:
    """The terms that it shares with each sentence that holds that share of it, or that it holds nearly whole."""
    wanted = terms(statement)
    for sentence in _likely_sentences(wanted, texts):
        shared = wanted & terms(sentence)
        held_whole = len(shared) >= max(2, 0.8 * len(terms(sentence))) and len(sentence.split()) >= 4
        if shared and (len(shared) >= share * len(wanted) or (held_whole and share < 1)):
            yield shared


def echoes(statement: str, texts: Iterable[str]) -> bool:
    return any(shared_passages(statement, texts))
