"""`nightcap import` and `nightcap import git`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from pipeline.agents.memory_folders import folders_in_home
from pipeline.api import as_json, clock, editing, open_store, root_of
from pipeline.cli.options import Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.scope import chosen_root
from pipeline.config import Config
from pipeline.errors import UsageError
from pipeline.imports import history
from pipeline.imports.folders import Harvest, Placement, places_at, read_memory
from pipeline.imports.mining import mine
from pipeline.imports.proposals import propose
from pipeline.memory.entry import Entry
from pipeline.memory.review import score
from pipeline.store.memory import StoredMemory
from pipeline.text.clean import plural

_MOST_LINES = 40


def import_(
    path: Annotated[
        str | None,
        typer.Argument(
            metavar="[PATH|git]", help="A memory folder, or a file such as an export. Default: your agents'."
        ),
    ] = None,
    repo: Annotated[Path | None, typer.Argument(help="After `git`: a repository. Default: this one.")] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Put everything in this project.")] = None,
    everywhere: Annotated[bool, typer.Option("--global", help="Put everything in the global scope.")] = False,
    prs: Annotated[Path | None, typer.Option(metavar="FILE", help="With `git`: a `gh pr list --json` export.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the proposals, and store nothing.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Propose entries from an agent's memory, a teammate's export, or with `import git` a repository's history."""
    root = chosen_root(cwd, everywhere) if cwd else None
    store, now = open_store(), clock(now)
    if path == "git":
        if everywhere or (cwd and repo):
            raise UsageError("A repository's history goes to its own project", "Run `nightcap import git [REPO]`.")
        harvest = _from_git((repo or cwd or Path()).expanduser().absolute(), prs, now)
    elif repo or prs:
        raise UsageError("REPO and --prs go with `nightcap import git`", "Give one PATH.")
    else:
        harvest = _from_folders(path, root, everywhere, store.config)
    if dry_run or not harvest.found:
        new = _offer(store.read(now), harvest, now)
    else:
        with editing("import", now) as stored:
            new = _offer(stored, harvest, now)
    warnings = list(dict.fromkeys(harvest.warnings))
    for problem in warnings + harvest.errors:
        warn(problem)
    if json:
        listed = [as_json(e) | {"score": score(e).value, "source": e.evidence[0].source} for e in new]
        counts = {"dry_run": dry_run, "found": len(harvest.found)}
        emit(counts | {"proposals": listed, "warnings": warnings, "errors": harvest.errors})
    else:
        _print(new, len(harvest.found), dry_run)
    raise typer.Exit(1 if harvest.errors else 0)


def _from_git(folder: Path, prs: Path | None, now: datetime) -> Harvest:
    messages = history.commits(folder)
    if prs:
        messages = sorted([*messages, *history.pull_requests(prs, now)], key=lambda message: message.at)
    return Harvest(list(mine(messages, root_of(folder))))


def _from_folders(path: str | None, root: str | None, everywhere: bool, config: Config) -> Harvest:
    harvest = Harvest()
    if path is None:
        homes = (source.path for source in config.transcript_sources() if source.type != "messages")
        places = [folder for home in homes for folder in folders_in_home(home)]
    elif not (given := Path(path).expanduser().resolve()).exists():
        raise UsageError(f"{given} does not exist", "Give an agent's memory folder, or `git`.")
    elif not (places := places_at(given)):
        raise UsageError(f"{given} holds no agent's memory", "Give a memory folder, or one Markdown file.")
    fallback = root_of(".") if path and places == [given] else None
    for place in places:
        read_memory(place, Placement(root, everywhere, fallback), harvest)
    return harvest


def _offer(stored: StoredMemory, harvest: Harvest, now: datetime) -> list[Entry]:
    new: list[Entry] = []
    for memory in list(propose(stored.scopes, stored.projects, harvest.found, now)):
        if memory.scope in stored.lost:
            harvest.errors.append(str(stored.lost[memory.scope]))
            continue
        known = stored.scopes[memory.scope].entries if memory.scope in stored.scopes else {}
        new += (entry for entry in memory.entries.values() if entry.id not in known)
        stored.scopes[memory.scope] = memory
    return sorted(new, key=lambda entry: (entry.scope, -score(entry).value))


def _print(new: list[Entry], found: int, dry_run: bool) -> None:
    shown = new if dry_run else new[:_MOST_LINES]
    for scope in dict.fromkeys(entry.scope for entry in shown):
        say(f"{scope}:", bold=True)
        for entry in (entry for entry in shown if entry.scope == scope):
            text = entry.text if dry_run or len(entry.text) <= 100 else f"{entry.text[:99]}…"
            say(f"  {score(entry).value:.2f}  {entry.id}  {text}" + "  (competing)" * bool(entry.rivals))
    if len(shown) < len(new):
        say(f"…and {len(new) - len(shown):,} more.")
    verb = "would be proposed" if dry_run else "proposed"
    known = f"; {found - len(new):,} already known or turned down" * (found > len(new))
    say(f"{plural(len(new), 'entry')} {verb}{known}." if found else "Found nothing to import.")
    if new and not dry_run:
        say("No agent sees them yet. Run `nightcap review`, or `nightcap review approve all --min-score 0.7`.")
