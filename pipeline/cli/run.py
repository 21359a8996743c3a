"""`nightcap run`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

import msgspec
import typer

from pipeline.api import clock, open_store, start_run
from pipeline.cli.options import Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.overview import found_lines, next_steps
from pipeline.cli.report import HOW_TO_RESTORE, MOST_LINES, change_lines, expired, report_lines
from pipeline.config import BUILTIN
from pipeline.errors import NewerFormat, NightcapError
from pipeline.flow.options import Options
from pipeline.home.disk import explained
from pipeline.home.paths import Home, write_file
from pipeline.run.state import Progress, Report
from pipeline.store.files import ENTRIES
from pipeline.text.clean import visible
from pipeline.text.redact import redact

LOG_BYTES = 256_000


@contextmanager
def _progress_bar(wanted: bool) -> Iterator[Progress | None]:
    if not wanted:
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Looking", total=None)
        yield lambda step, done, total: bar.update(task, description=step, completed=done, total=total)


def _log(home: Home, lines: list[str]) -> None:
    """Add to the run log, whose oldest lines go when it is full."""
    with suppress(OSError, NightcapError):
        home.prepare()
        said = redact(visible("\n".join(lines))) if lines else "Nothing was due."
        entry = f"== {clock():%Y-%m-%d %H:%M:%S} UTC\n{said}\n".encode()
        text = (home.log.read_bytes() if home.log.exists() else b"") + entry
        write_file(home.log, text if len(text) <= LOG_BYTES else text[-LOG_BYTES:].partition(b"\n")[2])


def _has_entries(home: Home) -> bool:
    """Until there is one, every run is a first run: the very first often comes before any session is idle."""
    return any(path.stat().st_size for path in (*home.memory.glob(ENTRIES), *home.memory.glob(f"projects/*/{ENTRIES}")))


def _print(home: Home, report: Report, verbose: bool, first: bool) -> None:
    store = open_store(home)
    if first or sum(change.change == "added" for change in report.changes) > MOST_LINES:
        stored = store.read(report.now)
        lines = [*report_lines(report, verbose, list(found_lines(stored))), *next_steps(home, store.config, stored)]
    else:
        lines = list(report_lines(report, verbose))
        if store.config.extract.model == BUILTIN:
            lines.append("No model is set, so most of what you say is missed. `nightcap init` chooses one.")
    say("\n".join(lines))


def run(
    now: Now = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what is due and its cost. No call, no write.")
    ] = False,
    session: Annotated[list[str] | None, typer.Option(metavar="ID", help="Read this session now, due or not.")] = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="Send Phase 1 through OpenAI's Batch API, at half price.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every session with its reason.")] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="Print only failures, drops and replaced rules. The rest is logged.")
    ] = False,
    json: Json = False,
) -> None:
    """Learn from idle sessions, drop unused entries and publish the summaries."""
    home = Home()
    first = not (dry_run or _has_entries(home))
    try:
        with _progress_bar(sys.stderr.isatty() and not (quiet or json)) as progress:
            report = start_run(home, now, Options(by_hand=session or (), batch=batch), dry_run, progress)
    except (NightcapError, OSError) as error:
        if not dry_run and not isinstance(error, NewerFormat):
            _log(home, [f"error: {explained(error) if isinstance(error, OSError) else error}"])
        raise
    problems = [
        *(f"warning: {text}" for text in report.warnings[:MOST_LINES]),
        *(f"error: {text}" for text in report.errors),
    ]
    eventful = report.changed_transcripts or report.changes or problems or any(s.due for s in report.sessions)
    if not dry_run:
        _log(home, [*report_lines(report), *problems] if eventful or not report.ok else [])
    if json:
        emit({"ok": report.ok, **msgspec.to_builtins(report)})
    elif not report.ok or (not quiet and (eventful or verbose or dry_run or sys.stdout.isatty())):
        _print(home, report, verbose, first)
    elif expired(report) or report.replaced:
        dropped = [*change_lines(expired(report)), HOW_TO_RESTORE] if expired(report) else []
        say("\n".join([*map(str, report.replaced), *dropped]))
    for problem in problems if not (quiet and report.ok) else ():
        warn(problem)
    raise typer.Exit(0 if report.ok else 1)
