"""The commands that find what is no longer true: `verify`, `check` and `audit`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pipeline.app import App
from pipeline.app.checking import Audited, Checked, Verified, check_row, chosen_check
from pipeline.cli.output import Id, Json, Now, say, tell, warn
from pipeline.errors import UsageError
from pipeline.flow.log import change_lines
from pipeline.sandbox.launch import open_sandbox
from pipeline.text.clean import one_line, plural

check_app = typer.Typer(help="Attach checks to entries, and approve those that others proposed.", no_args_is_help=True)
Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The check's name in `nightcap check list`.")]
_COSTLIEST = 5


def _verify_lines(found: Verified) -> Iterator[str]:
    yield from change_lines([change for change in found.changes if change.change == "restored"])
    for entry in found.stale:
        details = [row["detail"] for row in found.checks if row["id"] == entry.id and row["outcome"] == "failed"]
        yield from (f"stale    {entry.id}  {one_line(entry.text)}", *(f"  {line}" for line in (entry.reason, *details)))
    yield from (f"flagged  {entry.id}  {one_line(entry.text)}\n  {entry.flag}" for entry in found.flagged)
    counts = Counter(row["outcome"].replace("skipped", "left for --deep") for row in found.checks)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) or "none"
    yield f"Checks: {tally}. {plural(len(found.stale), 'entry')} stale, {len(found.flagged):,} flagged."


def verify(
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Only this folder's project.")] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Also run runtime checks and HTTP probes.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Run the entries' checks and audit their text. Exits 1 if an entry is stale."""
    found = App(clock=now).verify(cwd, deep=deep)
    warn(*found.errors, *found.warnings)
    tell(found, json, _verify_lines(found))
    raise typer.Exit(1 if found.stale or found.errors else 0)


def _print_checks(done: Checked, json: bool) -> None:
    lines = []
    for entry in done.entries:
        rows = [f"  {check.name}  {check_row(entry, check)['outcome']:<12}  {check}" for check in entry.checks]
        lines += [f"{entry.id}  {one_line(entry.text)}", *(rows or ["  No checks."])]
    if any(not check.approved for entry in done.entries for check in entry.checks):
        lines.append("A check runs only after its owner's `nightcap check approve ID NAME`.")
    tell(done, json, lines or ["No entry has a check. `nightcap check add` attaches one."])


@check_app.command("list")
def list_(id_: Annotated[str | None, typer.Argument(metavar="[ID]")] = None, json: Json = False) -> None:
    """Show checks with their names and last answers."""
    _print_checks(App().checks(id_), json)


@check_app.command()
def add(
    id_: Id,
    command: Annotated[str | None, typer.Argument(help="A quick command that exits 0 while it is true.")] = None,
    runtime: Annotated[str | None, typer.Option(metavar="COMMAND", help="A slow one, such as a test.")] = None,
    log: Annotated[str | None, typer.Option(metavar="FILE", help="A log to search.")] = None,
    has: Annotated[str | None, typer.Option(metavar="REGEX", help="With --log: a line must match.")] = None,
    lacks: Annotated[str | None, typer.Option(metavar="REGEX", help="With --log: no line may match.")] = None,
    fingerprint: Annotated[str | None, typer.Option(metavar="FILE", help="A file that must not change.")] = None,
    key: Annotated[str, typer.Option(metavar="A.B", help="With --fingerprint: only this key.")] = "",
    http: Annotated[str | None, typer.Option(metavar="URL", help="An address that must answer a GET.")] = None,
    status: Annotated[int | None, typer.Option(min=200, max=599, help="With --http. Default: any 2xx.")] = None,
    contains: Annotated[str, typer.Option(metavar="TEXT", help="With --http: text in the body.")] = "",
    json: Json = False,
) -> None:
    """Attach a check to an entry. From an agent's shell, it waits for approval."""
    app = App()
    done = app.add_check(
        id_,
        command,
        runtime=runtime,
        log=log,
        has=has,
        lacks=lacks,
        fingerprint=fingerprint,
        key=key,
        http=http,
        status=status,
        contains=contains,
    )
    _print_checks(done, json)
    if (command or runtime) and (sandbox := open_sandbox(required=False)).kind == "none":
        warn(f"This check will not run: commands run only in a sandbox. {sandbox.diagnosis}")
    if not json and not app.agent:
        say(f"`nightcap verify{' --deep' * bool(runtime or http)}` runs it.")


@check_app.command()
def remove(id_: Id, name: Name = None, json: Json = False) -> None:
    """Take a check off an entry. The next `verify` or `run` brings back an entry that only it kept stale."""
    _print_checks(App().remove_check(id_, name), json)


@check_app.command()
def approve(id_: Id, name: Name = None, json: Json = False) -> None:
    """Let a proposed check run. Without NAME, it shows the check and asks."""
    if name is None:
        App().require_owner("approve a check")
        (entry,) = App().checks(id_).entries
        name = (check := chosen_check(entry, None, "approve")).name
        if json or not sys.stdin.isatty():
            fix = f"To allow “{check}”, run `nightcap check approve {entry.id} {name}`."
            raise UsageError("There is no terminal to ask in", fix)
        say(str(check))
        typer.confirm("Run this from now on?", abort=True)
    _print_checks(App().approve_check(id_, name), json)


def _audit_lines(found: Audited) -> Iterator[str]:
    report = found.report
    if not (report.files or report.unchecked):
        yield f"Nothing to audit: {found.folder} holds no memory files."
        return
    yield from (f"{f.file}:{f.line}  {f.kind}  {f.claim}  ({f.reason})" for f in report.findings)
    counts = (
        f"{plural(found.rot, 'sign') if found.rot else 'no sign'} of rot, {len(report.findings) - found.rot} expired"
    )
    yield f"Read {plural(report.files, 'file')} in {found.folder}: {counts}."
    yield from (f"Not checked. {what}" for what in report.unchecked)
    if report.costs:
        yield f"\nAlways loaded: {plural(report.tokens, 'token')} in {plural(len(report.costs), 'entry')}. Costliest:"
        yield from (f"{cost.tokens:>6}  {cost.file}:{cost.line}  {cost.text}" for cost in report.costs[:_COSTLIEST])


def audit(
    folder: Annotated[
        Path | None, typer.Argument(help="An agent's memory folder or home. Default: Nightcap's.")
    ] = None,
    op: Annotated[bool, typer.Option("--op", help="Check 1Password references, without reading a secret.")] = False,
    project: Annotated[Path | None, typer.Option(help="The folder from which relative paths start.")] = None,
    json: Json = False,
) -> None:
    """Find dead paths, missing commands, broken links and passed deadlines in a memory. Changes nothing."""
    found = App().audit(folder, project=project, op=op)
    tell(found, json, _audit_lines(found))
    raise typer.Exit(1 if found.rot else 0)
