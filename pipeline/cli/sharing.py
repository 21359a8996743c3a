"""The commands that take memory along: `sync`, `link`, `export` and `import`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.app.sharing import Imported
from pipeline.cli.output import Everywhere, Json, Now, chosen_folder, emit, say, tell, warn
from pipeline.errors import UsageError
from pipeline.flow.log import MOST_LINES, change_lines
from pipeline.memory.review import LIKELY, score
from pipeline.text.clean import one_line, plural


def sync(
    remote: Annotated[
        str | None, typer.Argument(metavar="[REMOTE]", help="A private git repository's URL or path. It is remembered.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop syncing this machine. Its memory stays.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Keep memory the same on all your machines, through a private git repository. After this, runs do it."""
    app, at_terminal, closing = App(clock=now), sys.stdin.isatty() and not json, list[str]()
    if stop:
        if remote is not None:
            raise UsageError("--stop takes no REMOTE", "Run `nightcap sync --stop`.")
        was = (stopped := app.stop_syncing())["stopped"]
        told = f"Stopped syncing. Memory stays as it is, here and in {was}." if was else "This machine does not sync."
        return tell(stopped, json, [told])

    def ask(remote: str) -> None:
        warn(
            f"Every entry goes to {remote}, with the quotes from your sessions that it rests on, so keep that "
            "repository private. Transcripts, keys and the ledger stay here."
        )
        if at_terminal:
            typer.confirm("Go on?", default=True, abort=True)
        closing.append("Every `nightcap run` syncs from now on, until `nightcap sync --stop`.")

    synced = app.sync(remote, may_ask=at_terminal, on_new=ask)
    warn(*synced.warnings)
    counts = f"{plural(len(synced.changes), 'change')} here, {plural(synced.sent, 'entry')} sent"
    return tell(synced, json, [*change_lines(synced.changes), f"Synced with {synced.remote}: {counts}.", *closing])


def _project_lines(app: App) -> Iterator[str]:
    for project in (projects := app.projects()):
        scope = project.memory.scope
        yield f"{scope}  {plural(len(project.memory.active()), 'entry')}"
        yield from (f"  {remote}" for remote in project.remotes)
        yield from (f"  {folder}" + "  (gone)" * (not Path(folder).is_dir()) for folder in project.folders)
        if twin := project.other:
            yield f"  It is the same repository as {twin.scope}: `nightcap link {twin.scope} {scope}` joins them."
    yield from ["No project has any memory yet."] * (not projects)


def link(
    project: Annotated[
        str | None, typer.Argument(metavar="[PROJECT]", help="The folder or scope whose memory is to be shared.")
    ] = None,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="The folder or scope that joins it. Default: this folder.")
    ] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Act as if run in this folder.")] = None,
    apart: Annotated[bool, typer.Option("--apart", help="Give this folder, or PROJECT, a memory of its own.")] = False,
    json: Json = False,
) -> None:
    """Give two projects one memory, or set one apart. With no argument, list the projects and their folders."""
    if other and (cwd or apart):
        fix = "Run `nightcap link PROJECT OTHER`, or `nightcap link --apart`."
        raise UsageError("OTHER goes with neither --cwd nor --apart", fix)
    if not project and not apart:
        return emit(App().projects()) if json else say(*_project_lines(App()))
    done = App().link(project, other or cwd or ".") if project and not apart else App().set_apart(project or cwd or ".")
    scope, entries = done.memory.scope, plural(len(done.memory.active()), "entry")
    if not done.other:
        told = f"They are one project already: {scope}."
    elif apart:
        kept = f"{done.other.scope} keeps {plural(len(done.other.active()), 'entry')}. `nightcap move` moves one."
        told = f"{done.memory.root} is now the project {scope}, with {entries} learned there. {kept}"
    else:
        told = f"Both now use the memory of {scope}, which has {entries}. `nightcap undo` takes this back."
    return tell(done, json, [told])


