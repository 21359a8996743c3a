"""Reads every changed transcript, idle or not, for its citations and its place in the queue."""

import os
import shutil
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cache, partial
from pathlib import Path

from msgspec import structs

from pipeline.agents.citations import citations_in, ids_in_file_names, skills_in
from pipeline.agents.sources import MESSAGES, discover
from pipeline.config import BUILTIN, Source
from pipeline.errors import NightcapError, UsageError
from pipeline.extract import idle
from pipeline.home.paths import write_file
from pipeline.home.project import former_root, refusal
from pipeline.home.projects import Projects
from pipeline.memory.entry import ScopeMemory
from pipeline.recall import counts
from pipeline.recall.use import UseFinder
from pipeline.report import Run, SessionOutcome
from pipeline.store import identities
from pipeline.store.ledger import Citation, SessionRow, open_ledger
from pipeline.transcripts.clock import as_of
from pipeline.transcripts.missed import missed
from pipeline.transcripts.session import Session, Transcript

# Reading again costs less than holding a whole backlog in memory.
_KEPT_CHARACTERS = 30_000_000
_RECOUNTED_SESSIONS = 40


@dataclass(frozen=True, slots=True)
class Due:
    transcript: Transcript
    row: SessionRow
    session: Session | None
    by_hand: bool


@dataclass(slots=True)
class Scan:
    due: list[Due] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)
    rows: list[SessionRow] = field(default_factory=list)
    citations: set[Citation] = field(default_factory=set)
    uses: set[Citation] = field(default_factory=set)
    """Commands that an entry prescribes, and that an agent ran."""
    activity: dict[tuple[str | None, str | None], set[date]] = field(default_factory=dict)
    """The days on which the person worked, by project folder and remote."""
    prompts: dict[tuple[str | None, str | None], list[counts.Prompt]] = field(default_factory=dict)
    """What the person typed there, for recall's counts."""
    complete: bool = True
    """False when a source could not be listed, or has sessions that were missed, so citations may be missing."""
    listed: list[tuple[Source, list[Transcript]]] = field(default_factory=list)


def _folders(listed: Sequence[tuple[Source, Sequence[Transcript]]]) -> Iterator[str]:
    """Each source, the folders that hold its sessions, and those between."""
    for source, transcripts in listed:
        yield (top := str(source.path))
        for folder in {os.path.dirname(transcript.path) for transcript in transcripts}:
            yield folder
            while (folder := os.path.dirname(folder)).startswith(top + os.sep):
                yield folder


def find_transcripts(run: Run, found: Scan) -> list[Transcript]:
    sources = run.config.transcript_sources()
    for source in sources:
        try:
            found.listed.append((source, discover(source.type, source.path, run.config.read_opted_out)))
        except (NightcapError, OSError) as error:
            run.report.errors.append(str(error))
            found.complete = False
    run.outlook.places.update(_folders(found.listed))
    if not sources:
        run.report.warn(f"No agent's home was found. Add a [[sources]] table to {run.home.config}.")
    return list({transcript.uid: transcript for _, listed in found.listed for transcript in listed}.values())


def _part(transcript: Transcript, number: int) -> Session:
    return transcript.read().part(number)


def _parts(
    transcript: Transcript, rows: Mapping[str, SessionRow]
) -> Iterator[tuple[Transcript, Session | Exception | None]]:
    """A session that moved counts as one for each stay in a project. Gives what reading each gave, if it changed."""
    row, whole = rows.get(transcript.uid), None
    if row is None or row.stamp != transcript.stamp or (row.skip and row.error):
        try:
            whole = transcript.read()
        except (NightcapError, OSError) as error:
            yield transcript, error
            return
    if not (whole and whole.moves) and f"{transcript.uid}#1" not in rows:
        yield transcript, whole
        return
    number, uid = 0, transcript.uid
    while uid in rows or (whole and number <= len(whole.moves)):
        part = structs.replace(transcript, uid=uid, read=partial(_part, transcript, number))
        yield part, whole and whole.part(number)
        number += 1
        uid = f"{transcript.uid}#{number}"


