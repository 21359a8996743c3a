"""`nightcap verify` and `nightcap check`."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from pipeline.agents import calling_agent
from pipeline.api import as_json, clock, editing, open_store, root_of
from pipeline.cli.options import Id, Now
from pipeline.cli.output import Json, emit, say, warn
from pipeline.cli.report import change_lines
from pipeline.errors import UsageError
from pipeline.home.projects import Projects
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, Check, Entry
from pipeline.owner import changes as owner
from pipeline.run.state import Report, Run
from pipeline.sandbox.launch import open_sandbox
from pipeline.store import identities
from pipeline.text.clean import plural
from pipeline.verify import checks
from pipeline.verify.phase import DEEP, Result, apply, inspect

check_app = typer.Typer(help="Attach checks to entries, and approve those that others proposed.", no_args_is_help=True)
Name = Annotated[str | None, typer.Argument(metavar="[NAME]", help="The check's name in `nightcap check list`.")]
_LIVE = (*ACCEPTED, *IN_REVIEW)
_OUTCOMES = {True: "passed", False: "failed", None: "unknown"}


def _row(entry: Entry, check: Check, outcome: str | None = None, detail: str = "") -> dict[str, Any]:
    last = "not run yet" if check.passed is None else _OUTCOMES[check.passed]
    return {
        "id": entry.id,
        "name": checks.name_of(check),
        "kind": check.kind,
        "target": check.target,
        "expect": check.expect,
        "approved": check.approved,
        "outcome": (outcome or last) if check.approved else "not approved",
        "detail": detail,
    }


def _rows(result: Result) -> list[dict[str, Any]]:
    found = ((check, result.verdicts.get(check)) for check in result.entry.checks)
    return [
        _row(result.entry, check, _OUTCOMES[v.passed] if v else "skipped", v.detail if v else "") for check, v in found
    ]


def verify(
    cwd: Annotated[Path | None, typer.Option(metavar="DIR", help="Only this folder's project.")] = None,
    deep: Annotated[bool, typer.Option("--deep", help="Also run runtime checks and HTTP probes.")] = False,
    now: Now = None,
    json: Json = False,
) -> None:
    """Run the entries' checks and audit their text. Exits 1 if an entry is stale."""
    store, now = open_store(), clock(now)
    if cwd and not cwd.expanduser().exists():
        raise UsageError(f"{cwd} does not exist", "Give a folder of the project.")
    if store.config.sandbox == "required":
        open_sandbox(required=True)
    rules = store.config.verify.model_copy(update={"deep": deep or store.config.verify.deep})
    run = Run(store.home, store.config.model_copy(update={"verify": rules}), now, Report(now))
    if cwd and store.home.memory.exists():
        identities.meet(store.home, [(root_of(cwd), None)])
    stored, only = store.read(now), Projects(store.home).scope_of(root_of(cwd)) if cwd else None
    lost = [str(problem) for scope, problem in stored.lost.items() if only in (None, scope)]
    memories = {
        scope: memory for scope, memory in stored.scopes.items() if only in (None, scope) and scope not in stored.lost
    }
    results = inspect(run, memories)
    # With nothing to record, a git hook need not wait for the lock.
    if any(apply(memory, results, now) != memory for memory in memories.values()):
        with editing("verify", now) as stored:
            for scope in memories.keys() - stored.lost.keys():
                stored.scopes[scope] = apply(stored.scopes[scope], results, now)
    entries = [entry for entry in stored.entries() if entry.scope in memories]
    stale = [entry for entry in entries if entry.state == "stale"]
    flagged = [entry for entry in entries if entry.state == "active" and entry.flag]
    rows = [row for result in results.values() for row in _rows(result)]
    for problem in lost + run.report.warnings:
        warn(problem)
    if json:
        listed = {"stale": list(map(as_json, stale)), "flagged": list(map(as_json, flagged))}
        emit(listed | {"checks": rows, "changes": stored.changes, "warnings": run.report.warnings, "errors": lost})
    else:
        for line in change_lines([change for change in stored.changes if change.change == "restored"]):
            say(line)
        _print_findings(stale, flagged, rows)
    raise typer.Exit(1 if stale or lost else 0)


def _print_findings(stale: list[Entry], flagged: list[Entry], rows: list[dict[str, Any]]) -> None:
    for entry in stale:
        say(f"stale    {entry.id}  {entry.text}", color="red")
        details = [row["detail"] for row in rows if row["id"] == entry.id and row["outcome"] == "failed"]
        say("\n".join(f"  {line}" for line in (entry.reason, *details)))
    for entry in flagged:
        say(f"flagged  {entry.id}  {entry.text}\n  {entry.flag}")
    counts = Counter(row["outcome"].replace("skipped", "left for --deep") for row in rows)
    tally = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()) or "none"
    say(f"Checks: {tally}. {plural(len(stale), 'entry')} stale, {len(flagged):,} flagged.")