def export(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Only these entries. After --skills: DIR.")
    ] = None,
    topic: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this topic. May be repeated.")] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of the project. Default: this one.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write or update a marked block in this file.")
    ] = None,
    agents_md: Annotated[bool, typer.Option("--agents-md", help="The same, in the project's AGENTS.md.")] = False,
    skills: Annotated[
        bool, typer.Option("--skills", help="Write each procedure as a skill, in DIR or where your agents look.")
    ] = False,
    json: Json = False,
) -> None:
    """Print a project's entries as Markdown for your team, without quotes, global entries or home paths."""
    if skills:
        if topic or output or agents_md or len(ids or ()) > 1 or (ids and ids[0].startswith("m:")):
            raise UsageError("--skills writes every procedure, to one folder", "Run `nightcap export --skills [DIR]`.")
        made = App().export_skills(ids[0] if ids else None, cwd=cwd or ".")
        warn(*made.warnings)
        lines = [*(f"{e.id}  {file}" for file, e in made.files.items()), *(f"Removed {file}" for file in made.removed)]
        return tell(made, json, lines or ["No skill was written. A procedure is a title with numbered steps."])
    done = App().export(*ids or (), topics=topic or (), cwd=cwd or ".", output=output, agents_md=agents_md)
    warn(*done.warnings)
    written = f"{done.file} now holds {plural(len(done.export.entries), 'entry')}. Read it before you commit it."
    return tell(done, json, [written] if done.file else done.export.block())


def _import_lines(done: Imported) -> Iterator[str]:
    new = done.proposals
    shown = new if done.dry_run else new[:MOST_LINES]
    for scope in dict.fromkeys(entry.scope for entry in shown):
        yield f"{scope}:"
        for entry in (entry for entry in shown if entry.scope == scope):
            text = one_line(entry.text if done.dry_run or len(entry.text) <= 100 else f"{entry.text[:99]}…")
            note = "  (competing)" if entry.rivals else "  (doubtful)" * (score(entry).value < LIKELY)
            yield f"  {entry.id}  {text}{note}"
    if len(shown) < len(new):
        yield f"…and {len(new) - len(shown):,} more."
    verb = "would be proposed" if done.dry_run else "proposed"
    rest = done.found - sum(entry.cause != "removal" for entry in new)
    known = f"; {rest:,} already known or turned down" * (rest > 0)
    yield f"{plural(len(new), 'entry')} {verb}{known}." if done.found or new else "Found nothing to import."
    if new and not done.dry_run:
        yield "No agent sees them yet. Run `nightcap review`, or `nightcap review approve all` for the likely ones."


def import_(
    path: Annotated[
        str | None,
        typer.Argument(
            metavar="[PATH|git]", help="A memory folder, or a file such as an export. Default: your agents'."
        ),
    ] = None,
    repo: Annotated[Path | None, typer.Argument(help="After `git`: a repository. Default: this one.")] = None,
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Put everything in this project.")] = None,
    everywhere: Everywhere = False,
    prs: Annotated[Path | None, typer.Option(metavar="FILE", help="With `git`: a `gh pr list --json` export.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the proposals, and store nothing.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Propose entries from an agent's memory, a teammate's export, or with `import git` a repository's history."""
    cwd, git = cwd and chosen_folder(cwd, everywhere), path == "git"
    if git and (everywhere or (cwd and repo)):
        raise UsageError("A repository's history goes to its own project", "Run `nightcap import git [REPO]`.")
    if not git and (repo or prs):
        raise UsageError("REPO and --prs go with `nightcap import git`", "Give one PATH.")
    done = App(clock=now).import_(
        repo if git else path, cwd=cwd, everywhere=everywhere, git=git, prs=prs, dry_run=dry_run
    )
    warn(*done.warnings, *done.errors)
    tell(done, json, _import_lines(done))
    raise typer.Exit(1 if done.errors else 0)