def _report_missed(run: Run, found: Scan, rows: Mapping[str, SessionRow]) -> None:
    last_turns = {uid: row.last_at for uid, row in rows.items()}
    for uid in [uid for uid in rows if "#" in uid]:
        whole = uid.rpartition("#")[0]
        last_turns[whole] = max(last_turns.get(whole, 0), last_turns[uid])
    for source, listed in found.listed:
        if source.type == MESSAGES:
            continue
        if loss := missed(source.path, listed, last_turns, run.now, run.config.max_age_days):
            run.report.warn(f"{source.type}: {loss}")
            found.complete = False


def _citations(session: Session) -> Iterator[Citation]:
    for turn in session.turns:
        ids = citations_in(turn.text) if turn.speaker == "assistant" else set()
        if turn.tool == "Read" and turn.command and not turn.failed:
            ids = ids_in_file_names(turn.command)
        yield from (Citation(id_, turn.key, session.id, turn.at.timestamp()) for id_ in ids)


def _skills_used(session: Session, memories: Mapping[str, ScopeMemory]) -> Iterator[Citation]:
    """A skill may still name an entry that has since been edited."""
    reads = [(t, t.text) for t in session.turns if t.speaker == "tool" and "skill" in f"{t.tool} {t.command}".lower()]
    for turn, text in [*reads, *((last, text) for last in session.turns[-1:] for text in session.loaded)]:
        for heir in filter(None, (memory.heir_of(id_) for id_ in skills_in(text) for memory in memories.values())):
            yield Citation(heir.id, f"skill {session.id}", session.id, turn.at.timestamp())


def _note_prompts(run: Run, found: Scan, row: SessionRow, session: Session) -> None:
    if not idle.why_not_due(row, run.config, 0, by_hand=True):
        typed = (turn for turn in session.turns if turn.speaker == "user" and not turn.headless)
        prompts = found.prompts.setdefault((row.root, session.remote), [])
        prompts += ((turn.at.timestamp(), turn.key, turn.text[: counts.CHARACTERS]) for turn in typed)


def _counts_mark(run: Run) -> Path:
    """Counts cannot be taken apart, so they start anew when the settings that choose their sessions change."""
    settings = f"{run.config.exclude} {run.config.read_opted_out}"
    return counts.folder(run.home) / f"{zlib.crc32(settings.encode()):x}.settings"


def _to_recount(run: Run, rows: Collection[SessionRow]) -> set[str]:
    """Each project's newest sessions, if they were read before there were counts."""
    uids: dict[str | None, list[str]] = {}
    for row in () if _counts_mark(run).exists() else sorted(rows, key=lambda row: row.last_at):
        if not idle.why_not_due(row, run.config, 0, by_hand=True):
            uids.setdefault(row.root, []).append(row.uid)
    return {uid for each in uids.values() for uid in each[-_RECOUNTED_SESSIONS:]}


