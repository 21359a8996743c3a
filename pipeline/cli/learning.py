"""The commands that read sessions: `run`, `tidy` and `replay`."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.app import App
from pipeline.cli.output import Everywhere, Json, Now, emit, hanging, say, tell, warn
from pipeline.config import BUILTIN
from pipeline.flow.log import MOST_LINES, change_lines, loss_lines, problem_lines, report_lines, spent
from pipeline.memory.entry import ScopeMemory
from pipeline.memory.review import awaits_review
from pipeline.report import Progress, Report
from pipeline.store.files import has_entries
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import plural

if TYPE_CHECKING:
    from pipeline.flow.replay import Replayed
    from pipeline.flow.tidy import Tidied

DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do and cost. No call, no write.")]

_MOST_SCOPES, _SAMPLES = 8, 3
_NOUNS = {"convention": "rule", "pitfall": "lesson"}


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


def _scope_lines(memory: ScopeMemory) -> Iterator[str]:
    """The entries most often met, with one of each kind before a second of any."""
    entries = sorted(memory.active(), key=lambda entry: -len(entry.evidence))
    firsts = {entry.kind: entry.id for entry in reversed(entries)}.values()
    kinds = Counter(_NOUNS.get(entry.kind, entry.kind) for entry in memory.active())
    place = memory.root or memory.scope.replace("global", "All projects")
    yield f"\n{place}: {', '.join(plural(count, kind) for kind, count in kinds.most_common())}"
    samples = sorted(entries, key=lambda entry: entry.id not in firsts)[:_SAMPLES]
    yield from (hanging(f"  {entry.id}  {entry.text}", 12) for entry in samples)
    if len(entries) > _SAMPLES:
        yield f"  …and {len(entries) - _SAMPLES:,} more."


def _found_lines(stored: StoredMemory) -> Iterator[str]:
    filled = sorted(filter(ScopeMemory.active, stored.scopes.values()), key=lambda memory: -len(memory.active()))
    yield from (line for memory in filled[:_MOST_SCOPES] for line in _scope_lines(memory))
    if len(filled) > _MOST_SCOPES:
        yield f"\n…and {plural(len(filled) - _MOST_SCOPES, 'more project')}."
    if not filled:
        yield "\nNothing is kept yet. Most sessions hold nothing, and a lesson or habit counts once it recurs."
    yield ""


def _run_lines(app: App, report: Report, verbose: bool, first: bool) -> Iterator[str]:
    keyless = app.store.config.extract.model == BUILTIN
    if not first and sum(change.change == "added" for change in report.changes) <= MOST_LINES:
        yield from report_lines(report, verbose)
        yield from ["No model is set, so most of what you say is missed. `nightcap init` chooses one."] * keyless
        return
    stored = app.read()
    filled, waiting = any(map(ScopeMemory.active, stored.scopes.values())), sum(map(awaits_review, stored.entries()))
    steps = [
        ("view", "shows all of it in your browser, with what you repeat most", filled),
        ("list", "reads every entry", filled),
        ("replay", "shows it at work on sample sessions", not filled),
        ("review", f"goes through {plural(waiting, 'entry')} that no agent gets until you agree", waiting),
        ("connect", "hands memory to your agents", not (app.home.root / "connections.json").exists()),
        ("init", "chooses a model: without one, most of what you said is missed", keyless),
        ("schedule", "does this by itself from now on", not (app.home.root / "schedule.json").exists()),
    ]
    yield from (*report_lines(report, verbose, list(_found_lines(stored))), "\nNext:")
    yield from (f"  nightcap {command:<9} {effect}" for command, effect, due in steps if due)


def run(
    now: Now = None,
    dry_run: DryRun = False,
    session: Annotated[list[str] | None, typer.Option(metavar="ID", help="Read this session now, due or not.")] = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="Read the sessions through OpenAI's Batch API, at half price.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every session with its reason.")] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", "-q", help="For a timer: print only failures, drops and replaced rules.")
    ] = False,
    json: Json = False,
) -> None:
    """Learn from idle sessions, drop unused entries and publish the summaries."""
    app = App(clock=now)
    # Until there is an entry, every run is a first run: the very first often comes before any session is idle.
    first = not (dry_run or has_entries(app.home))
    with _progress_bar(sys.stderr.isatty() and not (quiet or json)) as progress:
        report = app.run(dry_run=dry_run, sessions=session or (), batch=batch, tick=quiet, progress=progress)
    if json:
        emit(report)
    elif not report.ok or (not quiet and (report.eventful or verbose or dry_run or sys.stdout.isatty())):
        say(*_run_lines(app, report, verbose, first))
    elif losses := list(loss_lines(report)):
        say(*losses)
    warn(*problem_lines(report) if not (quiet and report.ok) else ())
    raise typer.Exit(0 if report.ok else 1)


def _tidy_lines(tidied: "Tidied") -> Iterator[str]:
    report = tidied.report
    if not tidied.entries:
        yield f"{tidied.scope} has no entries to tidy."
    elif report.dry_run:
        yield f"The model would look over {plural(tidied.entries, 'entry')} in {tidied.scope}:"
        yield from (f"  {count:>4,}  {topic}" for topic, count in tidied.topics.items())
        yield f"That would take about {spent(report.spend)}."
    else:
        yield f"The model looked over {tidied.entries - tidied.left:,} of {plural(tidied.entries, 'entry')}."
        yield from change_lines(report.changes) if report.changes else ["No entry was reworded, merged or retired."]
        yield f"Spent: {spent(report.spend)}."
        yield from ["`nightcap undo` takes it back."] * bool(report.changes)
        yield from ["`nightcap tidy` goes on from where it stopped."] * bool(tidied.left)


def tidy(
    cwd: Annotated[str, typer.Option(metavar="DIR", help="Tidy this folder's project.")] = ".",
    everywhere: Everywhere = False,
    dry_run: DryRun = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Have the model reword unclear entries, merge duplicates and sort them by topic, within the budget."""
    tidied = App(clock=now).tidy(None if everywhere else cwd, dry_run=dry_run)
    tell(tidied, json, _tidy_lines(tidied))
    warn(*problem_lines(tidied.report))
    raise typer.Exit(0 if tidied.report.ok else 1)


def _print_step(step: "Replayed") -> None:
    report = step.report
    say(f"{report.now:%Y-%m-%d}  {step.agent}  {step.session}  {step.cwd or ''}".rstrip(), bold=True)
    for item in step.recalled:
        say(f"  “{item.prompt}” recalls: {item.text}", color="cyan")
    lines = [*(f"{s.outcome}: {s.reason}" for s in report.sessions), *change_lines(report.changes)]
    say(*(f"  {line}" for line in lines), "")
    warn(*(f"  error: {error}" for error in report.errors))


def replay(
    paths: Annotated[list[Path] | None, typer.Argument(help="Transcripts or agents' homes. Default: the demo.")] = None,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep the scratch home in this new folder.")] = None,
    json: Json = False,
) -> None:
    """Watch memory change session by session, on a simulated clock. Your own memory is not touched."""
    done = App().replay(*paths or (), keep=keep, watch=(lambda step: None) if json else _print_step)
    if json:
        emit(done)
    else:
        say("Memory at the end", bold=True)
        say(*[memory.document for memory in done.stored.scopes.values() if memory.active()] or ["(empty)\n"])
        say(f"Models: {done.config.extract.model}, then {done.config.consolidate.model}. Spent: {spent(done.spend)}.")
        if not paths:
            say("`nightcap view --demo` shows this memory in your browser.")
    raise typer.Exit(0 if all(step.report.ok for step in done.steps) else 1)
