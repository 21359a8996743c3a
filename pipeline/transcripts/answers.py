"""Tells an answer that the person wrote from an option that the model wrote and they picked."""

from collections.abc import Iterable
from typing import NamedTuple

from pipeline.transcripts.values import Record, mapping, sequence, string

_MOST_OPTIONS = 50


class GivenAnswer(NamedTuple):
    question: str
    picked: list[str]
    typed: list[str]


def answer_to(question: Record, replies: Iterable[object]) -> GivenAnswer:
    """`question` is as the model asked it. A reply is one option, several joined by commas, or the person's words."""
    options = sequence(question.get("options") or question.get("choices"))[:_MOST_OPTIONS]
    labels = {(string(option) or string(mapping(option).get("label"))).strip() for option in options} - {""}
    answer = GivenAnswer(string(question.get("question")), [], [])
    for reply in filter(None, (string(reply).strip() for reply in replies)):
        picked, rest = _leading_labels(reply, labels)
        if rest and not question.get("multiSelect"):
            # "Yes, but only on Fridays" is one sentence of theirs, even where "Yes" was on offer.
            picked, rest = [], reply
        elif rest:
            last, rest = _trailing_labels(rest, labels.difference(picked))
            picked += last
        answer.picked.extend(picked)
        answer.typed.extend(filter(None, [rest]))
    return answer


def _leading_labels(reply: str, labels: set[str]) -> tuple[list[str], str]:
    picked: list[str] = []
    while fitting := [label for label in labels.difference(picked) if f"{reply},".startswith(f"{label},")]:
        picked.append(max(fitting, key=len))
        reply = reply[len(picked[-1]) + 1 :].lstrip()
    return picked, reply


def _trailing_labels(reply: str, labels: set[str]) -> tuple[list[str], str]:
    """The picks that are listed after the person's own words."""
    picked: list[str] = []
    while fitting := [label for label in labels.difference(picked) if reply.endswith(f", {label}")]:
        picked.insert(0, max(fitting, key=len))
        reply = reply.removesuffix(f", {picked[0]}")
    return picked, reply