def scan(
    run: Run, transcripts: Sequence[Transcript] | None, by_hand: Collection[str], memories: Mapping[str, ScopeMemory]
) -> Scan:
    """`by_hand` names sessions to read now, whatever their age, and whether or not they were read before."""
    found = Scan()
    transcripts = find_transcripts(run, found) if transcripts is None else transcripts
    now, model = run.now.timestamp(), run.config.extract.model
    with open_ledger(run.home) as ledger:
        rows = ledger.sessions()
        if any(t.uid not in rows or rows[t.uid].stamp != t.stamp or rows[t.uid].read_by != model for t in transcripts):
            found.seen = ledger.seen(model == BUILTIN)
    roots = {row.cwd: row.root for row in rows.values()}

    @cache
    def root_of(cwd: str | None, remote: str | None, branch: str | None) -> str | None:
        if refused := cwd and refusal(cwd):
            run.report.warn(refused)
        if cwd and (cwd not in roots or (os.path.exists(cwd) and not refused)):
            roots[cwd] = former_root(cwd, sorted(set(filter(None, roots.values()))), remote, branch)
        return roots.get(cwd)

    room, projects, finder = _KEPT_CHARACTERS, Projects(run.home), UseFinder(memories)
    scope_of, recount = cache(projects.scope_of), _to_recount(run, rows.values())
    parts = ((done, *part) for done, whole in enumerate(transcripts) for part in _parts(whole, rows))
    for done, transcript, read in parts:
        row = old = rows.get(transcript.uid) or SessionRow(transcript.uid, transcript.id, "")
        session = None
        if read is not None:
            run.progress("Reading", done, len(transcripts))
            if isinstance(read, Exception):
                # A damaged file fails one run, not every run from now on.
                row = old._replace(stamp=transcript.stamp, skip=f"unreadable: {read}", error=str(read))
                run.report.sessions.append(
                    SessionOutcome(row.id, "skipped" if row == old else "failed", row.skip or "", cause="unreadable")
                )
                found.rows.append(row)
                continue
            session = as_of(read, run.now)
            root = root_of(session.cwd, session.remote, session.branch)
            row = old._replace(
                id=session.id,
                stamp=transcript.stamp,
                cwd=session.cwd,
                root=root,
                last_at=max((turn.at.timestamp() for turn in session.turns), default=0),
                skip=session.skip or (None if session.turns else "holds no conversation"),
                read_by=None if idle.unread(session.turns, found.seen) else old.read_by or model,
                error=None if old.skip else old.error,
            )
            found.rows.append(row)
            run.report.changed_transcripts += 1
            found.citations.update(_citations(session), _skills_used(session, memories))
            found.uses.update(finder.uses(session, scope_of(root, session.remote)))
            days = found.activity.setdefault((root, session.remote), set())
            days.update(turn.at.date() for turn in session.turns if turn.speaker == "user")
            run.report.warnings += session.warnings
            _note_prompts(run, found, row, session)
        elif row.uid in recount:
            with suppress(NightcapError, OSError):
                _note_prompts(run, found, row, transcript.read())
        named = bool(by_hand) and row.id.startswith(tuple(by_hand))
        unnamed = idle.NotDue("not named by --session")
        reason = idle.why_not_due(row, run.config, now, named) if named or not by_hand else unnamed
        if reason:
            run.report.sessions.append(reason.outcome(row.id))
            if reason.until:
                run.outlook.times.append(datetime.fromtimestamp(reason.until, UTC))
        else:
            room -= sum(len(turn.text) + 200 for turn in session.turns) if session else 0
            found.due.append(Due(transcript, row, session if room > 0 else None, named))
    _report_missed(run, found, rows | {row.uid: row for row in found.rows})
    ids = [*(due.row.id for due in found.due), *(outcome.id for outcome in run.report.sessions)]
    if unknown := [name for name in by_hand if not any(id_.startswith(name) for id_ in ids)]:
        raise UsageError(f"No session has the id {unknown[0]}", "`nightcap run --dry-run --verbose` lists them.")
    return found


def save(run: Run, found: Scan) -> None:
    if not (is_current := (mark := _counts_mark(run)).exists()):
        shutil.rmtree(mark.parent, ignore_errors=True)
    if found.rows or found.prompts:
        projects = identities.meet(run.home, list(found.activity))
        for place, prompts in found.prompts.items():
            counts.Counts(run.home, projects.scope_of(*place)).add(prompts)
        scopes = {place: projects.scope_of(*place) for place in found.activity}
        activity = {(scopes[place], day) for place, days in found.activity.items() for day in days}
        with open_ledger(run.home, write=True) as ledger:
            ledger.save_sessions(found.rows)
            ledger.add_use(found.citations, activity, found.uses)
    if not is_current:
        write_file(mark, b"")
