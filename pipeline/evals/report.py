"""Renders results as a table, `results.json` and one self-contained `report.html`."""

from pathlib import Path

import jinja2
import msgspec

from pipeline.evals.datasets.cases import Dataset
from pipeline.evals.measures import MEASURES, OF_HISTORIES, Difference
from pipeline.evals.results import CaseResult, Results
from pipeline.home.paths import write_file
from pipeline.text.clean import visible
from pipeline.text.redact import redact
from pipeline.transcripts.session import Session

_TURN_CHARACTERS, _MOST_TURNS = 600, 40


def table(results: Results) -> list[list[str]]:
    """A heading row, then a row for each measure that the dataset supports. Several histories also get rows apart."""
    rows = [[m.title, *(m.show(v.measures[name]) for v in results.variants)] for name, m in MEASURES.items()]
    histories = [case for case in results.cases if any(s.tallies["repeats"][1] for s in case.variants.values())]
    for case in histories if len(histories) > 1 else ():
        rows += [[heading, *[""] * len(case.variants)] for heading in ("", f"{case.id} alone")]
        for name, m in OF_HISTORIES.items():
            rows.append([m.title, *(m.show(m.figure([scored.tallies[name]])) for scored in case.variants.values())])
    return [["", *(variant.name for variant in results.variants)], *(row for row in rows if set(row[1:]) != {"-"})]


def points(difference: Difference) -> str:
    return f"{100 * difference.difference:+.1f} points ({100 * difference.low:+.1f} to {100 * difference.high:+.1f})"


def pairs(results: Results) -> dict[str, list[Difference]]:
    found: dict[str, list[Difference]] = {}
    for difference in results.comparisons:
        found.setdefault(f"{difference.first} against {difference.second}", []).append(difference)
    return found


def is_comparison(results: Results) -> bool:
    return sum(not variant.baseline for variant in results.variants) > 1


def worth_reading(results: Results) -> list[CaseResult]:
    """The cases on which the variants disagree; with only one variant, those in which it falls short."""
    if is_comparison(results):
        return [case for case in results.cases if case.disagree]
    scores = ((case, case.variants[results.variants[0].name]) for case in results.cases)
    return [case for case, scored in scores if scored.falls_short]


def _excerpt(session: Session) -> list[tuple[str, str]]:
    """A long session is shown by its user turns alone."""
    turns = [turn for turn in session.turns if len(session.turns) <= _MOST_TURNS or turn.speaker == "user"]
    texts = [(turn.speaker, redact("\n".join(filter(None, (turn.command, turn.text))))) for turn in turns]
    return [(speaker, text[:_TURN_CHARACTERS] + "…" * (len(text) > _TURN_CHARACTERS)) for speaker, text in texts]


def write(results: Results, dataset: Dataset, folder: Path) -> None:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    cases = {case.id: case for case in dataset.cases}
    page = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8")).render(
        results=results,
        table=table(results),
        pairs=pairs(results),
        points=points,
        measures=MEASURES,
        cases=[(result, cases[result.id]) for result in worth_reading(results)],
        is_comparison=is_comparison(results),
        excerpt=_excerpt,
    )
    write_file(folder / "results.json", msgspec.json.format(msgspec.json.encode(results)) + b"\n")
    write_file(folder / "report.html", visible(page).encode())