def _print_checks(entries: list[Entry], json: bool) -> None:
    if json:
        return emit([_row(entry, check) for entry in entries for check in entry.checks])
    for entry in entries:
        say(f"{entry.id}  {entry.text}", bold=True)
        lines = (f"{checks.name_of(c)}  {_row(entry, c)['outcome']:<12}  {checks.describe(c)}" for c in entry.checks)
        say("\n".join(f"  {line}" for line in lines) or "  No checks.")
    if any(not check.approved for entry in entries for check in entry.checks):
        say("A check runs only after its owner's `nightcap check approve ID NAME`.")
    return None if entries else say("No entry has a check. `nightcap check add` attaches one.")


@check_app.command("list")
def list_(id_: Annotated[str | None, typer.Argument(metavar="[ID]")] = None, json: Json = False) -> None:
    """Show checks with their names and last answers."""
    stored = open_store().read(clock())
    _print_checks([stored.find(id_)] if id_ else [e for e in stored.entries() if e.checks and e.state in _LIVE], json)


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
    if sum(given is not None for given in (command, runtime, log, fingerprint, http)) != 1:
        raise UsageError(
            "A check is of exactly one kind", "Give one of COMMAND, --runtime, --log, --fingerprint and --http."
        )
    if bool(has) + bool(lacks) != (log is not None):
        raise UsageError("--log goes with one of --has and --lacks", "See `nightcap check add --help`.")
    if (key and fingerprint is None) or ((status or contains) and http is None):
        raise UsageError(
            "--key goes with --fingerprint; --status and --contains go with --http", "See `nightcap check add --help`."
        )
    with editing("check", clock()) as stored:
        entry = stored.find(id_)
        if entry.state not in _LIVE:
            raise UsageError(f"{entry.id} is {entry.state}", f"Run `nightcap restore {entry.id}` first.")
        root = stored.scopes[entry.scope].root
        if log is not None:
            check = checks.log_check(log, has or lacks or "", root, absent=bool(lacks))
        elif fingerprint is not None:
            check = checks.fingerprint_check(fingerprint, key, root)
        elif http is not None:
            check = checks.http_check(http, status, contains)
        else:
            check = checks.command_check(command or runtime or "", runtime=runtime is not None)
        stored.put(entry := checks.attach(entry, replace(check, approved=not calling_agent())))
    _print_checks([entry], json)
    if check.kind in ("static", "runtime") and (sandbox := open_sandbox(required=False)).kind == "none":
        warn(f"This check will not run: commands run only in a sandbox. {sandbox.diagnosis}")
    if not json and not calling_agent():
        say(f"`nightcap verify{' --deep' * (check.kind in DEEP)}` runs it.")


def _chosen(entry: Entry, candidates: list[Check], name: str | None, action: str) -> Check:
    found = [check for check in candidates if name in (None, checks.name_of(check))]
    if not found:
        raise UsageError(f"{entry.id} has no such check to {action}", f"See `nightcap check list {entry.id}`.")
    if len(found) > 1 and name is None:
        raise UsageError(f"{entry.id} has several checks", f"Name one from `nightcap check list {entry.id}`.")
    return found[0]


@check_app.command()
def remove(id_: Id, name: Name = None, json: Json = False) -> None:
    """Take a check off an entry. The next `verify` or `run` brings back an entry that only it kept stale."""
    owner.require_owner("remove a check")
    with editing("check", clock()) as stored:
        entry = stored.find(id_)
        name = checks.name_of(_chosen(entry, list(entry.checks), name, "remove"))
        stored.put(entry := replace(entry, checks=tuple(c for c in entry.checks if checks.name_of(c) != name)))
    _print_checks([entry], json)


@check_app.command()
def approve(id_: Id, name: Name = None, json: Json = False) -> None:
    """Let a proposed check run. Without NAME, it shows the check and asks."""
    owner.require_owner("approve a check")
    if name is None:
        entry = open_store().read(clock()).find(id_)
        check = _chosen(entry, [check for check in entry.checks if not check.approved], None, "approve")
        name = checks.name_of(check)
        if json or not sys.stdin.isatty():
            raise UsageError(
                "There is no terminal to ask in",
                f"To allow “{checks.describe(check)}”, run `nightcap check approve {entry.id} {name}`.",
            )
        say(checks.describe(check))
        typer.confirm("Run this from now on?", abort=True)
    with editing("check", clock()) as stored:
        entry = stored.find(id_)
        check = _chosen(entry, list(entry.checks), name, "approve")
        stored.put(entry := checks.attach(entry, replace(check, approved=True)))
    _print_checks([entry], json)
