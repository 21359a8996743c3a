"""Takes each scope's pending raw memories through triage, the editor and the gate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.consolidate.briefing import Edit, Task
from pipeline.errors import NightcapError, UsageError
from pipeline.home import GLOBAL
from pipeline.job import Job
from pipeline.memory import markdown
from pipeline.memory.authority import speaks_to
from pipeline.memory.changes import Change
from pipeline.memory.decay import Usage
from pipeline.memory.entry import Book, Entry
from pipeline.memory.gate import gate
from pipeline.memory.likeness import nearly_repeats, plainly_corrects, restates
from pipeline.memory.summary import render_summary, summary_lines, with_outline
from pipeline.memory.triage import triage
from pipeline.memory.vocabulary import CHANGE
from pipeline.models.base import Fatal, OverBudget
from pipeline.project import slug
from pipeline.store.ledger import Raw
from pipeline.store.memory import Shelf
from pipeline.text import fold

Editor = Callable[[Task], Edit]


@dataclass(slots=True)
class Filing:
    """One scope's new book, to be published if the scope has not changed in the meantime."""

    before: Book
    book: Book
    left: list[Entry]
    deferred: list[Entry] = field(default_factory=list)
    retired: int = 0
    used: list[Raw] = field(default_factory=list)
    notes: list[Change] = field(default_factory=list)
    failed: bool = False


def _corrects(new: Entry, old: Entry) -> bool:
    return plainly_corrects(new.text, old.text) or (bool(CHANGE.search(fold(new.text))) and speaks_to(new, old))


def _placed(raw: Raw, books: Mapping[str, Book]) -> Entry:
    """A correction belongs where the entry that it corrects is, whichever scope Phase 1 guessed."""
    entry, project = raw.entry, books.get(slug(raw.root))
    if entry.scope == GLOBAL and project and any(_corrects(entry, other) for other in project.active()):
        in_global = any(nearly_repeats(entry.text, other.text) for other in books[GLOBAL].active())
        return entry if in_global else replace(entry, scope=project.scope)
    if entry.scope != GLOBAL and entry.authority == "stated":
        in_global = any(restates(entry.text, other.text) for other in books[GLOBAL].active())
        if in_global and not (project and any(nearly_repeats(entry.text, other.text) for other in project.active())):
            return replace(entry, scope=GLOBAL)
    return entry


def _file_some(
    job: Job, filing: Filing, shared: Mapping[str, Entry], usage: Usage, editor: Editor, may_retire: int
) -> None:
    summary = render_summary(summary_lines(filing.book, usage, job.config.summary), job.config.summary)
    edit = editor(Task(filing.book, filing.left, shared, summary))
    everything = job.config.review.everything
    verdict = gate(
        filing.book, edit.raws, edit.bullets, shared, job.now, retirements=may_retire, review_everything=everything
    )
    filing.book = with_outline(replace(verdict.book, document=markdown.render(verdict.book)), edit.summary)
    filing.notes += verdict.notes
    filing.retired += verdict.retired
    filing.deferred += (raw for raw in edit.raws if raw.id in verdict.deferred)
    done = {raw.id for raw in edit.raws}
    filing.left = [raw for raw in filing.left if raw.id not in done]


def consolidate(job: Job, shelf: Shelf, pending: Sequence[Raw], open_editor: Callable[[], Editor]) -> list[Filing]:
    """Nothing is written here. The editor is opened only when something is new."""
    books = dict(shelf.books)
    scopes: dict[str, list[tuple[Raw, Entry]]] = {GLOBAL: []}
    for raw in pending:
        scopes.setdefault((entry := _placed(raw, books)).scope, []).append((raw, entry))
    filings: list[Filing] = []
    stopped = False
    for done, (scope, raws) in enumerate(scopes.items()):
        if not raws or scope in shelf.lost:
            continue
        job.progress("Consolidating", done, len(scopes))
        before = books.get(scope) or Book(scope, raws[0][0].root)
        filings.append(filing := Filing(before, *triage(books, before, (entry for _, entry in raws), job.now)))
        shared = {} if scope == GLOBAL else books[GLOBAL].entries
        try:
            while filing.left and not stopped:
                may_retire = job.config.consolidate.max_retirements - sum(other.retired for other in filings)
                _file_some(job, filing, shared, shelf.usage, open_editor(), may_retire)
        except UsageError:
            raise
        except OverBudget as error:
            job.report.warn(f"Phase 2 waits: {error}")
            stopped = True
        except NightcapError as error:
            job.report.errors.append(f"Phase 2 failed for {scope}, whose raw memories stay pending: {error}")
            filing.failed, stopped = True, isinstance(error, Fatal)
        # Triage can merge raw memories and change their ids, but it keeps their evidence.
        unsettled = {item for entry in (*filing.left, *filing.deferred) for item in entry.evidence}
        filing.used = [raw for raw, e in raws if e.evidence[0] not in unsettled or e.id in filing.book.entries]
        books[scope] = filing.book
    return filings
