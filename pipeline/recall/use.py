"""Finds the entries that a session used by running their commands."""

from collections.abc import Mapping

from pipeline.home.paths import GLOBAL
from pipeline.memory.decay import is_dropped
from pipeline.memory.entry import ScopeMemory
from pipeline.memory.prescriptions import Prescriptions
from pipeline.store.ledger import Citation
from pipeline.transcripts.session import Session


class UseFinder:
    """A scope's entries are read only once a changed session has run a command there."""

    def __init__(self, memories: Mapping[str, ScopeMemory]) -> None:
        self._memories = memories
        self._prescriptions: dict[str, Prescriptions] = {}

    def _in(self, scope: str) -> Prescriptions:
        if scope not in self._prescriptions:
            entries = self._memories[scope].entries.values() if scope in self._memories else ()
            self._prescriptions[scope] = Prescriptions(e for e in entries if e.state == "active" or is_dropped(e))
        return self._prescriptions[scope]

    def uses(self, session: Session, scope: str) -> list[Citation]:
        """For each entry, its last use on each day."""
        found = {
            (id_, turn.at.date()): Citation(id_, turn.key, session.id, turn.at.timestamp())
            for turn in session.turns
            if turn.command and turn.exit_code is not None
            for name in (scope, GLOBAL)
            for id_ in self._in(name).followed_by(turn.command)
        }
        return list(found.values())
