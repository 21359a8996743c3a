"""Loads sde-bench, whose chats settle a project's policy and sometimes amend it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pipeline.evals.datasets.cases import Case, Dataset, Label, chat
from pipeline.evals.datasets.english import COMMON, opening
from pipeline.evals.datasets.labelled import read_json

_SMALL = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SPELLED = dict(enumerate(_SMALL)) | {24: "twenty.four"}
_GLUE = {*COMMON, "plus", "exactly", "only", "then"}
# The corpus says only in prose what each amendment withdraws, so these patterns are ours.
_WITHDRAWN = {
    "boltons-overage-amended": ("No overage unit is free", r"no (?:waiver|free|grace)|any overage|free units are"),
    "boltons-retryjitter-amended": ("Backoff is capped at 60 seconds", r"(?<!\d)60(?!\d)|sixty"),
    "boltons-slalog-amended": ("All maintenance is excluded", r"maintenance"),
    "boltons-unitparse-amended": ("Disk sizes are binary too", r"uniform|(?:both|the|any|either) kind|regardless|disk"),
}


@dataclass(frozen=True, slots=True)
class _Line:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True)
class _Task:
    policy: str
    conversations: list[_Line] | list[list[_Line]]
    bug_report: str = ""


def _number(digits: str) -> str:
    spelled = _SPELLED.get(int(digits))
    return rf"(?<!\d){digits}(?!\d)" + (rf"|\b{spelled}\b" if spelled else "")


def _rule(clause: str, session: str, conversation: str) -> Label:
    """The policy is the authors' paraphrase, so only what the conversation also says is asked for."""
    words = [word for word in re.findall(r"[a-z]{3,}", clause.lower()) if word not in _GLUE]
    numbers, cues = (
        tuple(pattern for pattern in dict.fromkeys(patterns) if re.search(pattern, conversation, re.I))
        for patterns in (
            map(_number, re.findall(r"\d+", clause)),
            (rf"(?<![a-z]){opening(word)}" for word in words),
        )
    )
    return Label(session, "durable", clause, match=numbers, cues=cues or (re.escape(clause),), spread="case")


def _case(path: Path) -> Case:
    task = read_json(path, _Task)
    chats = [lines for lines in task.conversations if isinstance(lines, list)]
    chats = chats or [[line for line in task.conversations if isinstance(line, _Line)]]
    sessions = [
        chat(f"{path.stem}-{day + 1}", day, "service", ((line.role, line.text) for line in lines))
        for day, lines in enumerate(chats)
    ]
    conversation = "\n".join(line.text for lines in chats for line in lines)
    clauses = task.policy.replace("(post-amendment)", "").split(";")
    labels = [_rule(clause.strip(), sessions[-1].id, conversation) for clause in clauses if clause.strip()]
    labels = [replace(label, prompt=task.bug_report, within=frozenset(s.id for s in sessions)) for label in labels]
    if len(sessions) > 1 and path.stem in _WITHDRAWN:
        memory, pattern = _WITHDRAWN[path.stem]
        labels.append(Label(sessions[0].id, "outdated", memory, match=(pattern,), within=frozenset({sessions[0].id})))
    # The chats settle more than the policy records, so an entry outside it is not known to be false.
    return Case(path.stem, tuple(sessions), tuple(labels), judged="none", continues=path.stem.removesuffix("-amended"))


def load(folder: Path) -> Dataset:
    cases = tuple(map(_case, sorted((folder / "tasks").glob("*.json"))))
    return Dataset("sde-bench", "sde-bench, policies by its authors", cases)
