"""Counts in how many of a project's other sessions a clause was typed or an error met, which no model can see.

Only hashes are kept, and a word's is so short that many words share it. They stay out of git and of sync.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain

import msgspec

from pipeline.extract.candidates import Again, UnreadSession
from pipeline.extract.lessons.errors import complaints
from pipeline.home.paths import RECURRENCES, Home, write_file
from pipeline.memory.decay import SIGHTING_DAYS
from pipeline.text.terms import pieces, terms

# Of each project, so many sessions are kept, and as many again are added in one run.
MOST_SESSIONS, MOST_CLAUSES, MOST_SIGNATURES = 150, 120, 120
# A longer clause describes its task. A longer message is mostly pasted.
LONGEST_CLAUSE, LONGEST_MESSAGE = 14, 3000
ALIKE = 0.55

_CLAUSE_END = re.compile(r"[,;:]? (?:and|then|but|so) |[,;:] |\.\.+| - |[，。；、]")
# They frame any rule, and so are no terms. But "fix all of them" is not "fix it".
_MANNER = frozenset({"all", "every", "each", "own", "again", "before", "after", "only", "without", "not", "run", "use"})
_OF_ONE_SESSION = re.compile(r"\S*[/\\]\S*|\S*\d\S*")


class Trace(msgspec.Struct, array_like=True):
    """What one session has left."""

    source: str
    at: datetime
    clauses: set[frozenset[int]] = set()
    signatures: set[int] = set()


def _hash(text: str) -> int:
    return zlib.crc32(text.encode("utf-8", "replace"))


def _clauses(unread: UnreadSession) -> Iterator[tuple[str, str, frozenset[int]]]:
    """Each clause that the person typed, between its turn's key and the hashes of its words."""
    for turn in unread.turns:
        sentences = unread.typed(turn) if len(turn.text) <= LONGEST_MESSAGE and not turn.headless else ()
        for clause in (clause.strip() for sentence in sentences for clause in _CLAUSE_END.split(sentence)):
            if 1 < len(words := terms(clause) | _MANNER.intersection(pieces(clause))) <= LONGEST_CLAUSE:
                yield turn.key, clause, frozenset(_hash(word) & 0xFFFF for word in words)


class _Project:
    def __init__(self, traces: Iterable[Trace]) -> None:
        self.traces = {trace.source: trace for trace in traces}
        self._clauses: list[tuple[str, int]] = []
        self._holding: defaultdict[int, list[int]] = defaultdict(list)
        for trace in self.traces.values():
            self.index(trace.source, trace.clauses)

    def index(self, source: str, clauses: Iterable[frozenset[int]]) -> None:
        for words in clauses:
            for word in words:
                self._holding[word].append(len(self._clauses))
            self._clauses.append((source, len(words)))

    def likeness(self, words: frozenset[int]) -> dict[str, float]:
        """For each session with a clause like this one, how like the nearest is."""
        found: dict[str, float] = {}
        for number, shared in Counter(chain.from_iterable(self._holding.get(word, ()) for word in words)).items():
            source, size = self._clauses[number]
            if shared > 1 and (alike := shared / (size * len(words)) ** 0.5) >= found.get(source, ALIKE):
                found[source] = alike
        return found


class Recurrences:
    """Give it sessions one at a time. Meeting one again, or a further part of it, adds no session."""

    def __init__(self, home: Home) -> None:
        self._folder = home.root / RECURRENCES
        self._projects: dict[str, _Project] = {}

    def _project(self, scope: str) -> _Project:
        if scope not in self._projects:
            traces: list[Trace] = []
            with suppress(OSError, msgspec.DecodeError):
                traces = msgspec.json.decode((self._folder / f"{scope}.json").read_bytes(), type=list[Trace])
            self._projects[scope] = _Project(traces)
        return self._projects[scope]

    def _trace(self, unread: UnreadSession) -> Trace:
        traces, at = self._project(unread.scope).traces, unread.turns[-1].at
        trace = traces.get(unread.source) or Trace(unread.source, at)
        trace.at = at
        return traces.setdefault(trace.source, trace) if len(traces) < 2 * MOST_SESSIONS else trace

    def others(self, unread: UnreadSession, signature: str) -> list[Trace]:
        """The other sessions that had this very thing. Notes that this one has."""
        own, mark, age = self._trace(unread), _hash(signature), timedelta(days=SIGHTING_DAYS)
        if len(own.signatures) < MOST_SIGNATURES:
            own.signatures.add(mark)
        traces = self._project(unread.scope).traces.values()
        return [trace for trace in traces if mark in trace.signatures and trace is not own and own.at - trace.at < age]

    def _said(self, unread: UnreadSession) -> list[Again]:
        project, own = self._project(unread.scope), self._trace(unread)
        found: dict[frozenset[int], tuple[float, Again]] = {}
        for key, clause, words in _clauses(unread):
            if words not in found and len(found) < MOST_CLAUSES:
                others = {source: alike for source, alike in project.likeness(words).items() if source != own.source}
                found[words] = sum(others.values()), Again(key, clause, len(others))
        if own.source in project.traces and len(own.clauses) < MOST_CLAUSES:
            project.index(own.source, found.keys() - own.clauses)
            own.clauses.update(found)
        return [again for _, again in sorted(found.values(), key=lambda pair: -pair[0]) if again.sessions]

    def _met(self, unread: UnreadSession) -> list[Again]:
        found: dict[str, Again] = {}
        # Of failures with one error, the first that was got round tells most.
        for failure in sorted((f for f in unread.failures if f.may_recur), key=lambda failure: not failure.retry):
            lines = {_OF_ONE_SESSION.sub("", line): passage for line, passage in complaints(failure.turn).items()}
            lines.setdefault(failure.trap(failure.error), failure.error)
            counted = ((len(self.others(unread, line)), line) for line in lines if line.strip())
            sessions, line = max(counted, key=lambda pair: pair[0])
            found.setdefault(line, Again(failure.turn.key, lines[line], sessions))
        return sorted((again for again in found.values() if again.sessions), key=lambda again: -again.sessions)

    def meet(self, unread: UnreadSession) -> None:
        """Marks what in the session has come up in others, the most telling first."""
        unread.said_again.extend(self._said(unread))
        unread.met_again.extend(self._met(unread))

    def save(self) -> None:
        for scope, project in self._projects.items():
            traces = sorted((t for t in project.traces.values() if t.clauses or t.signatures), key=lambda t: t.at)
            kept = [trace for trace in traces[-MOST_SESSIONS:] if (traces[-1].at - trace.at).days < SIGHTING_DAYS]
            # They are only hints, and not worth a failed run.
            with suppress(OSError):
                write_file(self._folder / f"{scope}.json", msgspec.json.encode(kept))
