"""Compares two statements by their words alone. Each test says how little or how much it takes that to show."""

import re
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from pipeline.text.clauses import Clause, clauses
from pipeline.text.clean import fold
from pipeline.text.procedures import has_steps
from pipeline.text.terms import distinctive, is_number, is_value, negative, pieces, terms, values

# "Write a test" and "add a test" ask for the same. "Open the issue" and "close the issue" do not.
_LIGHT_VERBS = frozenset({"add", "write", "create", "include", "put", "give", "ask", "let", "perform"})
# A name such as "release-manager" is one thing in common, not two.
_REST_OF_NAME = re.compile(r"(?<=[^\W\d]{2})-[^\W\d]+")


@lru_cache(maxsize=65536)
def _gist(text: str) -> tuple[str, ...]:
    """Its terms in order. No stemmer knows every language, and the start of a long word is mostly its stem."""
    verb, _, rest = (said := _REST_OF_NAME.sub("", fold(text))).partition(" ")
    ordered = sorted(terms(rest if verb in _LIGHT_VERBS else said), key=lambda term: (said.find(term[:4]), term))
    return tuple(dict.fromkeys(term[:7] if term.isalpha() else term for term in ordered))


def gist_terms(text: str) -> frozenset[str]:
    """What `likeness` compares."""
    return frozenset(_gist(text))


class Comparison(NamedTuple):
    new: str
    old: str

    @property
    def same_sense(self) -> bool:
        return negative(self.new) == negative(self.old)

    @property
    def same_terms(self) -> bool:
        return bool(terms(self.new)) and terms(self.new) == terms(self.old) and self.same_sense

    @property
    def repeats(self) -> bool:
        """Whether the new is the opening clause of the old, and perhaps others of them, with nothing of its own."""
        said, known = clauses(self.new), clauses(self.old)
        if has_steps(self.new):
            # With a step less, or in another order, it is another procedure.
            return has_steps(self.old) and [clause.words for clause in said] == [clause.words for clause in known]
        # A word such as "suite" or "command" only says what kind of thing is meant.
        kinds = terms(self.new) - distinctive(self.new)

        def is_again(clause: Clause, other: Clause) -> bool:
            once = [word for word in other.words if other.words.count(word) == clause.words.count(word) == 1]
            same = set(other.words) <= set(clause.words) <= set(other.words) | kinds
            return same and once == [word for word in clause.words if word in once]

        opens = any(is_again(clause, first) for clause in said for first in known[:1])
        return opens and all(any(is_again(clause, other) for other in known) for clause in said)

    @property
    def rewords(self) -> bool:
        """Whether the new has the old's values and sense, and most of its terms. One swapped word is the point."""
        new, old = self
        said, known = ([word for clause in clauses(text) for word in clause.words] for text in self)
        swapped = len(said) == len(known) and sum(a != b for a, b in zip(said, known, strict=True)) == 1
        same = values(new) <= terms(old) and values(old) <= terms(new) and self.same_sense
        return same and not swapped and 2 * len(distinctive(new) & distinctive(old)) > len(distinctive(old))

    @property
    def changes_number(self) -> bool:
        """Such as "port 9000" and "port 8000". Prohibitions add up, so they never qualify."""
        gained, lost = terms(self.new) - terms(self.old), terms(self.old) - terms(self.new)
        swapped = len(gained) == len(lost) == 1 and all(map(is_number, gained | lost))
        return swapped and len(terms(self.new)) > 1 and not any(map(negative, self))

    @property
    def nearly_repeats(self) -> bool:
        """Whether they are on the same point, so that an agent given both might follow either."""
        fewer, more = sorted(map(distinctive, self), key=len)
        shared = fewer & more
        if len(shared) > 1:
            words = {term for term in fewer if not is_value(term)}
            return 2 * len(shared) >= len(fewer) or 2 * len(shared & words) >= len(words)
        if shared and shared == fewer:
            return fewer == more or not self.same_sense
        # Short rules that differ in one choice: "Indent with tabs" and "Indent with spaces", "Use npm" and "Use pnpm".
        numbered = any(map(is_number, fewer)) and any(map(is_number, more))
        if shared:
            return len(fewer) == 2 and (len(more) == 2 or numbered)
        return len(fewer) == len(more) == 1 and pieces(self.new)[:1] == pieces(self.old)[:1]

    @property
    def likeness(self) -> float:
        """Of two short requests, in any language: from 0, for no term in common, to 1."""
        new, old = map(_gist, self)
        return 2 * shared / (len(new) + len(old)) if (shared := len(set(new) & set(old))) else 0

    @property
    def same_step(self) -> bool:
        """Whether one request only adds to the other, or rewords it."""
        shorter, longer = sorted(map(_gist, self), key=len)
        shared = len(set(shorter) & set(longer))
        # One word alone, such as "test", is part of too many other things.
        adds = shared == len(shorter) and 2 * shared >= len(longer) and (shared > 1 or len(longer) == 1)
        if not (adds or (shared >= 3 and self.likeness >= 0.55)):
            return False
        # Where they differ in one place only, as "a unit test" and "an integration test" do, that is the point.
        edits = SequenceMatcher(None, _gist(self.new), _gist(self.old)).get_opcodes()
        return [edit for edit, *_ in edits if edit != "equal"] != ["replace"] and self.same_sense

    def same_step_of(self, request: str) -> bool:
        """Whether two wordings of one request are one step of it. Two steps each have words of the request's own."""
        asked, first, second = (set(_gist(text)) for text in (request, *self))
        two_steps = (first - second) & asked and (second - first) & asked
        return self.likeness >= 0.5 and not two_steps and self.same_sense
