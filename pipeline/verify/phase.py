"""Finds out which entries still hold, and moves them between `active` and `stale`.

Every run imports this module, so what does the looking is imported only when there is something to look at.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from pipeline.home.paths import GLOBAL
from pipeline.memory.entry import Cause, Check, Entry, ScopeMemory
from pipeline.report import Run
from pipeline.text.clean import plural
from pipeline.verify import Verdict

DEEP = ("runtime", "http")
_BY_CHECK, _BY_AUDIT = "its check fails: ", "audit: "
_PATH_OR_COMMAND = re.compile(r"/|`[^`\s]+ [^`]*`")


@dataclass(frozen=True, slots=True)
class Result:
    entry: Entry
    """As it was when we looked."""
    verdicts: Mapping[Check, Verdict]
    """Of the checks that were due."""
    rot: str | None
    """The audit's sure findings; None when it could not look."""


Results = Mapping[tuple[str, str], Result]
"""By scope and id."""


def inspect(run: Run, memories: Mapping[str, ScopeMemory]) -> Results:
    """Run the checks that are due, and audit each text. This may be slow, so hold no write lock."""
    results, waiting = {}, 0
    for memory in memories.values():
        entries = [entry for entry in memory.entries.values() if _needs_a_look(entry)]
        waiting += sum(not check.approved for entry in entries for check in entry.checks)
        # A project that is not on this machine proves nothing about its entries.
        here = memory.scope == GLOBAL or bool(memory.root and os.path.isabs(memory.root) and os.path.isdir(memory.root))
        seen: dict[Check, Verdict] = {}
        for entry in entries:
            due = [c for c in entry.checks if c.approved and (run.config.verify.deep or c.kind not in DEEP)]
            for check in due:
                if check not in seen:
                    seen[check] = _verdict(run, check, memory, here)
                if seen[check].passed is None:
                    run.report.warn(f"A check of {entry.id} could not tell: {seen[check].detail}.")
            rot = _audit(run, entry, memory) if here else None
            results[memory.scope, entry.id] = Result(entry, {check: seen[check] for check in due}, rot)
    if waiting:
        run.report.warn(f"{plural(waiting, 'check')} will not run without your approval. See `nightcap check list`.")
    return results


def _needs_a_look(entry: Entry) -> bool:
    if entry.state == "active":
        return bool(entry.checks or entry.flag or _PATH_OR_COMMAND.search(entry.text))
    return entry.state == "stale"


def _verdict(run: Run, check: Check, memory: ScopeMemory, here: bool) -> Verdict:
    if not here:
        return Verdict(None, f"its project folder {memory.root or '(none known)'} is not on this machine")
    from pipeline.verify.checks import evaluate

    return evaluate(check, memory.root, run.config)


def _audit(run: Run, entry: Entry, memory: ScopeMemory) -> str | None:
    # A lesson names what is missing on purpose.
    if entry.trigger or not _PATH_OR_COMMAND.search(entry.text):
        return ""
    from pipeline.verify.audit.findings import findings_in

    try:
        found = findings_in(entry.text, Path(memory.root) if memory.root else None, run.now.date())
    except OSError as error:
        run.report.warn(f"{entry.id} could not be audited: {error}.")
        return None
    return "; ".join(dict.fromkeys(f"{f.claim} {f.reason}" if f.kind == "path" else f.reason for f in found if f.sure))


def apply(memory: ScopeMemory, results: Results, now: datetime) -> ScopeMemory:
    """A result counts only for an entry that has not changed since it was inspected."""
    found = ((entry, results.get((memory.scope, entry.id))) for entry in memory.entries.values())
    return memory.with_entries(_settled(result, now) for entry, result in found if result and result.entry == entry)


def _settled(result: Result, now: datetime) -> Entry:
    entry = result.entry
    answers = {check: verdict.passed for check, verdict in result.verdicts.items() if verdict.passed is not None}
    # No answer leaves the last one standing, so a cheap run does not undo what a deep one found.
    checks = tuple(replace(check, passed=answers.get(check, check.passed)) for check in entry.checks)
    failing = [
        old.target
        for old, new in zip(entry.checks, checks, strict=True)
        if new.approved and new.passed is False and (old in answers or entry.state == "stale")
    ]
    entry = replace(entry, checks=checks)
    if result.rot is None:
        audited = entry.reason if entry.cause == "audit" else ""
    else:
        entry = replace(entry, flag=result.rot if entry.protected else "")
        audited = _BY_AUDIT + result.rot if result.rot and not entry.protected else ""
    reason = _BY_CHECK + failing[0] if failing else audited
    cause: Cause = "check" if failing else "audit"
    if entry.state == "stale" and not reason:
        return entry.moved("active", now, "nothing fails any more")
    if entry.state == "stale":
        return replace(entry, reason=reason, cause=cause)
    return entry.moved("stale", now, reason, cause) if reason else entry
