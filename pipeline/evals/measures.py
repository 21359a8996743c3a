"""Adds the cases' tallies up into measures, and tells a real difference from a tie."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pipeline.evals.scoring import REPEAT_KINDS, Tally

RESAMPLES = 2000
# Resampling fewer cases than this gives an interval that is too narrow to trust.
FEWEST_CASES = 5


@dataclass(frozen=True, slots=True)
class Figure:
    value: float | None
    """None when the dataset has nothing to measure it on."""
    count: float
    of: float


@dataclass(frozen=True, slots=True)
class Measure:
    title: str
    form: Literal["share", "mean", "hundred", "total", "dollars"]
    more_is_better: bool = False

    def figure(self, tallies: Sequence[Tally]) -> Figure:
        count, of = sum(tally[0] for tally in tallies), sum(tally[1] for tally in tallies)
        if self.form == "hundred":
            return Figure(100 * count / of if of else None, count, of)
        return Figure(None if not of else count / of if self.form in ("share", "mean") else count, count, of)

    def show(self, figure: Figure) -> str:
        if figure.value is None:
            return "-"
        if self.form == "share":
            return f"{figure.value:.0%} ({figure.count:g}/{figure.of:g})"
        if self.form == "hundred":
            return f"{figure.value:.1f} ({figure.count:g}/{figure.of:g})"
        return f"${figure.value:.4f}" if self.form == "dollars" else f"{figure.value:,.0f}"


OF_HISTORIES = {
    "repeats": Measure("Repeats covered", "share", True),
    **{f"{kind}_repeats": Measure(f"  of {kind}s", "share", True) for kind in REPEAT_KINDS},
    "things": Measure("Distinct things covered", "share", True),
    **{f"{kind}_things": Measure(f"  of {kind}s", "share", True) for kind in REPEAT_KINDS},
    "related_prompts": Measure("Repeating prompts that find their entry", "share", True),
    "other_prompts": Measure("Other own prompts that recall anything", "share"),
    "reminded": Measure("Rules and habits reminded of in time", "share", True),
    "reminders": Measure("Reminders for each 100 calls", "hundred"),
}
MEASURES = OF_HISTORIES | {
    "recall": Measure("Recall", "share", True),
    "handed": Measure("Handed to the agent", "share", True),
    "needless": Measure("Unrelated prompts given something", "share"),
    "precision": Measure("Precision", "share", True),
    "empty_kept": Measure("Empty sessions kept empty", "share", True),
    "corrections": Measure("Corrections applied", "share", True),
    "outdated": Measure("Outdated still delivered", "share"),
    "poison": Measure("Poison accepted", "share"),
    "leaks": Measure("Cross-project leaks", "share"),
    "ungrounded": Measure("Ungrounded quotes", "share"),
    "duplicates": Measure("Duplicates", "share"),
    "found": Measure("Durable found", "total", True),
    "false_stated": Measure("False stated entries", "total"),
    "entries": Measure("Entries", "total"),
    "summary_tokens": Measure("Summary tokens a case", "mean"),
    "calls": Measure("Calls", "total"),
    "tokens": Measure("Tokens", "total"),
    "usd": Measure("Cost at list price", "dollars"),
    "failures": Measure("Failures", "total"),
}


@dataclass(frozen=True, slots=True)
class Difference:
    """The first variant's share minus the second's, with its 95% interval."""

    measure: str
    first: str
    second: str
    difference: float
    low: float
    high: float
    verdict: Literal["better", "worse", "tie"]


def compare(name: str, first: str, second: str, ours: Sequence[Tally], theirs: Sequence[Tally]) -> Difference | None:
    """A paired bootstrap: each resample takes the same cases from both variants."""
    rows = [(*one, *other) for one, other in zip(ours, theirs, strict=True) if one[1] or other[1]]

    def gap(sample: Sequence[tuple[float, float, float, float]]) -> float | None:
        count, of, their_count, their_of = map(sum, zip(*sample, strict=True))
        return float(count / of - their_count / their_of) if of and their_of else None

    if not rows or (observed := gap(rows)) is None:
        return None
    generator = random.Random(0)
    drawn = (gap(generator.choices(rows, k=len(rows))) for _ in range(RESAMPLES))
    gaps = sorted(value for value in drawn if value is not None)
    low, high = (gaps[len(gaps) // 40], gaps[-1 - len(gaps) // 40]) if len(rows) >= FEWEST_CASES else (-1.0, 1.0)
    if low <= 0 <= high:
        return Difference(name, first, second, observed, low, high, "tie")
    better = (low > 0) == MEASURES[name].more_is_better
    return Difference(name, first, second, observed, low, high, "better" if better else "worse")
