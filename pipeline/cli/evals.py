"""`nightcap eval`."""

from pathlib import Path
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.cli.output import Json, emit, say, tell, warn
from pipeline.errors import UsageError
from pipeline.evals import report
from pipeline.evals.measures import FEWEST_CASES, MEASURES
from pipeline.evals.results import Results
from pipeline.text.clean import plural


def _print(results: Results, out: Path) -> None:
    say(f"{results.dataset}: {plural(len(results.cases), 'case')} ({results.origin})\n", bold=True)
    rows = report.table(results)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("   ".join(map(str.ljust, row, widths)).rstrip(), bold=row is rows[0])
    pairs, enough = report.pairs(results), len(results.cases) >= FEWEST_CASES
    if pairs and not enough:
        say(f"\nWith fewer than {FEWEST_CASES} cases, no difference can be told from chance.")
    for pair, differences in pairs.items() if enough else ():
        say(f"\n{pair}, with 95% intervals", bold=True)
        for d in differences:
            say(f"  {MEASURES[d.measure].title:<{widths[0]}} {d.verdict:<7} {report.points(d)}")
    lead = "Variants disagree" if report.is_comparison(results) else "Memory falls short"
    say(f"\n{lead} in {plural(len(report.worth_reading(results)), 'case')}: {out / 'report.html'}")


def eval_(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DATASET]", help="A dataset or transcripts. Default: the bundled set."),
    ] = None,
    prompt: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A Phase 1 prompt; Phase 2 if named consolidate*.")
    ] = None,
    consolidate_prompt: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A Phase 2 prompt.")] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A model for both phases, or PHASE1,PHASE2.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For reports and recorded answers.")] = Path("nightcap-eval"),
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Call no model; write unanswered requests as Batch input.")
    ] = None,
    answers: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Call no model; read answers from Batch output.")
    ] = None,
    backfill: Annotated[bool, typer.Option("--backfill", help="Play all of a case's sessions in one run.")] = False,
    one_home: Annotated[
        bool, typer.Option("--one-home", help="Play all cases together, as one person's memory.")
    ] = False,
    extract_only: Annotated[bool, typer.Option("--extract-only", help="Do Phase 2 by the builtin rules.")] = False,
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Take N cases, evenly spread.")] = None,
    fail_under: Annotated[
        list[str] | None, typer.Option(metavar="[MEASURE=]SHARE", help="Exit 1 below this recall and precision.")
    ] = None,
    make: Annotated[Path | None, typer.Option(metavar="DIR", help="Make a dataset of the given transcripts.")] = None,
    json: Json = False,
) -> None:
    """Compare prompts and models on a dataset, in scratch homes. Your own memory is not touched."""
    if make:
        made = App().make_dataset(make, *paths or ())
        warn(*(f"Left out: {problem}" for problem in made["errors"]))
        wrote = f"Wrote {plural(made['sessions'], 'session')} and {plural(made['labels'], 'label')} to {make}."
        advice = f"Edit {make / 'labels.json'}, then run `nightcap eval {make}`. Read the files before you share them."
        tell(made, json, [wrote, advice])
        raise typer.Exit(1 if made["errors"] else 0)
    if paths and len(paths) > 1:
        raise UsageError("Give one dataset", "To join transcripts into one, use --make DIR PATH...")
    done = App().eval(
        *paths or (),
        prompt=prompt or (),
        consolidate_prompt=consolidate_prompt or (),
        model=model or (),
        out=out,
        export=export,
        answers=answers or (),
        backfill=backfill,
        one_home=one_home,
        extract_only=extract_only,
        limit=limit,
        fail_under=fail_under or (),
    )
    if json:
        emit(done)
    else:
        _print(done.results, out)
    warn(*done.problems)
    raise typer.Exit(1 if done.problems else 0)
