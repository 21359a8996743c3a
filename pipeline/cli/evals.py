"""`nightcap eval`."""

import os
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pipeline.agents.sources import open_path
from pipeline.api import clock
from pipeline.cli.output import Json, emit, say, warn
from pipeline.config import load_config, load_keys
from pipeline.errors import UsageError
from pipeline.evals import report, variants
from pipeline.evals.datasets import making
from pipeline.evals.datasets.detect import open_dataset
from pipeline.evals.datasets.labelled import read_all
from pipeline.evals.measures import MEASURES
from pipeline.evals.play import Player
from pipeline.evals.recording import Recording
from pipeline.evals.results import Results, gather, shortfalls, thresholds
from pipeline.home.bundled import bundled
from pipeline.home.paths import Home
from pipeline.models.base import Phase
from pipeline.models.meter import Meter
from pipeline.run.spending import calls_of
from pipeline.store.memory import Store
from pipeline.text.clean import plural


def _make(folder: Path, paths: list[Path], json: bool) -> None:
    if not paths:
        raise UsageError("--make needs the transcripts to copy", "Run `nightcap eval --make DIR PATH...`.")
    home = Home()
    sessions, problems = read_all({t.uid: t for path in paths for t in open_path(path)}.values())
    made = making.make(folder, sessions, list(Store(home, load_config(home)).read(clock()).entries()))
    for problem in problems:
        warn(f"Left out: {problem}")
    if json:
        emit({"dataset": folder, **made, "errors": problems})
    else:
        say(f"Wrote {plural(made['sessions'], 'session')} and {plural(made['labels'], 'label')} to {folder}.")
        say(f"Edit {folder / 'labels.json'}, then run `nightcap eval {folder}`. Read the files before you share them.")
    raise typer.Exit(1 if problems else 0)


def _print(results: Results, out: Path) -> None:
    say(f"{results.dataset}: {plural(len(results.cases), 'case')} ({results.origin})\n", bold=True)
    rows = report.table(results)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("   ".join(map(str.ljust, row, widths)).rstrip(), bold=row is rows[0])
    for pair, differences in report.pairs(results).items():
        say(f"\n{pair}, with 95% intervals", bold=True)
        for d in differences:
            say(f"  {MEASURES[d.measure].title:<{widths[0]}} {d.verdict:<7} {report.points(d)}")
    lead = "Variants disagree" if report.is_comparison(results) else "Memory falls short"
    say(f"\n{lead} in {plural(len(report.worth_reading(results)), 'case')}: {out / 'report.html'}")


def _problems(results: Results, export: Path | None) -> list[str]:
    problems = [f"{plural(count, 'failure')}: {text}" for text, count in Counter(results.failures()).most_common(3)]
    if results.unanswered and export:
        problems = [f"Wrote {plural(results.unanswered, 'request')} to {export}. Pass the replies with --answers."]
    elif results.unanswered:
        problems.append(f"No answer for {plural(results.unanswered, 'request')}. --export FILE writes them out.")
    return [*(f"Left out: {warning}" for warning in results.warnings), *problems]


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
        _make(make, paths or [], json)
    if paths and len(paths) > 1:
        raise UsageError("Give one dataset", "To join transcripts into one, use --make DIR PATH...")
    # Requests name the local day, and recorded answers must fit them anywhere.
    os.environ["TZ"] = "UTC"
    time.tzset()
    home, now, least = Home(), clock(), thresholds(fail_under or ())
    config = load_config(home)
    prompts: list[tuple[Phase, Path]] = [
        ("consolidate" if path.name.startswith("consolidate") else "extract", path) for path in prompt or ()
    ]
    prompts += [("consolidate", path) for path in consolidate_prompt or ()]
    chosen = variants.choose(config, prompts, model or (), extract_only)
    if (export or answers) and not any(variant.calls_models for variant in chosen):
        raise UsageError("builtin makes no request to export or answer", "Add --model NAME.")
    recording = Recording(out / "answers.jsonl", answers or ())
    if export and (export.is_dir() or export.resolve() in [p.resolve() for p in (recording.path, *(answers or ()))]):
        raise UsageError(f"{export} is a folder or holds answers", "Give --export another file.")
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file", "Give --out a folder.")
    dataset = open_dataset(paths[0] if paths else bundled("fixtures", "eval"))
    if limit:
        dataset = dataset.spread(limit)
    if one_home:
        dataset = dataset.joined()
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    meter = None
    if not (export or answers) and any(variant.calls_models for variant in chosen):
        load_keys(home)
        meter = Meter(config.budget, calls_of(home, now), None, now)
    player, played = Player(recording, meter, backfill, bool(export), now), []
    for variant in chosen:
        hidden = not sys.stderr.isatty()
        with typer.progressbar(length=len(dataset.cases), label=variant.name, file=sys.stderr, hidden=hidden) as bar:
            played.append((variant, player.play_all(dataset.cases, variant, lambda: bar.update(1))))
    if export:
        recording.export(export)
    results = gather(dataset, played, len(recording.wanted))
    report.write(results, dataset, out)
    if json:
        emit(results)
    else:
        _print(results, out)
    for problem in (problems := [*_problems(results, export), *shortfalls(results, least)]):
        warn(problem)
    raise typer.Exit(1 if problems else 0)
