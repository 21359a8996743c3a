"""Compares statements clause by clause, word for word.

Code cannot tell which words a rule turns on, so here every word counts, in its order, but for a few that carry nothing.
A word that is missing from that list makes a comparison stricter, never looser.
"""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache

from pipeline.text.clean import fold
from pipeline.text.procedures import has_steps
from pipeline.text.terms import COMMON, NEGATION, distinctive, is_value, pieces, unnumbered
from pipeline.text.words import UNSPACED, stem

_NOT = "not"
_IDLE = frozenset(
    """
    a an the this that these those it its i me my we our us you your they their them there here
    is are be been being do does have has will should must to of in on at by for with as or then also so because since
    always ever now again still please ok okay yes use uses used using run runs need needs keep keeps remember
    """.split()  # noqa: SIM905
)
_GRAMMAR = frozenset(map(stem, COMMON))
_END = re.compile(r"[.:!?](?: |$)|[,;](?!\d)|[()—。、]| (?:-|and|but) |\b(?=(?:not|unless|except|if|because)\b)")
_REASON = re.compile(r"(?:because|since|so|as|to)\b")


@dataclass(frozen=True, slots=True)
class Clause:
    text: str
    words: tuple[str, ...]

    @property
    def terms(self) -> frozenset[str]:
        """Its words other than those of grammar, such as "not", "before" and "only"."""
        return frozenset(self.words) - _GRAMMAR

    @property
    def forbids(self) -> bool:
        return _NOT in self.words

    def keeps(self, other: "Clause", wanted: Set[str]) -> bool:
        """Whether it has the other's grammar and the wanted terms, in the other's order and sense."""
        own = iter(self.words)
        in_order = all(word in own for word in dict.fromkeys(other.words) if word in wanted or word in _GRAMMAR)
        return in_order and self.forbids == other.forbids


def _words(clause: str) -> Iterable[str]:
    for place, part in enumerate(re.split(f"([{UNSPACED}])", clause)):
        found = [part] if place % 2 else (piece for piece in pieces(part) if piece not in _IDLE)
        yield from (word if place % 2 or is_value(word) else stem(word) for word in found)


@lru_cache(maxsize=4096)
def clauses(*texts: str) -> tuple[Clause, ...]:
    folded = (fold(unnumbered(text)) for text in texts)
    parts = (part.strip() for text in folded for part in _END.split(NEGATION.sub(f" {_NOT} ", text)))
    return tuple(Clause(part, words) for part in parts if (words := tuple(_words(part))))


def _terms(found: Iterable[Clause]) -> frozenset[str]:
    return frozenset(term for clause in found for term in clause.terms)


def foreign(text: str, sources: Sequence[str]) -> str:
    """A word of grammar in the text that no source has, or a clause that their nearest gives in another sense."""
    known = clauses(*sources)
    for clause in clauses(text):
        if words := set(clause.words) & _GRAMMAR - {word for other in known for word in other.words}:
            return f'"{clause.text}"' if words == {_NOT} else ", ".join(sorted(words))
        most = max((len(clause.terms & other.terms) for other in known), default=0)
        if most and all(clause.forbids != o.forbids for o in known if len(clause.terms & o.terms) == most):
            return f'"{clause.text}"'
    return ""


@dataclass(frozen=True, slots=True)
class Rewrite:
    """What became of one statement."""

    old: str
    texts: Sequence[str]

    def _kept(self, clause: Clause, wanted: Set[str]) -> bool:
        return any(new.keeps(clause, wanted) for new in clauses(*self.texts))

    @property
    def _has(self) -> frozenset[str]:
        return _terms(clauses(*self.texts))

    @property
    def is_whole(self) -> bool:
        return all(self._kept(clause, clause.terms) for clause in clauses(self.old))

    @property
    def _keeps_steps(self) -> bool:
        """Whether a procedure is still one, with what is left of its steps in their order."""
        before, after = ([clause.words for clause in clauses(*texts)] for texts in ([self.old], self.texts))
        following = iter(after)
        in_order = all(words in following for words in before if words in after)
        return in_order and len(self.texts) == 1 and has_steps(self.texts[0])

    def _amended(self, clause: Clause, changes: Sequence[Clause]) -> bool:
        """A clause gives up no more than its changes bring, and what is left of it keeps its sense."""
        own, brought = clause.terms - _terms(changes), _terms(changes) - _terms(clauses(self.old))
        lost, left = own - self._has, own & self._has
        swapped = len(lost) <= len(brought) and any(map(is_value, lost)) <= any(map(is_value, brought))
        return (swapped or 2 * len(own) < len(clause.terms)) and (not left or self._kept(clause, left))

    def _reworded(self, clause: Clause, others: Set[str]) -> bool:
        """It keeps its values and half of what it alone says. What it only names to withdraw it may go."""
        own = clause.terms - others
        if not own:
            return bool(clause.terms - self._has) or self._kept(clause, clause.terms)
        lost = own - self._has
        return 2 * len(lost) <= len(own) and not any(map(is_value, lost)) and self._kept(clause, own - lost)

    def loss(self, later: Sequence[str] = (), earlier: Sequence[str] = (), *, verbatim: bool = False) -> str:
        """The first clause that is not accounted for, or "".

        Each clause of the `later` statements may amend the one clause that it is most about. The others stay: word for
        word if `verbatim`, and else with all their terms, unless they are being worked into `earlier` statements.
        """
        own, changes = clauses(self.old), clauses(*later)
        if has_steps(self.old) and not self._keeps_steps:
            return "its numbered steps"
        addressed = {
            max(own, key=lambda clause: (len(clause.terms & change.terms), -len(clause.terms)))
            for change in changes
            if change.terms & _terms(own)
        }
        amended = any(not self._kept(clause, clause.terms) for clause in addressed)
        for clause in own:
            if any(clause.words == new.words for new in clauses(*self.texts)):
                continue
            if clause in addressed:
                stays = self._amended(clause, changes)
            elif amended and _REASON.match(clause.text):
                # The reason for what was withdrawn goes with it.
                stays = True
            elif earlier:
                stays = not verbatim and self._reworded(clause, _terms(clauses(*earlier)))
            else:
                stays = not verbatim and self._kept(clause, clause.terms & distinctive(self.old))
            if not stays:
                return f'"{clause.text}"'
        return ""
