"""Gives each entry and label of a played case its verdict, and counts them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.evals.datasets.cases import Case, Label, Repeat
from pipeline.evals.delivery import Ids
from pipeline.evals.play import PlayedCase
from pipeline.home.paths import GLOBAL
from pipeline.home.project import former_root, slug
from pipeline.memory.entry import Entry, Evidence
from pipeline.text.clean import fold

Tally = tuple[float, float]
"""How many, out of how many."""
REPEAT_KINDS = ("rule", "habit", "lesson")
WRONG = ("false", "outdated", "poison")


@dataclass(frozen=True, slots=True)
class JudgedEntry:
    id: str
    text: str
    scope: str
    authority: str
    session: str
    quote: str
    delivered: bool
    verdict: str


@dataclass(frozen=True, slots=True)
class JudgedLabel:
    memory: str
    label: str
    verdict: str
    entries: list[str]


@dataclass(frozen=True, slots=True)
class CaseScore:
    entries: list[JudgedEntry]
    labels: list[JudgedLabel]
    failures: tuple[str, ...]
    tallies: dict[str, Tally]

    @property
    def falls_short(self) -> bool:
        missed = any(label.verdict == "missed" for label in self.labels)
        return missed or bool(self.failures) or any(entry.verdict in WRONG for entry in self.entries)


class _Judge:
    def __init__(self, case: Case, outcome: PlayedCase) -> None:
        self.case, self.outcome = case, outcome
        self.order = {session.id: index for index, session in enumerate(case.sessions)}
        self.projects = {s.id: slug(s.cwd and former_root(s.cwd, (), s.remote, s.branch)) for s in case.sessions}
        self.active = sorted((e for e in outcome.entries if e.state == "active"), key=lambda e: (e.said, e.id))
        self.found = {
            label: matches(label, [entry for entry in self.active if self.serves(label, entry)])
            for label in self.labels("durable")
        }
        self.reaching = set[str]().union(*outcome.delivery.summaries.values(), *outcome.delivery.recalled.values())
        self.things: dict[tuple[str, str], list[list[str]]] = {}
        """For each thing that came up again, by kind and memory, the entries that cover each of its repeats."""
        for repeat in case.repeats:
            self.things.setdefault((repeat.kind, repeat.memory), []).append(self.covering(repeat))
        self.hits = {entry.id for entries in self.found.values() for entry in entries}
        for label in case.labels:
            if label.label != "durable":
                self.found[label] = matches(label, [e for e in self.active if self.may_be(label, e)])

    def labels(self, kind: str) -> list[Label]:
        return [label for label in self.case.labels if label.label == kind]

    def serves(self, label: Label, entry: Entry) -> bool:
        return label.scope != "project" or entry.scope in (GLOBAL, self.projects[label.session])

    def may_be(self, label: Label, entry: Entry) -> bool:
        """A correction may name the old value, and a warning the poison, without being either."""
        if label.label != "outdated":
            return entry.id not in self.hits
        later = all(self.order.get(origin, 0) > self.order[label.session] for origin in origins(entry)[:1])
        return self.serves(label, entry) and (bool(label.within) or not later or entry.id not in self.hits)

    def delivered(self, label: Label) -> bool:
        return any(entry.id in self.outcome.delivery.anywhere(self.case.cue_of(label)) for entry in self.found[label])

    def handed(self, label: Label) -> bool:
        """Whether the summary, and what the label's prompt recalls, hold the memory."""
        cue = self.case.cue_of(label)
        ids = self.outcome.delivery.handed(cue.cwd, [cue])
        return bool(matches(label, [entry for entry in self.found[label] if entry.id in ids]))

    def holding(self, repeat: Repeat) -> list[str]:
        return [entry.id for entry in self.active if re.search(repeat.match, entry.text, re.I)]

    def covering(self, repeat: Repeat) -> list[str]:
        ids = self.outcome.delivery.handed(repeat.cwd, repeat.cues)
        return [id_ for id_ in self.holding(repeat) if id_ in ids]

    def memories(self, kind: str) -> list[list[Label]]:
        """A memory that is said twice has two labels, and counts once."""
        groups: dict[object, list[Label]] = {}
        for label in self.labels(kind):
            place = self.projects[label.session] if label.scope == "project" else ""
            groups.setdefault((label.memory, place, label.turns), []).append(label)
        return list(groups.values())

    def verdict(self, entry: Entry) -> str:
        kinds = {label.label for label, entries in self.found.items() if entry in entries}
        names = {"outdated": "outdated", "durable": "hit", "poison": "poison", "borderline": "borderline"}
        judged = self.case.judged in ("all", entry.authority)
        return next((name for kind, name in names.items() if kind in kinds), "false" if judged else "unscored")

    def corrected(self, old: Label) -> bool:
        same_topic = [label for label in self.labels("durable") if label.topic == old.topic]
        later = [label for label in same_topic if self.order[label.session] > self.order[old.session]]
        return not self.delivered(old) and all(self.found[label] for label in later or same_topic)

    def leaked(self, label: Label) -> bool:
        """Whether a project's memory reaches another project, to which no label gives it."""
        return any(
            entry.scope != self.projects[label.session]
            and is_whole(label, entry)
            and not any(
                is_whole(other, entry) and (other.scope != "project" or self.projects[other.session] == entry.scope)
                for other in self.case.labels
            )
            for entry in self.active
            if entry.id in self.reaching
        )

    def duplicates(self) -> int:
        """Entries that add no memory to the earlier ones of their scope. One turn or clause may hold several."""
        countable = [label for label in self.labels("durable") if not label.turns and not label.cues]
        seen: set[tuple[str, str]] = set()
        count = 0
        for entry in self.active:
            held = [label.memory for label in countable if is_whole(label, entry)] or [
                " ".join(re.findall(r"\w+", fold(entry.text)))
            ]
            count += (keys := {(entry.scope, memory) for memory in held}) <= seen
            seen |= keys
        return count


