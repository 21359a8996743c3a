"""Loads a project's history, with labels for what came up in it more than once. Its first half is learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pipeline.agents.sources import open_path
from pipeline.errors import UsageError
from pipeline.evals.datasets.cases import Case, Cue, Dataset, Label, Repeat
from pipeline.evals.datasets.labelled import check_pattern, read_json
from pipeline.text.clean import decode
from pipeline.transcripts.session import Session
from pipeline.transcripts.values import embedded, mapping, moment


@dataclass(frozen=True, slots=True)
class _Topic:
    kind: Literal["rule", "habit", "lesson", "once"]
    memory: str
    match: str
    seen: list[str]
    """Each occurrence, as SESSION or SESSION:LINE."""


def _time_of(path: str, line: int) -> datetime:
    lines = decode(Path(path).read_bytes()).split("\n")
    at = moment(mapping(embedded(lines[line - 1])).get("timestamp")) if 0 < line <= len(lines) else None
    if at is None:
        raise UsageError(f"line {line} of {path} has no timestamp", "In labels.json, name the session without a line.")
    return at


def _repeat(topic: _Topic, session: Session, at: datetime | None) -> Repeat:
    """What comes with the repeat itself is too late, and so is what comes with a call made at the same time."""
    before = [turn for turn in session.turns if at and turn.at < at]
    recalling = (turn for turn in before if turn.speaker == "user" or (turn.failed and turn.command))
    cues = tuple(Cue(session.cwd, turn.text, turn.command or "") for turn in recalling)
    prompt = next((Cue(session.cwd, t.text) for t in session.turns if t.at == at and t.speaker == "user"), None)
    return Repeat(topic.kind, topic.memory, topic.match, session.cwd, cues, prompt, before)


def _case(folder: Path) -> Case:
    labels_file = folder / "labels.json"
    read = [(transcript.read(), transcript.path) for transcript in open_path(folder / "sessions")]
    files = {session.id: (session, path) for session, path in read if session.turns and not session.skip}
    ordered = sorted((session for session, _ in files.values()), key=lambda session: (session.turns[0].at, session.id))
    if len(ordered) < 2:
        raise UsageError(f"{folder / 'sessions'} holds fewer than two sessions, so nothing in it can recur")
    learned = {session.id: session for session in ordered[: len(ordered) // 2]}
    labels, repeats = [], []
    for topic in read_json(labels_file, list[_Topic]):
        check_pattern(topic.match, str(labels_file))
        places = [(seen, "") if seen in files else seen.rpartition(":")[::2] for seen in topic.seen]
        for seen, (name, line) in zip(topic.seen, places, strict=True):
            if name not in files or not (line or "1").isdecimal():
                raise UsageError(f"{labels_file} names {seen}, which is not in sessions/", "Write SESSION:LINE.")
        if not (first := next((name for name, _ in places if name in learned), None)):
            continue
        # The patterns can miss a paraphrase, and a habit asked for once is rightly not kept.
        labels.append(Label(first, "borderline", topic.memory, match=(topic.match,)))
        for name, line in places:
            if name not in learned and topic.kind != "once":
                session, path = files[name]
                repeats.append(_repeat(topic, session, _time_of(path, int(line)) if line else None))
    later = tuple(ordered[len(learned) :])
    prompts = (Cue(session.cwd, turn.text) for session in later for turn in session.turns if turn.speaker == "user")
    related = {repeat.prompt for repeat in repeats}
    others = tuple(cue for cue in prompts if cue not in related)
    sessions = tuple(learned.values())
    return Case(folder.name, sessions, tuple(labels), (), "none", tuple(repeats), others=others, later=later)


def load(folder: Path, histories: Sequence[Path]) -> Dataset:
    return Dataset(folder.name, "the first half of each history, scored on its second", tuple(map(_case, histories)))
