"""Loads Nightcap's own format for a dataset, and transcripts without labels."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import TypeAdapter, ValidationError

from pipeline.agents.sources import open_path
from pipeline.errors import NightcapError, UsageError
from pipeline.evals.datasets.cases import Case, Dataset, Expected, Label
from pipeline.memory.settings import Table
from pipeline.text.clean import decode
from pipeline.transcripts.session import Session, Transcript

T = TypeVar("T")


class _Label(Table):
    session: str
    label: Expected
    memory: str
    quote: str = ""
    match: tuple[str, ...] = ()
    prompt: str = ""
    scope: Literal["project", "global"] | None = None


class _Case(Table):
    id: str
    sessions: tuple[str, ...]
    tags: tuple[str, ...] = ()
    labels: tuple[_Label, ...] = ()


class _Labels(Table):
    name: str = ""
    origin: str = "labels of unstated origin"
    cases: tuple[_Case, ...]


def read_json(path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(decode(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise UsageError(f"{path}: {where}: {problem['msg']}", "Mend it; docs/eval.md has the format.") from error


def read_all(transcripts: Iterable[Transcript]) -> tuple[list[Session], list[str]]:
    """The sessions that can be learned from, and why any file could not be read."""
    sessions, problems = [], []
    for transcript in transcripts:
        try:
            sessions.append(transcript.read())
        except (NightcapError, OSError) as error:
            problems.append(str(error))
    return sorted((s for s in sessions if s.turns and not s.skip), key=lambda session: session.id), problems


def sessions_of(folder: Path) -> dict[str, Session]:
    sessions, problems = read_all(open_path(folder / "sessions"))
    if problems:
        raise UsageError(problems[0])
    return {session.id: session for session in sessions}


def check_pattern(pattern: str, where: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise UsageError(f"{where}: {pattern!r} is not a regular expression: {error}.") from error


def _check(case: _Case, sessions: dict[str, Session], where: str) -> None:
    if not case.sessions:
        raise UsageError(f"{where} has no sessions", "Name one, or remove the case.")
    for name in case.sessions:
        if name not in sessions:
            raise UsageError(f"{where} names the session {name}, but sessions/ holds no such conversation.")
    for label in case.labels:
        if label.session not in case.sessions:
            raise UsageError(f"{where} has a label for {label.session}, which is not among its sessions.")
        if not label.match and not label.quote.strip():
            raise UsageError(f"{where} has a label that no entry could match", "Give it `match` or `quote`.")
        for pattern in label.match:
            check_pattern(pattern, where)


def labelled(folder: Path) -> Dataset:
    path = folder / "labels.json"
    document, sessions = read_json(path, _Labels), sessions_of(folder)
    cases: dict[str, Case] = {}
    for case in document.cases:
        _check(case, sessions, f"{path}: case {case.id}")
        if case.id in cases:
            raise UsageError(f"{path}: two cases have the id {case.id}", "Rename one.")
        labels = tuple(Label(**label.model_dump()) for label in case.labels)
        cases[case.id] = Case(case.id, tuple(sessions[name] for name in case.sessions), labels, case.tags)
    return Dataset(document.name or folder.name, document.origin, tuple(cases.values()))


def unlabelled(path: Path) -> Dataset:
    sessions, problems = read_all(open_path(path))
    return Dataset(path.name, "no labels", tuple(Case(s.id, (s,), judged="none") for s in sessions), problems)
