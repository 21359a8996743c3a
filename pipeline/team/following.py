"""Follows a teammate's export: its new lines, and the changes and removals of lines that were imported from it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pipeline.home.paths import GLOBAL, Home
from pipeline.home.state_files import load, save
from pipeline.imports.exports import Exported, line_key
from pipeline.imports.folders import Placement, read_memory
from pipeline.imports.proposals import Harvest, offer
from pipeline.memory.entry import ACCEPTED, IN_REVIEW, Entry, Evidence, make_id
from pipeline.memory.review import EXPORTED, FOLLOWS, is_teammates
from pipeline.memory.triage import for_review
from pipeline.report import Run
from pipeline.store.memory import Store, StoredMemory
from pipeline.team.export import prepare
from pipeline.text.clean import one_line, plural


def _is_from(entry: Entry, export: Exported) -> bool:
    """A project's own file is the same one in a clone that has moved, or on another machine."""
    source, file = Path(entry.evidence[0].source), export.file
    return source == file or (source.name == file.name and str(file.parent) == export.root and not source.exists())


def _removal(entry: Entry, file: Path, now: datetime) -> Entry:
    text = f"Remove: {one_line(entry.text)}"
    evidence = Evidence(text, "import", now, str(file))
    id_ = make_id(entry.id, "removal", str(entry.since))
    new = Entry(id_, entry.scope, text, "unknown", now, (evidence,), cause="removal", signals=(EXPORTED, FOLLOWS))
    return for_review(new, (entry.id,), now, f"it is no longer in {file.name}")


def _follow(stored: StoredMemory, export: Exported, scope: str, now: datetime) -> Iterator[Entry]:
    """Each entry that has to change, for the review queue to say what the file now says."""
    entries = stored.scopes[scope].entries
    keys = {entry.id: line_key(entry.text) for entry in entries.values()}
    theirs = [entry for entry in entries.values() if is_teammates(entry) and _is_from(entry, export)]
    gone = {e.id: e for e in theirs if e.state in ACCEPTED and keys[e.id] not in export.lines}
    standing = {keys[entry.id]: entry.id for entry in entries.values() if entry.state in ACCEPTED}
    claimed: set[str] = set()
    for entry in theirs:
        removes = entry.cause == "removal"
        holds = gone.keys() >= set(entry.rivals) if removes else keys[entry.id] in export.lines
        returns = entry.cause == "withdrawn" or (entry.state == "superseded" and entry.replaced_by in gone)
        if not holds and entry.state in IN_REVIEW:
            yield entry.moved("dismissed", now, f"{export.file.name} has changed again", entry.cause or "withdrawn")
        elif holds and not removes and (entry.state in IN_REVIEW or (returns and keys[entry.id] not in standing)):
            # Lines that stand side by side in the export are no rivals, however alike.
            beside = {other.id for other in theirs} - gone.keys()
            earlier = (standing.get(key) for key in export.lines[keys[entry.id]] if key not in export.lines)
            rivals = tuple(dict.fromkeys(id_ for id_ in (*entry.rivals, *earlier) if id_ and id_ not in beside))
            follows = bool(rivals) and gone.keys() >= set(rivals)
            signals = tuple(signal for signal in entry.signals if signal != FOLLOWS) + (FOLLOWS,) * follows
            if returns or (rivals, signals) != (entry.rivals, entry.signals):
                yield for_review(replace(entry, signals=signals, cause=""), rivals, now, "imported")
            claimed.update(rivals)
        elif holds and not removes and entry.state not in ACCEPTED:
            claimed.update(entry.rivals)
    removals = (_removal(entry, export.file, now) for id_, entry in gone.items() if id_ not in claimed)
    yield from (new for new in removals if new.id not in entries or entries[new.id].state == "dismissed")


def take_in(stored: StoredMemory, harvest: Harvest, now: datetime) -> list[Entry]:
    """Puts what is new, changed or removed in the review queue, and gives that."""
    scopes = [stored.projects.meet(export.root) if export.root else GLOBAL for export in harvest.exports]
    # The owner's own export comes back with its paths changed, and may hold lines that they have since replaced.
    own = {
        (export.root, line_key(entry.text))
        for export, scope in zip(harvest.exports, scopes, strict=True)
        for entry in prepare(
            (e for e in stored.entries() if e.scope == scope and e.state != "sighted" and e.text and export.is_block),
            stored.projects.folders_of(scope),
        ).entries
    }
    found = [proposal for proposal in harvest.found if (proposal.root, line_key(proposal.text)) not in own]
    new = {entry.id: entry for entry in offer(stored, replace(harvest, found=found), now)}
    for export, scope in zip(harvest.exports, scopes, strict=True):
        changed = list(_follow(stored, export, scope, now)) if scope in stored.scopes.keys() - stored.lost else []
        stored.put(*changed)
        new |= {entry.id: entry for entry in changed}
    return [entry for entry in new.values() if entry.state in IN_REVIEW]


def _watched(home: Home) -> dict[str, tuple[str | None, str]]:
    """Each file whose block was imported, with its project and a checksum of its lines."""
    return load(home.root / "imported.json", dict[str, tuple[str | None, str]], "import") or {}


def _state(export: Exported) -> tuple[str | None, str]:
    return export.root, make_id(*sorted(export.lines))


def watch(home: Home, harvest: Harvest) -> None:
    if blocks := {str(export.file): _state(export) for export in harvest.exports if export.is_block}:
        home.prepare()
        save(home.root / "imported.json", _watched(home) | blocks)


def notice_changes(run: Run, store: Store) -> None:
    """Imports each watched block that has changed. The rest of its file is left alone."""
    for path, (root, checksum) in _watched(run.home).items():
        run.outlook.places.add(path)
        harvest = Harvest()
        if os.path.isfile(path):
            read_memory(Path(path), Placement(root, everywhere=not root), harvest)
        if any(_state(export) != (root, checksum) for export in harvest.exports):
            harvest.found = [proposal for proposal in harvest.found if EXPORTED in proposal.signals]
            with store.edit("import", run.now) as stored:
                new = take_in(stored, harvest, run.now)
            if not harvest.errors:
                watch(run.home, harvest)
            run.report.changes += stored.changes
            run.report.warnings += [f"{path} has changed: {plural(len(new), 'proposal')} for `nightcap review`."][
                : len(new)
            ]
        run.report.warnings += harvest.errors