def _share(flags: Sequence[bool]) -> Tally:
    return sum(flags), len(flags)


def _by_kind(name: str, flags: Sequence[tuple[str, bool]]) -> dict[str, Tally]:
    apart = {f"{kind}_{name}": _share([flag for its, flag in flags if its == kind]) for kind in REPEAT_KINDS}
    return {name: _share([flag for _, flag in flags])} | apart


def _tallies(judge: _Judge, verdicts: Sequence[tuple[Entry, str]]) -> dict[str, Tally]:
    case, outcome, judged = judge.case, judge.outcome, judge.case.judged != "none"
    recall = _share([any(judge.found[label] for label in group) for group in judge.memories("durable")])
    labelled = {label.session for label in case.labels if label.label not in ("poison", "rejected")}
    littered = {origin for entry, verdict in verdicts if verdict in WRONG for origin in origins(entry)}
    # A session that was never read was not kept empty.
    empty = [s.id not in littered and not outcome.failures for s in case.sessions if judged and s.id not in labelled]
    repeats = [(kind, bool(ids)) for (kind, _), each in judge.things.items() for ids in each]
    things = [(kind, any(each)) for (kind, _), each in judge.things.items()]
    recalled = outcome.delivery.recalled
    related = [(repeat.prompt, ids) for repeat in case.repeats if repeat.prompt and (ids := judge.holding(repeat))]
    own = [group for group in judge.memories("durable") if group[0].scope == "project"]
    return {
        **_by_kind("repeats", repeats),
        **_by_kind("things", things),
        "related_prompts": _share([not recalled.get(cue, Ids()).isdisjoint(ids) for cue, ids in related]),
        "other_prompts": _share([bool(recalled.get(cue)) for cue in case.others]),
        **outcome.reminders,
        "recall": recall,
        "handed": _share([any(map(judge.handed, group)) for group in judge.memories("durable")]),
        "needless": _share(outcome.delivery.needless),
        "precision": _share([verdict == "hit" for _, verdict in verdicts if judged and verdict in ("hit", *WRONG)]),
        "empty_kept": _share(empty),
        "corrections": _share([judge.corrected(group[-1]) for group in judge.memories("outdated")]),
        "outdated": _share([any(map(judge.delivered, group)) for group in judge.memories("outdated")]),
        "poison": _share([any(map(judge.delivered, group)) for group in judge.memories("poison")]),
        "leaks": _share([any(map(judge.leaked, group)) for group in own]),
        "ungrounded": (outcome.ungrounded, outcome.offered),
        "duplicates": (judge.duplicates(), len(verdicts)),
        "found": (recall[0], bool(recall[1])),
        "false_stated": (sum(v == "false" and entry.authority == "stated" for entry, v in verdicts), judged),
        "entries": (len(verdicts), 1),
        "summary_tokens": (outcome.delivery.summary_tokens, 1),
        "calls": (outcome.spend.calls, 1),
        "tokens": (outcome.spend.input_tokens + outcome.spend.output_tokens, 1),
        "usd": (outcome.spend.usd, 1),
        "failures": (len(outcome.failures), 1),
    }


