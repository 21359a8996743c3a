"""Gathers an evaluation into the document that `results.json` holds, and checks it against thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from pipeline.errors import UsageError
from pipeline.evals.datasets.cases import Dataset
from pipeline.evals.measures import MEASURES, Difference, Figure, compare
from pipeline.evals.play import PlayedCase
from pipeline.evals.scoring import WRONG, CaseScore, score
from pipeline.evals.variants import Variant
from pipeline.text.clean import fold

GATED = [name for name, measure in MEASURES.items() if measure.more_is_better and measure.form == "share"]


@dataclass(frozen=True, slots=True)
class VariantResult:
    name: str
    baseline: bool
    models: dict[str, str]
    prompts: dict[str, str | None]
    measures: dict[str, Figure]


@dataclass(frozen=True, slots=True)
class CaseResult:
    id: str
    tags: tuple[str, ...]
    sessions: list[str]
    disagree: bool
    variants: dict[str, CaseScore]


@dataclass(frozen=True, slots=True)
class Results:
    dataset: str
    origin: str
    variants: list[VariantResult]
    comparisons: list[Difference]
    cases: list[CaseResult]
    unanswered: int
    """Requests that can be answered now, and that `--export` writes."""
    warnings: list[str]

    def failures(self) -> list[str]:
        return [failure for case in self.cases for scored in case.variants.values() for failure in scored.failures]


def _gist(scored: CaseScore) -> object:
    """Two wordings of one labelled memory are no disagreement."""
    rest = frozenset(fold(e.text) for e in scored.entries if e.verdict in (*WRONG, "unscored"))
    return tuple(label.verdict for label in scored.labels), rest, bool(scored.failures)


def gather(dataset: Dataset, played: Sequence[tuple[Variant, Sequence[PlayedCase]]], unanswered: int) -> Results:
    scores = {variant.name: list(map(score, dataset.cases, outcomes)) for variant, outcomes in played}
    tallies = {(name, m): [scored.tallies[m] for scored in row] for name, row in scores.items() for m in MEASURES}
    variants = [
        VariantResult(
            variant.name,
            variant.baseline is not None,
            {phase: config.model for phase, config in variant.config.models.items()},
            {phase: str(config.prompt) if config.prompt else None for phase, config in variant.config.models.items()},
            {name: measure.figure(tallies[variant.name, name]) for name, measure in MEASURES.items()},
        )
        for variant, _ in played
    ]
    differences = [
        compare(name, first.name, second.name, tallies[first.name, name], tallies[second.name, name])
        for first, second in combinations(variants, 2)
        for name, measure in MEASURES.items()
        if measure.form == "share" and not first.baseline
    ]
    cases = []
    for index, case in enumerate(dataset.cases):
        row = {name: scored[index] for name, scored in scores.items()}
        disagree = len({_gist(row[variant.name]) for variant in variants if not variant.baseline}) > 1
        cases.append(CaseResult(case.id, case.tags, [session.id for session in case.sessions], disagree, row))
    comparisons = list(filter(None, differences))
    return Results(dataset.name, dataset.origin, variants, comparisons, cases, unanswered, dataset.warnings)


def thresholds(arguments: Sequence[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    for argument in arguments:
        name, _, number = argument.rpartition("=")
        if name not in ("", *GATED) or not number.replace(".", "", 1).isdecimal() or float(number) > 1:
            raise UsageError(
                f"--fail-under takes a share from 0 to 1, or MEASURE=SHARE for {', '.join(GATED)}; not {argument!r}."
            )
        found |= dict.fromkeys([name] if name else ["recall", "precision"], float(number))
    return found


def shortfalls(results: Results, least: Mapping[str, float]) -> list[str]:
    """A measure that could not be taken does not pass."""
    return [
        f"{variant.name}: {name} is {'not measured' if value is None else f'{value:.3f}'}, and must reach {floor:g}."
        for variant in results.variants
        for name, floor in least.items()
        if not variant.baseline and ((value := variant.measures[name].value) is None or value < floor)
    ]
