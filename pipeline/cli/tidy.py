"""`nightcap tidy`."""

from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from pipeline.api import clock, open_store, root_of
from pipeline.cli.options import Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.report import change_lines, spent
from pipeline.config import load_keys
from pipeline.flow import tidy as flow
from pipeline.run.state import Report, Run
from pipeline.text.clean import plural


def _lines(tidied: flow.Tidied, report: Report) -> Iterator[str]:
    if not tidied.entries:
        yield f"{tidied.scope} has no entries to tidy."
    elif report.dry_run:
        yield f"Phase 2 would look over {plural(tidied.entries, 'entry')} in {tidied.scope}:"
        yield from (f"  {count:>4,}  {topic}" for topic, count in tidied.topics.items())
        yield f"That would take about {spent(report.spend)}."
    else:
        yield f"Phase 2 looked over {tidied.entries - tidied.left:,} of {plural(tidied.entries, 'entry')}."
        yield from change_lines(report.changes) if report.changes else ["No entry was reworded, merged or retired."]
        yield f"Spent: {spent(report.spend)}."
        if report.changes:
            yield "`nightcap undo` takes it back."
        if tidied.left:
            yield "`nightcap tidy` goes on from where it stopped."


def tidy(
    cwd: Annotated[str, typer.Option(metavar="DIR", help="Tidy this folder's project.")] = ".",
    everywhere: Annotated[bool, typer.Option("--global", help="Tidy the entries for all projects.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say how many entries, and the cost. No call, no write.")
    ] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Have Phase 2 reword unclear entries, merge duplicates and sort them by topic, within the budget."""
    store, moment = open_store(), clock(now)
    report = Report(moment)
    load_keys(store.home)
    tidied = flow.tidy(
        Run(store.home, store.config, moment, report), store, None if everywhere else root_of(cwd), dry_run
    )
    if json:
        shown = {name: getattr(report, name) for name in ("dry_run", "changes", "spend", "warnings", "errors")}
        emit({"ok": report.ok, **msgspec.to_builtins(tidied), **shown})
    else:
        say("\n".join(_lines(tidied, report)))
    for problem in (*(f"warning: {text}" for text in report.warnings), *(f"error: {text}" for text in report.errors)):
        warn(problem)
    raise typer.Exit(0 if report.ok else 1)
