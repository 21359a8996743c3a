"""Finding what is no longer true: entries' checks, and the audit of a memory's text."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeline.app.base import Base, Folder
from pipeline.errors import UsageError
from pipeline.home.project import root_of
from pipeline.memory.changes import Change
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, Check, Entry
from pipeline.report import Report, Run
from pipeline.store import identities
from pipeline.verify.phase import Result, apply, inspect

if TYPE_CHECKING:
    from pipeline.verify.audit.report import AuditReport

_LIVE = (*ACCEPTED, *IN_REVIEW)
_OUTCOMES = {True: "passed", False: "failed", None: "unknown"}


def check_row(entry: Entry, check: Check, result: Result | None = None) -> dict[str, Any]:
    """With its answer in `result`, or else its last one."""
    verdict = result and result.verdicts.get(check)
    last = "not run yet" if check.passed is None else _OUTCOMES[check.passed]
    outcome = _OUTCOMES[verdict.passed] if verdict else "skipped" if result else last
    return {
        "id": entry.id,
        "name": check.name,
        "kind": check.kind,
        "target": check.target,
        "expect": check.expect,
        "approved": check.approved,
        "outcome": outcome if check.approved else "not approved",
        "detail": verdict.detail if verdict else "",
    }


@dataclass(frozen=True, slots=True)
class Checked:
    entries: list[Entry]

    def json(self) -> list[dict[str, Any]]:
        return [check_row(entry, check) for entry in self.entries for check in entry.checks]


@dataclass(frozen=True, slots=True)
class Verified:
    stale: list[Entry]
    flagged: list[Entry]
    checks: list[dict[str, Any]]
    changes: list[Change]
    warnings: list[str]
    errors: list[str]

    def json(self) -> dict[str, Any]:
        listed = {"stale": list(map(Entry.json, self.stale)), "flagged": list(map(Entry.json, self.flagged))}
        return listed | {name: getattr(self, name) for name in ("checks", "changes", "warnings", "errors")}


@dataclass(frozen=True, slots=True)
class Audited:
    folder: Path
    report: "AuditReport"

    @property
    def rot(self) -> int:
        return sum(finding.sure for finding in self.report.findings)

    def json(self) -> dict[str, Any]:
        report = self.report
        counts = {"rot": self.rot, "expired": len(report.findings) - self.rot, "unchecked": report.unchecked}
        tokens = {"total": report.tokens, "entries": report.costs}
        return {"folder": self.folder, "files": report.files, "findings": report.findings, **counts, "tokens": tokens}


def chosen_check(entry: Entry, name: str | None, action: str) -> Check:
    unnamed = [check for check in entry.checks if not (check.approved and action == "approve")]
    found = unnamed if name is None else [check for check in entry.checks if check.name == name]
    if not found:
        raise UsageError(f"{entry.id} has no such check to {action}", f"See `nightcap check list {entry.id}`.")
    if len(found) > 1 and name is None:
        raise UsageError(f"{entry.id} has several checks", f"Name one from `nightcap check list {entry.id}`.")
    return found[0]


class Checking(Base):
    def verify(self, cwd: Folder | None = None, *, deep: bool = False) -> Verified:
        """Run the entries' checks and audit their text; with `cwd`, only that project's."""
        from pipeline.sandbox.launch import open_sandbox

        config, now = self.store.config, self.now
        if cwd is not None and not os.path.exists(os.path.expanduser(cwd)):
            raise UsageError(f"{cwd} does not exist", "Give a folder of the project.")
        if config.sandbox == "required":
            open_sandbox(required=True)
        rules = config.verify.model_copy(update={"deep": deep or config.verify.deep})
        run = Run(self.home, config.model_copy(update={"verify": rules}), now, Report(now))
        if cwd is not None and self.home.memory.exists():
            identities.meet(self.home, [(root_of(cwd), None)])
        stored = self.read()
        wanted = stored.scopes.keys() if cwd is None else {stored.projects.scope_of(root_of(cwd))}
        lost = [str(problem) for scope, problem in stored.lost.items() if scope in wanted]
        memories = {scope: memory for scope, memory in stored.scopes.items() if scope in wanted - stored.lost.keys()}
        results = inspect(run, memories)
        # With nothing to record, a git hook need not wait for the lock.
        if any(apply(memory, results, now) != memory for memory in memories.values()):
            with self.editing("verify") as (stored, now):
                for scope in memories.keys() - stored.lost.keys():
                    stored.scopes[scope] = apply(stored.scopes[scope], results, now)
        entries = [entry for entry in stored.entries() if entry.scope in memories]
        return Verified(
            [entry for entry in entries if entry.state == "stale"],
            [entry for entry in entries if entry.state == "active" and entry.flag],
            [check_row(result.entry, check, result) for result in results.values() for check in result.entry.checks],
            stored.changes,
            run.report.warnings,
            lost,
        )

    def audit(self, folder: Folder | None = None, *, project: Folder | None = None, op: bool = False) -> Audited:
        """Find dead paths, missing commands, broken links and passed deadlines in a memory folder."""
        from pipeline.verify.audit.report import audit_folder

        for given in filter(None, (folder, project)):
            if not os.path.isdir(given) or not os.access(given, os.R_OK | os.X_OK):
                raise UsageError(f"{given} is not a folder that you can read", "Check the path.")
        if folder is None:
            self.home.check_format()
        place, top = Path(folder or self.home.memory).resolve(), Path(project).resolve() if project else None
        return Audited(place, audit_folder(place, self.now.astimezone().date(), project=top, op=op))

    def checks(self, id: str | None = None) -> Checked:
        """One entry's checks, or all."""
        stored = self.read()
        return Checked([stored.find(id)] if id else [e for e in stored.entries() if e.checks and e.state in _LIVE])

    def add_check(
        self,
        id: str,
        command: str | None = None,
        *,
        runtime: str | None = None,
        log: str | None = None,
        has: str | None = None,
        lacks: str | None = None,
        fingerprint: str | None = None,
        key: str = "",
        http: str | None = None,
        status: int | None = None,
        contains: str = "",
    ) -> Checked:
        """Attach a check of one kind. From an agent's shell, it waits for approval."""
        from pipeline.verify import checks

        kinds, see = "COMMAND, --runtime, --log, --fingerprint and --http", "See `nightcap check add --help`."
        if sum(given is not None for given in (command, runtime, log, fingerprint, http)) != 1:
            raise UsageError("A check is of exactly one kind", f"Give one of {kinds}.")
        if bool(has) + bool(lacks) != (log is not None):
            raise UsageError("--log goes with one of --has and --lacks", see)
        if (key and fingerprint is None) or ((status or contains) and http is None):
            raise UsageError("--key goes with --fingerprint; --status and --contains go with --http", see)
        with self.editing("check") as (stored, _):
            entry = stored.find(id)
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
            stored.put(entry := checks.attach(entry, replace(check, approved=not self.agent)))
        return Checked([entry])

    def remove_check(self, id: str, name: str | None = None) -> Checked:
        """Take a check off an entry."""
        with self.editing("check", "remove a check") as (stored, _):
            entry = stored.find(id)
            name = chosen_check(entry, name, "remove").name
            stored.put(entry := replace(entry, checks=tuple(check for check in entry.checks if check.name != name)))
        return Checked([entry])

    def approve_check(self, id: str, name: str) -> Checked:
        """Let a proposed check run."""
        from pipeline.verify.checks import attach

        with self.editing("check", "approve a check") as (stored, _):
            entry = stored.find(id)
            stored.put(entry := attach(entry, replace(chosen_check(entry, name, "approve"), approved=True)))
        return Checked([entry])
