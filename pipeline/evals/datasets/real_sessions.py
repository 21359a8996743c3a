"""Loads the `real-sessions` corpus, whose labels name user turns."""

import json
from dataclasses import dataclass
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.evals.datasets.cases import Case, Dataset, Expected, Label
from pipeline.evals.datasets.labelled import read_json, sessions_of
from pipeline.text.clean import decode
from pipeline.transcripts.session import Session
from pipeline.transcripts.values import moment


@dataclass(frozen=True, slots=True)
class _Row:
    session: str
    turn: int
    label: Expected
    quote: str
    memory: str


def _label(row: _Row, session: Session, folder: Path) -> Label:
    path = folder / "sessions" / f"{row.session}.jsonl"
    lines = [json.loads(line) for line in decode(path.read_bytes()).split("\n") if line.strip()]
    times = {moment(line.get("timestamp")) for line in lines if line.get("turn") == row.turn}
    keys = frozenset(turn.key for turn in session.turns if turn.at in times and turn.speaker in ("user", "pasted"))
    if not keys:
        raise UsageError(f"{path} has no dated user line with turn {row.turn}, which labels.json names.")
    return Label(row.session, row.label, row.memory, row.quote, turns=keys)


def load(folder: Path) -> Dataset:
    rows, sessions = read_json(folder / "labels.json", list[_Row]), sessions_of(folder)
    if unknown := [row.session for row in rows if row.session not in sessions]:
        raise UsageError(f"{folder / 'labels.json'} names the session {unknown[0]}, which is not in sessions/.")
    cases = (
        Case(id_, (session,), tuple(_label(r, session, folder) for r in rows if r.session == id_), judged="stated")
        for id_, session in sessions.items()
    )
    return Dataset("real-sessions", "real sessions from SWE-Together, model-labelled", tuple(cases))
