"""The `audit` command."""

import os
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.output import Json, emit, say
from pipeline.errors import UsageError
from pipeline.home.paths import Home
from pipeline.text.clean import plural
from pipeline.verify.audit.report import AuditReport, audit_folder

_COSTLIEST = 5


def audit(
    folder: Annotated[
        Path | None, typer.Argument(help="An agent's memory folder or home. Default: Nightcap's.")
    ] = None,
    op: Annotated[bool, typer.Option("--op", help="Check 1Password references, without reading a secret.")] = False,
    project: Annotated[Path | None, typer.Option(help="The folder from which relative paths start.")] = None,
    as_json: Json = False,
) -> None:
    """Find dead paths, missing commands, broken links and passed deadlines in a memory. Changes nothing."""
    for given in filter(None, (folder, project)):
        if not os.path.isdir(given) or not os.access(given, os.R_OK | os.X_OK):
            raise UsageError(f"{given} is not a folder that you can read", "Check the path.")
    if folder is None:
        Home().check_format()
    place = (folder or Home().memory).resolve()
    report = audit_folder(place, date.today(), project=project.resolve() if project else None, op=op)
    rot = sum(finding.sure for finding in report.findings)
    if as_json:
        emit(
            {
                "folder": place,
                "files": report.files,
                "findings": report.findings,
                "rot": rot,
                "expired": len(report.findings) - rot,
                "unchecked": report.unchecked,
                "tokens": {"total": report.tokens, "entries": report.costs},
            }
        )
    elif report.files or report.unchecked:
        _show(report, place, rot)
    else:
        say(f"Nothing to audit: {place} holds no memory files.")
    raise typer.Exit(1 if rot else 0)


def _show(report: AuditReport, place: Path, rot: int) -> None:
    for finding in report.findings:
        text = f"{finding.file}:{finding.line}  {finding.kind}  {finding.claim}  ({finding.reason})"
        say(text, color="red" if finding.sure else "yellow")
    counts = f"{plural(rot, 'sign') if rot else 'no sign'} of rot, {len(report.findings) - rot} expired"
    say(f"Read {plural(report.files, 'file')} in {place}: {counts}.", bold=True)
    for what in report.unchecked:
        say(f"Not checked. {what}")
    if report.costs:
        say(f"\nAlways loaded: {plural(report.tokens, 'token')} in {plural(len(report.costs), 'entry')}. Costliest:")
        for cost in report.costs[:_COSTLIEST]:
            say(f"{cost.tokens:>6}  {cost.file}:{cost.line}  {cost.text}")
