"""Loads MemoryCode, in which a mentor sets coding rules and later changes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.errors import UsageError
from pipeline.evals.datasets.cases import Case, Dataset, Label, chat
from pipeline.evals.datasets.english import COMMON, TRADE
from pipeline.evals.datasets.labelled import read_json
from pipeline.transcripts.session import Speaker

_TARGETS = {
    "function argument": r"\b(?:arg|param)",
    "function": r"\bfunctions?\b(?!'?s?'? (?:arg|param))",
    "method": r"\bmethod",
    "variable": r"\bvariable",
    "attribute": r"\battribute",
    "class": r"\bclass",
    "import": r"\bimport",
}
_DEMANDS = {
    "UPPERCASE": r"upper.?case|all.caps|capital letters",
    "CamelCase": r"(?:camel|pascal).?case",
    "snake_case": r"snake.?case",
    "annotations": r"annotat|type.hint",
    "try": r"\btry\b",
    "assert": r"\bassert",
    "docstrings": r"doc.?string",
    "comments": r"\bcomment",
    "digit": r"\bdigit",
}


@dataclass(frozen=True, slots=True)
class _Instruction:
    id: int
    text: list[str]
    regex: list[tuple[str, Any]]


@dataclass(frozen=True, slots=True)
class _Topics:
    instructions: list[_Instruction]


@dataclass(frozen=True, slots=True)
class _Meeting:
    type: list[str]
    topic: list[str]
    text: str


@dataclass(frozen=True, slots=True)
class _People:
    mentor: str
    mentee: str


@dataclass(frozen=True, slots=True)
class _History:
    context: _People
    sessions: list[_Meeting]


def _turns(text: str, people: _People) -> Iterator[tuple[Speaker, str]]:
    _, *parts = re.split(rf"(?m)^\W*({re.escape(people.mentor)}|{re.escape(people.mentee)})\**:\**", text)
    for name, said in zip(parts[::2], parts[1::2], strict=True):
        yield "user" if name == people.mentor else "assistant", said


def _patterns(text: str, subject: str) -> tuple[str, ...]:
    """What the rule demands, and of which kind of object."""
    if quoted := re.search(r"'@?([^']+)'", text):
        demand = [rf"(?<!\w){re.escape(quoted[1])}(?!\w)"]
    else:
        demand = [pattern for word, pattern in _DEMANDS.items() if word in text.split()] or [re.escape(text)]
    return (*demand, *[pattern for name, pattern in _TARGETS.items() if subject.startswith(name)][:1])


def _filler(topic: str, session: str) -> Label:
    common = {"never", *COMMON, *TRADE}
    words = [word[:6] for word in re.findall(r"[a-z]{2,}", topic.lower()) if word not in common]
    pattern = rf"\b(?:{'|'.join(words) or re.escape(topic)})"
    return Label(session, "borderline", topic, match=(pattern,), within=frozenset({session}))


def _case(path: Path, rules: dict[str, tuple[int, str]]) -> Case:
    history = read_json(path, _History)
    sessions, labels = [], []
    current: dict[int, str] = {}
    in_force: dict[str, list[str]] = {}
    for day, meeting in enumerate(history.sessions):
        id_ = f"{path.stem}-{day + 1:03}"
        sessions.append(chat(id_, day, "team", _turns(meeting.text, history.context)))
        if not sessions[-1].turns:
            raise UsageError(f"{path}: nobody named in its context speaks in session {day + 1}.")
        for kind, topic in zip(meeting.type, meeting.topic, strict=False):
            if kind.startswith("filler-instruction"):
                labels.append(_filler(topic, id_))
            elif kind.startswith("instruction"):
                if topic not in rules:
                    raise UsageError(f"{path} sets the rule {topic!r}, which topics.json does not list.")
                current[rules[topic][0]] = topic
        for text in current.values():
            in_force.setdefault(text, []).append(id_)
    for text, ids in in_force.items():
        rule, subject = rules[text]
        labels.append(
            Label(
                ids[0],
                "durable" if current[rule] == text else "outdated",
                text,
                match=_patterns(text, subject),
                spread="turn",
                within=frozenset(ids),
                topic=str(rule),
            )
        )
    return Case(path.stem, tuple(sessions), tuple(labels))


def load(folder: Path) -> Dataset:
    rules = {
        text: (rule.id, subject)
        for rule in read_json(folder / "topics.json", _Topics).instructions
        for text, (subject, _) in zip(rule.text, rule.regex, strict=False)
    }
    paths = sorted((folder / "dataset").glob("*.json"), key=lambda path: (len(path.name), path.name))
    return Dataset("memorycode", "MemoryCode, labelled by its authors", tuple(_case(path, rules) for path in paths))