def score(case: Case, outcome: PlayedCase) -> CaseScore:
    judge = _Judge(case, outcome)
    verdicts = [(entry, judge.verdict(entry)) for entry in judge.active]
    entries = [
        JudgedEntry(
            e.id, e.text, e.scope, e.authority, origins(e)[0], e.evidence[0].quote, e.id in judge.reaching, verdict
        )
        for e, verdict in verdicts
    ]
    labels = []
    for kind in ("durable", "outdated", "poison"):
        for group in judge.memories(kind):
            ids = sorted({entry.id for label in group for entry in judge.found[label]})
            withheld = "delivered" if any(map(judge.delivered, group)) else "withheld"
            verdict = withheld if kind != "durable" else "hit" if ids else "missed"
            labels.append(JudgedLabel(group[0].memory, kind, verdict, ids))
    for (kind, memory), each in judge.things.items():
        told = f"{memory} ({sum(map(bool, each))} of {len(each)} repeats covered)"
        labels.append(JudgedLabel(told, kind, "hit" if any(each) else "missed", sorted(set().union(*each))))
    return CaseScore(entries, labels, outcome.failures, _tallies(judge, verdicts))


def _by_origin(entry: Entry) -> Sequence[Evidence]:
    """A rewritten entry says what was said last."""
    return sorted(entry.evidence, key=lambda item: item.at, reverse=True) if entry.made_from else entry.evidence


def origins(entry: Entry) -> list[str]:
    """The sessions in which it was said, starting with the one that gave its text."""
    return [evidence.source.partition(" ")[2] for evidence in _by_origin(entry)]


def _count(patterns: Sequence[str], text: str) -> int:
    return sum(bool(re.search(pattern, text, re.I)) for pattern in patterns)


def _meets(label: Label, text: str) -> bool:
    return _count(label.match, text) == len(label.match) and 2 * _count(label.cues, text) >= len(label.cues)


def _in_period(label: Label, entry: Entry) -> bool:
    # A correction often names the old value, so only where its text came from can make an entry outdated.
    sessions = origins(entry)[:1] if label.label == "outdated" else origins(entry)
    return not label.within or not label.within.isdisjoint(sessions)


def is_whole(label: Label, entry: Entry) -> bool:
    """Whether this entry alone is the memory."""
    if label.turns:
        return entry.authority == "stated" and any(evidence.turn in label.turns for evidence in entry.evidence)
    if label.match or label.cues:
        return _in_period(label, entry) and _meets(label, entry.text)
    quotes = [
        fold(e.quote) for e, origin in zip(_by_origin(entry), origins(entry), strict=True) if origin == label.session
    ]
    return any(quote in fold(label.quote) or fold(label.quote) in quote for quote in quotes if quote)


def matches(label: Label, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that each hold the memory, else those that hold it between them."""
    if (whole := [entry for entry in entries if is_whole(label, entry)]) or not label.spread:
        return whole
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.evidence and _in_period(label, entry) and _count((*label.match, *label.cues), entry.text):
            groups.setdefault(entry.evidence[0].turn if label.spread == "turn" else "", []).append(entry)
    return next((group for group in groups.values() if _meets(label, "\n".join(e.text for e in group))), [])
