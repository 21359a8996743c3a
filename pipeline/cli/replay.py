"""`nightcap replay`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from pipeline.agents.sources import including_opted_out, open_path
from pipeline.api import as_json, clock, matching
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.report import change_lines, spent
from pipeline.config import load_config, load_keys
from pipeline.errors import UsageError
from pipeline.flow import replay as replaying
from pipeline.flow.options import Options
from pipeline.home.bundled import bundled
from pipeline.home.paths import Home
from pipeline.models.meter import Meter
from pipeline.run.spending import calls_of, total
from pipeline.store.memory import Store


def _print_step(step: replaying.Replayed) -> None:
    report = step.report
    say(f"{report.now:%Y-%m-%d}  {step.agent}  {step.session}  {step.cwd or ''}".rstrip(), bold=True)
    for item in step.recalled:
        say(f"  “{item.prompt}” recalls: {item.text}", color="cyan")
    for line in [*(f"{s.outcome}: {s.reason}" for s in report.sessions), *change_lines(report.changes)]:
        say(f"  {line}")
    for error in report.errors:
        warn(f"  error: {error}")
    say()


def replay(
    paths: Annotated[list[Path] | None, typer.Argument(help="Transcripts or agents' homes. Default: the demo.")] = None,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the scratch home in this new folder.")] = None,
    json: Json = False,
) -> None:
    """Watch memory change session by session, on a simulated clock. Your own memory is not touched."""
    real, now = Home(), clock()
    config = load_config(real)
    load_keys(real)
    if keep and keep.exists() and (not keep.is_dir() or any(keep.iterdir())):
        raise UsageError(f"{keep} is not an empty folder", "Give --keep a new one.")
    transcripts = [transcript for path in paths or [bundled("fixtures", "demo")] for transcript in open_path(path)]
    if config.read_opted_out:
        transcripts = including_opted_out(transcripts)
    # The simulated days must not each bring a fresh budget.
    meter = Meter(config.budget, calls_of(real, now), None, now)
    steps = []
    with TemporaryDirectory() as scratch:
        home = Home(keep or scratch)
        for step in replaying.replay(home, config, transcripts, Options(meter=meter), now):
            steps.append(step)
            if not json:
                _print_step(step)
        stored = Store(home, config).read(now)
    reports = [step.report for step in steps]
    if json:
        emit(
            {
                "sessions": [session for report in reports for session in report.sessions],
                "changes": [change for report in reports for change in report.changes],
                "entries": [as_json(entry) for entry in matching(stored, "", everything=True)],
                "steps": steps,
            }
        )
    else:
        say("Memory at the end", bold=True)
        for text in [memory.document for memory in stored.scopes.values() if memory.active()] or ["(empty)\n"]:
            say(text)
        say(f"Models: {config.extract.model}, then {config.consolidate.model}. Spent: {spent(total(meter.calls))}.")
    raise typer.Exit(0 if all(report.ok for report in reports) else 1)
