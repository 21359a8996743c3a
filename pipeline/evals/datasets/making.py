"""Turns the owner's transcripts and decisions into a redacted dataset to edit."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pipeline.errors import UsageError
from pipeline.evals.datasets.cases import Expected
from pipeline.home.paths import GLOBAL, write_file
from pipeline.memory.entry import TOMBSTONES, Entry
from pipeline.text.redact import redact
from pipeline.transcripts.session import Session, Turn


def _line(turn: Turn, cwd: str | None) -> str:
    # The format has no role for pasted text, and a tool's output has as little authority.
    role, name = ("tool", "pasted") if turn.speaker == "pasted" else (turn.speaker, turn.tool)
    texts = {"role": role, "content": turn.text, "cwd": cwd, "name": name, "command": turn.command}
    line: dict[str, object] = {key: redact(text) for key, text in texts.items() if text is not None}
    line["timestamp"] = turn.at.isoformat()
    if turn.exit_code is not None:
        line["exit_code"] = turn.exit_code
    if turn.failed:
        line["is_error"] = True
    return json.dumps(line, ensure_ascii=False) + "\n"


def _decision(entry: Entry) -> Expected:
    if entry.state in TOMBSTONES:
        return "rejected"
    return "durable" if entry.authority == "stated" and entry.state in ("active", "archived") else "borderline"


def _labels(name: str, session: Session, entries: Sequence[Entry]) -> Iterator[dict[str, str]]:
    keys = {turn.key for turn in session.turns}
    for entry in entries:
        if quote := next((e.quote for e in entry.evidence if e.turn in keys and e.quote), None):
            scope = "global" if entry.scope == GLOBAL or not session.cwd else "project"
            memory, label = redact(entry.text), _decision(entry)
            yield {"session": name, "label": label, "memory": memory, "quote": redact(quote), "scope": scope}


def make(folder: Path, sessions: Sequence[Session], entries: Sequence[Entry]) -> dict[str, int]:
    """One case for each session. Gives how many sessions and labels were written."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not an empty folder", "Give --make a new one.")
    if not sessions:
        raise UsageError("Those paths hold no session", "Give transcripts, or an agent's home.")
    cases, labelled = [], 0
    for number, session in enumerate(sessions, 1):
        name = f"{number:03}-{re.sub(r'[^A-Za-z0-9]+', '-', redact(session.id))[:60]}"
        lines = "".join(_line(turn, session.cwd) for turn in session.turns)
        write_file(folder / "sessions" / f"{name}.jsonl", lines.encode("utf-8", "replace"))
        labels = list(_labels(name, session, entries))
        labelled += len(labels)
        cases.append({"id": name, "sessions": [name], "labels": labels})
    document = {"name": folder.name, "origin": "the owner's sessions, labelled from their memory", "cases": cases}
    write_file(folder / "labels.json", json.dumps(document, indent=2, ensure_ascii=False).encode("utf-8", "replace"))
    return {"sessions": len(cases), "labels": labelled}
